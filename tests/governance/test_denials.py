"""No way in brings back what a person took away, and a file may still change its own mind."""

import json
import shutil

import pytest

from memsteward_syncd.governance import denials, lifecycle, review
from tests.support.reading import write

SALARY = "Dana's salary is 91,000 euros a year."
LOCKER = "The locker by the entrance is labelled zebrafinch."
PHONE = "The rota is kept by the office.\n\nReach the night porter under the alias quokkaland."
MORE = "\n\nThe canteen closes early on Fridays."


@pytest.fixture
def notes(tmp_path):
    for name, text in {"salary": SALARY, "locker": LOCKER, "phone": PHONE}.items():
        write(tmp_path / "notes" / f"{name}.md", text)
    return tmp_path / "notes"


def bring(cli, path, approve=True):
    return cli("import", path, "--namespace", "acme/web", *["--approve"] * approve)


def ids(cli):
    return {it["title"]: it["id"] for it in cli("list")}


def readable(loop, token):
    rows = loop.hub.sql("select title || body from memsteward.memories", token=token)
    return " ".join(text for (text,) in rows)


def take_away(cli):
    known = ids(cli)
    cli("edit", known["salary"], "--set", "sensitivity=restricted")
    cli("archive", known["locker"])
    cli("edit", known["phone"], "--body", PHONE.replace(" under the alias quokkaland", ""))


@pytest.mark.parametrize("renamed", [True, False])
@pytest.mark.parametrize(
    "change",
    [lambda it: it, lambda it: it + MORE, lambda it: it.upper(), lambda it: f"# Old\r\n\r\n{it}"],
    ids=["same", "appended", "capitals", "heading"],
)
def test_an_import_brings_nothing_back(loop, cli, notes, renamed, change):
    low = loop.agent("low", clearance="low")
    bring(cli, notes)
    take_away(cli)
    for note in notes.iterdir():
        write(note, change(note.read_text()))
    folder = notes.rename(notes.with_name("moved")) if renamed else notes
    for _ in range(2):
        assert bring(cli, folder)["approved"] == 0
    shown = readable(loop, low).lower()
    assert "porter" in shown
    assert [word for word in ("91,000", "zebrafinch", "quokkaland") if word in shown] == []


def test_a_followed_source_brings_nothing_back(loop, cli, notes):
    bring(cli, notes)
    take_away(cli)
    cli(
        "source",
        "add",
        notes.rename(notes.with_name("moved")),
        "--namespace",
        "acme/web",
        "--approve",
    )
    cli("source", "check")
    assert len(cli("review", "list")) == 3
    assert "quokkaland" not in readable(loop, loop.agent("low", clearance="low"))


def test_a_source_that_rewords_a_redacted_sentence_waits(cli, notes):
    bring(cli, notes)
    take_away(cli)
    write(notes / "phone.md", PHONE.replace("Reach the night", "Ring the day"))
    (held,) = bring(cli, notes)["held"]
    assert "taken out" in held["message"]


def test_a_source_that_follows_the_redaction_flows(cli, notes):
    bring(cli, notes)
    take_away(cli)
    write(notes / "phone.md", PHONE.replace(" under the alias quokkaland", "") + MORE)
    assert bring(cli, notes)["approved"] == 1


def test_a_file_may_take_back_its_own_change(cli, notes):
    bring(cli, notes)
    (notes / "locker.md").unlink()
    write(notes / "salary.md", "Salaries are paid on the 25th.")
    write(notes / "phone.md", PHONE.partition("\n")[0])
    assert bring(cli, notes)["held"] == []
    write(notes / "cupboard.md", LOCKER)
    write(notes / "salary.md", SALARY)
    write(notes / "porter.md", PHONE.rpartition("\n")[2])
    assert (bring(cli, notes)["approved"], cli("review", "list")) == (3, [])


def test_an_old_copy_does_not_undo_what_the_source_took_away(cli, notes, tmp_path):
    old = shutil.copytree(notes, tmp_path / "old")
    bring(cli, notes)
    write(notes / "salary.md", f"---\nsensitivity: high\n---\n{SALARY}")
    write(notes / "phone.md", PHONE.partition("\n")[0])
    assert bring(cli, notes)["approved"] == 2
    assert bring(cli, old)["pending"] == 2


def test_what_a_reviewer_changed_or_rejected_stays_so(cli, notes):
    bring(cli, notes, approve=False)
    waiting = {it["title"]: it["id"] for it in cli("review", "list")}
    cli("review", "approve", waiting["salary"], "--set", "scope=private")
    cli("review", "approve", waiting["phone"], "--body", "The rota is kept by the office.")
    cli("review", "reject", waiting["locker"], "--reason", "No.")
    assert bring(cli, notes.rename(notes.with_name("moved")))["pending"] == 3


def test_a_name_taken_out_of_a_title_stays_out(cli, tmp_path):
    row = {"title": "Dana Whitlock's desk", "body": LOCKER}
    bring(cli, write(tmp_path / "a.json", json.dumps([row])))
    cli("edit", *ids(cli).values(), "--title", "A desk")
    assert bring(cli, write(tmp_path / "b.json", json.dumps([row])))["pending"] == 1


def test_a_persons_word_widens_again(loop, cli, notes):
    bring(cli, notes)
    locker = ids(cli)["locker"]
    cli("archive", locker)
    cli("reinstate", locker)
    token = loop.agent("builder")
    receipt = loop.propose(token, LOCKER + MORE)
    findings = cli("show", receipt["id"]).get("findings", [])
    assert not {it["rule"] for it in findings} & denials.UNTOLD_RULES


def test_an_approval_in_advance_does_not_cover_what_was_taken_away_since(cli, notes, tmp_path):
    bring(cli, notes)
    copy = write(tmp_path / "copy" / "entrance.md", LOCKER + MORE).parent
    bring(cli, copy, approve=False)
    cli("archive", ids(cli)["locker"])
    assert bring(cli, copy)["approved"] == 0


@pytest.mark.parametrize("how", ["redacted", "archived", "restricted", "forgotten"])
def test_a_receipt_confirms_no_guess(loop, cli, how):
    keeper, low = loop.agent("keeper", clearance="restricted"), loop.agent("low", clearance="low")
    secret = {"sensitivity": "restricted"} if how == "redacted" else {}
    memory_id = loop.remember(keeper, SALARY, **secret)
    if how == "redacted":
        loop.do(lifecycle.edit, memory_id, {"body": "Pay is settled.", "sensitivity": "low"})
    elif how == "restricted":
        loop.do(lifecycle.edit, memory_id, {"sensitivity": "restricted"})
    else:
        cli(*(["archive", memory_id] if how == "archived" else ["forget", memory_id, "--yes"]))

    right, wrong = (loop.propose(low, it, kind="rule") for it in (SALARY, LOCKER))
    assert right | {"id": None} == wrong | {"id": None}
    loop.do(review.reject, right["id"], "No.")
    unruled = loop.propose(loop.agent("other", clearance="low"), SALARY)
    assert unruled["status"] == "pending"
    assert [it["message"] for it in unruled["findings"]] == ["It waits for a reviewer."]


def test_a_store_of_the_earlier_format_enters_what_it_took_away(loop, cli, notes):
    bring(cli, notes)
    take_away(cli)
    loop.store.connection.executescript("DELETE FROM denials; DELETE FROM denial_marks;")
    loop.store.set_meta("denials_behind", "yes")
    assert bring(cli, notes.rename(notes.with_name("moved")))["pending"] == 3
