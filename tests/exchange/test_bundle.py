import csv
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsteward_syncd.exchange.bundle import lines
from memsteward_syncd.exchange.bundle.records import verify
from memsteward_syncd.exchange.bundle.spreadsheet import as_cell, write_csv
from memsteward_syncd.exchange.bundle.writing import write_bundle
from memsteward_syncd.exchange.importing.feed import Feed, Options
from memsteward_syncd.exchange.importing.run import run_import
from memsteward_syncd.exchange.readers import open_reading
from memsteward_syncd.governance import erasure, lifecycle, review
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import audit, candidates, memories
from tests.support.hub import NAMESPACE
from tests.support.reading import made_up_key
from tests.support.stores import new_steward, remember

KILN = "The kiln fires on Tuesday mornings."


@pytest.fixture
def other(tmp_path):
    with new_steward(tmp_path / "other") as opened:
        yield opened


def export(steward, name="memory.bundle", namespace=None, include_content=True):
    path = steward.store.path.parent.parent / name
    write_bundle(steward.store, path, namespace, include_content=include_content)
    return path


def load(steward, path, namespace=None, approve=True, **options):
    feed = Feed.of(open_reading(path))
    return run_import(steward, feed, Options(namespace, approve, **options))


def counts(*arguments, **options):
    return dict(+load(*arguments, **options).counts)


def contents(steward):
    store = steward.store
    return {it.id: (it, memories.history(store, it.id)) for it in memories.in_order(store, None)}


def resealed(path, change):
    """Change a bundle's lines and give it fresh hashes, as another program could."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    change(rows)
    *rows, manifest = [{key: row[key] for key in row if key != "sha256"} for row in rows]
    tally = lines.Tally()
    for row in rows:
        tally.add(lines.Header.model_construct(), lines.digest(row))
    rows.append(manifest | {"lines_sha256": tally.manifest().lines_sha256})
    path.write_text("".join(f"{json.dumps(row | {'sha256': lines.digest(row)})}\n" for row in rows))


ODD = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00"), max_size=12)
BODIES = st.sampled_from([KILN, "Write to ana.silva@clayworks.net."]) | ODD.map("窑 {}\r\n".format)
MOMENTS = st.none() | st.sampled_from(["2001-02-03T04:05:06.789+08:00", "2999-01-01T00:00Z"])
FIELDS = st.fixed_dictionaries(
    {
        "body": BODIES,
        "namespace": st.sampled_from([NAMESPACE, NAMESPACE, "clay/studio"]),
        "owner": st.sampled_from([None, "potter"]),
    },
    optional={
        "title": ODD,
        "summary": ODD,
        "source": ODD,
        "tags": st.lists(ODD.filter(bool), max_size=2),
        "kind": st.sampled_from(["rule", "person"]),
        "layer": st.just("L0"),
        "scope": st.sampled_from(["private", "shared", "public"]),
        "sensitivity": st.sampled_from(["medium", "restricted"]),
        "allowed_agents": st.just(["glazer"]),
        "valid_from": MOMENTS,
        "expires_at": MOMENTS,
        "thread": ODD,
        "thread_index": st.integers(0, 9),
    },
)
OPERATIONS = {
    "add": lambda steward, one, two, fields: remember(steward, **fields),
    "replace": lambda steward, one, two, fields: remember(
        steward,
        **fields | {"supersedes": one, "namespace": memories.require(steward.store, one).namespace},
    ),
    "edit": lambda steward, one, two, fields: lifecycle.edit(
        steward, one, {"body": fields["body"]}, accept_findings=True
    ),
    "supersede": lambda steward, one, two, fields: lifecycle.supersede(steward, one, two),
    "forget": lambda steward, one, two, fields: erasure.erase(steward, one),
} | {
    name: lambda steward, one, two, fields, name=name: getattr(lifecycle, name)(steward, one)
    for name in ("archive", "deprecate", "reinstate", "rollback")
}
STEPS = st.tuples(st.sampled_from(list(OPERATIONS)), st.integers(0, 9), st.integers(0, 9), FIELDS)


@settings(max_examples=60, deadline=None)
@given(st.lists(FIELDS, min_size=2, max_size=4), st.lists(STEPS, min_size=3, max_size=12))
def test_the_round_trip_keeps_ids_metadata_and_revisions(first, steps):
    with (
        tempfile.TemporaryDirectory() as root,
        new_steward(Path(root, "from")) as source,
        new_steward(Path(root, "to")) as target,
    ):
        for fields in first:
            remember(source, **fields)
        for name, one, two, fields in steps:
            ids = list(contents(source)) or [""]
            with suppress(HostError):
                OPERATIONS[name](source, ids[one % len(ids)], ids[two % len(ids)], fields)
        path = export(source)
        report = load(target, path)
        assert report.counts["approved"] + len(report.held) == verify(path)["memories"]
        for held in report.held:
            review.approve(target, held.candidate_id)
        assert contents(target) == contents(source)
        head = audit.head(target.store)
        assert set(counts(target, path)) <= {"unchanged"}
        assert audit.head(target.store) == head


def test_without_approval_it_waits_and_can_be_approved_later(steward, other):
    old = remember(steward, KILN)
    remember(steward, "The kiln fires on Friday.", supersedes=old)
    held = remember(steward, "Write to ana.silva@clayworks.net.")
    path = export(steward)
    assert counts(other, path, dry_run=True) == {"approved": 2, "pending": 1}
    assert counts(other, path, approve=False) == {"pending": 3}
    assert contents(other) == {}
    assert counts(other, path) == {"approved": 2, "unchanged": 1}
    review.approve(other, held)
    assert contents(other) == contents(steward)


def test_an_id_that_another_namespace_holds_gets_a_new_one(steward):
    old = remember(steward, KILN)
    new = remember(steward, "The kiln fires on Friday.", supersedes=old)
    before, path = contents(steward), export(steward)
    assert counts(steward, path, "acme/copy") == {"approved": 2}
    assert counts(steward, path, "acme/copy") == {"unchanged": 2}
    old_copy, new_copy = memories.in_order(steward.store, "acme/copy")
    assert {old_copy.id, new_copy.id}.isdisjoint({old, new})
    assert (old_copy.superseded_by, new_copy.replaced_id) == (new_copy.id, old_copy.id)
    assert str(new_copy.content.supersedes) == old_copy.id
    lifecycle.rollback(steward, new_copy.id)
    assert memories.get(steward.store, old_copy.id).status == "active"
    assert {key: contents(steward)[key] for key in before} == before


def test_a_repeat_of_what_is_here_folds_and_links_follow(steward, other):
    old = remember(steward, KILN)
    lifecycle.supersede(steward, old, remember(steward, "The kiln fires on Friday."))
    twin = remember(other, "The kiln fires on Friday.", supersedes=None)
    path = export(steward)
    resealed(path, lambda rows: rows[-2]["content"].pop("supersedes"))
    assert counts(other, path) == {"approved": 1, "duplicate": 1}
    assert memories.get(other.store, old).superseded_by == twin
    assert counts(other, path) == {"unchanged": 2}


def test_namespaces_stay_apart_and_within_the_named_tenant(steward, other):
    remember(steward, KILN)
    remember(steward, KILN, namespace="clay/studio")
    assert verify(export(steward, namespace="clay/studio"))["namespaces"] == {"clay/studio": 1}
    assert load(other, export(steward), "new/home").namespaces == {
        "new/home": 1,
        "new/home-studio": 1,
    }


def test_what_was_forgotten_stays_so(steward, other):
    memory_id = remember(steward, KILN)
    older = export(steward, "older")
    erasure.erase(steward, memory_id)
    newer = export(steward, "newer")
    assert "kiln" not in newer.read_text()
    assert counts(steward, older) == counts(steward, older, "acme/copy") == {"rejected": 1}
    assert counts(other, newer) == {}
    assert counts(other, older) == {"rejected": 1}
    assert contents(steward) == contents(other) == {}


def test_a_bundle_erases_nothing(steward, other):
    memory_id = remember(steward, KILN)
    load(other, export(steward))
    erasure.erase(steward, memory_id)
    assert any(memory_id in notice for notice in load(other, export(steward)).notices)
    assert memory_id in contents(other)


def test_forgotten_text_does_not_return_as_an_earlier_revision(steward, other):
    lifecycle.edit(steward, remember(steward, KILN), {"body": "The kiln is cold."})
    erasure.erase(other, remember(other, KILN))
    assert counts(other, export(steward)) == {"rejected": 1}


def test_a_newer_bundle_proposes_its_changes_and_an_older_one_undoes_nothing(steward, other):
    names = ("edited", "archived", "deprecated", "replaced", "both")
    ids = {name: remember(steward, f"The {name} kiln fires on Tuesday.") for name in names}
    older = export(steward, "older")
    load(other, older)
    lifecycle.edit(steward, ids["edited"], {"body": "It is cold."})
    lifecycle.archive(steward, ids["archived"])
    lifecycle.deprecate(steward, ids["deprecated"])
    remember(steward, "The new kiln is electric.", supersedes=ids["replaced"])
    lifecycle.edit(steward, ids["both"], {"body": "It was sold."})
    lifecycle.edit(other, ids["both"], {"body": "It was lent."})
    newer = export(steward, "newer")
    assert counts(other, newer) == {"approved": 5, "pending": 1}
    here = [memories.get(other.store, ids[name]) for name in names]
    assert [it.status for it in here] == [
        "active",
        "archived",
        "deprecated",
        "superseded",
        "active",
    ]
    assert (here[0].content.body, here[4].content.body) == ("It is cold.", "It was lent.")
    assert counts(other, newer) == {"unchanged": 6}
    assert counts(other, older) == {"unchanged": 5}


def test_a_secret_in_any_revision_is_rejected_and_a_bad_memory_stops_no_other(steward, other):
    lifecycle.edit(steward, remember(steward, KILN), {"body": "The kiln is cold."})
    remember(steward, "The wheel needs oil.")
    remember(steward, "The glaze is blue.")
    path = export(steward)

    def spoil(rows):
        rows[1]["content"]["body"] = f"The token is {made_up_key()}"
        rows[3]["content"]["body"] = "a\x00b"

    resealed(path, spoil)
    with pytest.raises(HostError, match=r"line 4.*NUL"):
        verify(path)
    assert counts(other, path) == {"rejected": 1, "failed": 1, "approved": 1}
    assert made_up_key() not in "".join(other.store.connection.iterdump())


DAMAGE = {
    "hash does not match": lambda rows: [row.replace("Tuesday", "Monday") for row in rows],
    "cut off": lambda rows: rows[:-1],
    "one JSON object": lambda rows: [*rows[:2], rows[2][:40]],
    "manifest does not match": lambda rows: [rows[0], rows[2], rows[1], rows[3]],
    "added, removed": lambda rows: [rows[0], *rows[2:]],
    "one header": lambda rows: rows[1:],
    "follows": lambda rows: rows + rows,
    "must rise": lambda rows: [rows[0], rows[1], *rows[1:]],
    "come before": lambda rows: [*rows[:3], rows[1], rows[3]],
    "version 2": lambda rows: [rows[0].replace('"version": 1', '"version": 2'), *rows[1:]],
    "longer than": lambda rows: [rows[0], "x" * 4_000_001, *rows[1:]],
    "reformatted": lambda rows: [rows[0], "[" * 100_000, *rows[1:]],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_bundle_imports_nothing(steward, other, cause):
    remember(steward, "The wheel needs oil.")
    remember(steward, KILN)
    path = export(steward, "memory.jsonl")
    path.write_text("\n".join(DAMAGE[cause](path.read_text().splitlines())))
    for attempt in (verify, lambda path: load(other, path)):
        with pytest.raises(HostError, match=cause):
            attempt(path)
    assert audit.head(other.store).seq == 0


def test_no_flipped_byte_passes(steward):
    remember(steward, KILN)
    path = export(steward)
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(HostError):
            verify(path)


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.md", "utf-8"), ("a.zip", "utf-8-sig"), ("a.csv", "utf-16")]
)
def test_it_is_read_under_any_name_and_encoding(steward, other, name, encoding):
    remember(steward, "窑\u2028fires\r\non Tuesday.")
    path = export(steward, name)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert counts(other, path) == {"approved": 1}
    assert contents(other) == contents(steward)


def test_without_content_no_field_gives_a_body_away(steward, other, tmp_path):
    body = "The locker opens with zebra."
    remember(steward, body, namespace="acme/other")
    remember(steward, body, title=body[:-1].upper(), source=f"Ana said: {body}", tags=[body, "gym"])
    remember(steward, f"{body} Mind the door. " * 9, title="Lockers", summary=f"{body[4:]} Mind…")
    remember(steward, "柜子里有zebra", summary="他说柜子里有zebra。")
    edited = remember(steward, body, title="Locker", summary=body, scope="shared")
    lifecycle.edit(steward, edited, {"body": "It is broken."})
    remember(steward, f"# Gym\n\n{body}", title="Gym", summary="How to get at your things.")
    path = export(steward, include_content=False)
    write_csv(steward.store, tmp_path / "a.csv", None, include_content=False)
    for text in (path.read_text(), (tmp_path / "a.csv").read_text()):
        assert "zebra" not in text.lower()
        assert all(kept in text for kept in ("Lockers", "Gym", "gym", "your things"))
    total = verify(path)["memories"]
    assert counts(steward, path) == {"unchanged": total}
    report = load(other, path)
    assert report.counts == {"failed": total}
    assert "--include-content" in report.failures[0].message
    assert list(candidates.waiting(other.store)) == []


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@SUM(A1)", " =1", "\tx", "＝1")),
        ("a;=1+1", "a;'=1+1"),
        ("a\n-2+cmd|' /C calc'!A0", "a\n'-2+cmd|' /C calc'!A0"),
        ("Steps:\n- wedge\n- throw; a = b", "Steps:\n- wedge\n- throw; a = b"),
    ],
)
def test_no_cell_is_a_formula(text, cell):
    assert as_cell(text) == cell


def test_the_commands_publish_a_bundle_to_agents(steward, loop, cli, tmp_path):
    token = loop.agent("potter")
    old = remember(steward, "The kiln fires on Friday.")
    new = remember(steward, KILN, supersedes=old, owner="potter", scope="private", title="=Kiln")
    assert cli("import", export(steward), "--approve")["approved"] == 2
    assert loop.found(token, "kiln") == [new]
    assert loop.call("memory_read", token, id=old)["superseded_by"] == new
    path = tmp_path / "out"
    assert cli("export", path, "--namespace", NAMESPACE, "--include-content")["memories"] == 2
    assert path.stat().st_mode & 0o777 == 0o600
    assert cli("verify", path)["revisions"] == 3
    cli("export", tmp_path / "out.csv", "--include-content")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["id"], row["title"], row["body"]) == (new, "'=Kiln", KILN)
    for refused, cause in [
        (("export", loop.host.home.store), "home"),
        (("export", tmp_path), "regular file"),
        (("export", tmp_path / "no/such"), "does not exist"),
        (("export", path, "--namespace", "acme/typo"), "acme/typo"),
        (("verify", tmp_path / "out.csv"), "not a Memsteward bundle"),
    ]:
        assert cause in cli(*refused, exits=1)["error"]
