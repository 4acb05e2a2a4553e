import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.projection import choices, folders, markup, notes, refresh, upkeep
from memsteward_syncd.exchange.projection.files import Tree
from memsteward_syncd.governance import erasure, lifecycle, review
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import candidates, memories, projections
from tests.support.host import NAMESPACE
from tests.support.leaks import places_holding
from tests.support.reading import made_up_key, read
from tests.support.stores import remember

KILN = "The kiln fires on Tuesday mornings."


class Vault:
    def __init__(self, steward, root):
        self.steward, self.store, self.root = steward, steward.store, root
        self.folder = folders.add(self.store, root, NAMESPACE)

    def add(self, body=KILN, **fields):
        memory_id = remember(self.steward, body, **fields)
        self.refresh()
        return memory_id

    def refresh(self):
        return refresh.refresh(self.steward, self.folder)

    def states(self):
        return [attention.standing.state for attention in self.refresh().attention]

    def note(self, memory_id):
        (path,) = self.root.glob(f"memories/*-{memory_id[:8]}.md")
        return path

    def edit(self, path, old, new):
        text = path.read_text()
        assert old in text
        head, _, tail = text.rpartition(old)
        path.write_text(head + new + tail)

    def waiting(self):
        return list(candidates.waiting(self.store))

    def everything(self):
        files = [path for path in self.root.rglob("*") if path.is_file()]
        return "\n".join(f"{it.relative_to(self.root)}\n{it.read_text()}" for it in files).lower()

    def stamps(self):
        return Tree(self.root).survey().stamps


@pytest.fixture
def vault(steward, tmp_path):
    return Vault(steward, tmp_path / "vault")


@pytest.fixture
def conflict(vault):
    """A memory whose note says Friday, while the store says Monday."""
    memory_id = vault.add(title="Kiln")
    vault.edit(vault.note(memory_id), "Tuesday", "Friday")
    lifecycle.edit(vault.steward, memory_id, {"body": KILN.replace("Tuesday", "Monday")})
    assert vault.states() == ["conflict"]
    return memory_id


@pytest.mark.parametrize(
    ("take", "state"), [(lifecycle.archive, "pending"), (erasure.erase, "rejected")]
)
def test_an_edit_is_checked_against_what_was_taken_away(vault, take, state):
    gone = "The locker by the entrance is labelled zebrafinch."
    take(vault.steward, vault.add(gone))
    vault.edit(vault.note(vault.add(title="Kiln")), KILN, gone)
    assert vault.states() == [state]
    assert all("withdrawn_before" in [it.rule for it in held.findings] for held in vault.waiting())


def test_pages_list_linked_notes(vault):
    vault.add("Glaze cracks if it cools fast. See [[kiln log]].", kind="lesson", title="Cracks")
    vault.add(title="Kiln log", kind="project", layer="L2")
    vault.add("Order more clay by June.", kind="commitment", title="窑 (clay)")
    listed = {}
    for path in vault.root.rglob("*.md"):
        targets = re.findall(r'href="([^"]+)"', MarkdownIt().render(path.read_text()))
        assert all((path.parent / unquote(target)).is_file() for target in targets)
        notes_ = (unquote(Path(it).stem) for it in targets if re.search(r"-\w{8}\.md", it))
        listed[re.sub(r"-\w{8}$", "", path.stem)] = {name[:-9] for name in notes_}
    assert listed["index"] == {"cracks", "kiln-log", "窑-clay"}
    assert listed["gotchas"] == listed["kiln-log"] == {"cracks"}
    assert listed["project-map"] == listed["cracks"] == {"kiln-log"}
    assert listed["next-steps"] == {"窑-clay"}


def test_scope_sensitivity_and_state_limit_what_is_written(vault):
    vault.add("A heron nests here.", scope="private")
    vault.add("An egret nests here.", sensitivity="medium")
    vault.add("A stork nests here.", namespace="acme/other")
    vault.add("A crane nested here.", valid_until="2020-01-01T00:00Z")
    shown = vault.add("An ibis nests here.")
    assert re.findall("heron|egret|stork|crane|ibis", vault.everything())[:1] == ["ibis"]
    assert not re.search("heron|egret|stork|crane", vault.everything())
    lifecycle.edit(vault.steward, shown, {"sensitivity": "high"})
    folders.add(vault.store, vault.root, NAMESPACE, max_sensitivity="medium")
    vault.refresh()
    assert "egret" in vault.everything()
    assert "ibis" not in vault.everything()


def test_only_what_changed_is_rewritten(vault):
    changed = vault.add(title="Kiln")
    vault.add("The wheel needs oil.")
    before = vault.stamps()
    assert vault.refresh().written == 0
    lifecycle.edit(vault.steward, changed, {"body": "The kiln is cold."})
    vault.refresh()
    differing = {name for name, stamp in vault.stamps().items() if stamp != before[name]}
    assert differing == {f"memories/{vault.note(changed).name}", "current-focus.md"}


@pytest.mark.parametrize(
    "title",
    ["../../escape", "/etc/passwd", "..\\..\\x", "CON", ".", "窑" * 300, "a\nb", "\u202e.md"],
)
def test_a_title_cannot_steer_its_file(vault, title):
    note = vault.note(vault.add(title=title))
    assert note.parent == vault.root / "memories"
    assert re.fullmatch(r"\w[\w-]*\.md", note.name)
    assert vault.states() == []


def test_a_title_stays_text_on_a_page(vault):
    title = "x](https://evil.example) <img src=x> ![a](b) `c` <!-- *d*"
    vault.add(title=title)
    page = MarkdownIt().render((vault.root / "index.md").read_text())
    assert MarkdownIt().renderInline(markup.plain(title)) in page
    assert "<img" not in page
    assert 'href="https' not in page


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00"), min_size=1)
WRITTEN = TEXT.filter(str.strip)


@given(WRITTEN, WRITTEN, TEXT, st.lists(TEXT.filter(lambda tag: len(tag) < 99), max_size=3))
def test_any_note_reads_back_unchanged(body, title, source, tags):
    content = Proposal(body=body, title=title[:300], source=source[:2000], tags=tags)
    text = notes.render("0" * 36, 1, content, markup.sealed("[Index](../index.md)"), ["own: 1"])
    note = notes.parse(text)
    assert note.changes_from(content) == {}
    assert (note.values["source"], note.extra) == (content.source, ("own: 1",))


def test_an_edit_returns_as_one_candidate_and_is_never_overwritten(vault):
    memory_id = vault.add(title="Kiln")
    vault.edit(vault.note(memory_id), "Tuesday", "Thursday")
    assert vault.states() == vault.states() == ["pending"]
    vault.edit(vault.note(memory_id), "Thursday", "Friday")
    vault.edit(vault.note(memory_id), 'title: "Kiln"', "title: Firing\ncssclass: wide")
    assert vault.states() == ["pending"]
    (candidate,) = vault.waiting()
    assert (candidate.action, candidate.target_id) == ("revise", memory_id)
    assert memories.get(vault.store, memory_id).content.body == KILN
    review.approve(vault.steward, candidate.id, edits={"body": "It fires on Friday."})
    assert vault.states() == []
    assert vault.note(memory_id).name.startswith("firing-")
    assert vault.note(memory_id).read_text().endswith("\nIt fires on Friday.\n")
    assert "cssclass: wide" in vault.note(memory_id).read_text()


def test_undoing_an_edit_withdraws_its_candidate(vault):
    note = vault.note(vault.add())
    before = note.read_text()
    note.write_text(before + "Mind the door.\n")
    assert vault.states() == ["pending"]
    note.write_text(before)
    assert (vault.states(), vault.waiting()) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_saving_in_another_form_is_no_edit(vault, encoding):
    note = vault.note(vault.add("The café kiln  \nfires on Tuesday.", tags=["kiln", "café"]))
    text = note.read_text().replace('["kiln", "café"]', "\n  - kiln\n  - café").replace('"', "")
    note.write_bytes(text.replace("  \n", "\n").replace("\n", "\r\n").encode(encoding))
    assert (vault.states(), vault.waiting()) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("Tuesday", f"token {made_up_key()}", "rejected"),
        ('kind: "fact"', "kind: rumour", "invalid"),
        ('kind: "fact"', 'kind: "fact', "invalid"),
        ("memsteward: ", "mine: ", "conflict"),
    ],
)
def test_an_edit_that_cannot_be_proposed_stays_until_it_is_dropped(vault, old, new, state):
    note = vault.note(vault.add())
    note.write_text(note.read_text().replace(old, new, 1) + "Mine.\n")
    edited = note.read_text()
    assert vault.states() == vault.states() == [state]
    assert (note.read_text(), vault.waiting()) == (edited, [])
    choices.resolve(vault.steward, note, "ours")
    assert vault.states() == []
    assert note.read_text().endswith(f"\n{KILN}\n")


def test_a_conflict_shows_both_sides_and_proposes_nothing(vault, conflict):
    assert "Friday" in vault.note(conflict).read_text()
    assert "Monday" in (vault.root / "conflicts" / vault.note(conflict).name).read_text()
    assert vault.waiting() == []
    assert projections.every(vault.store)[0].conflicts == 1


@pytest.mark.parametrize(
    ("keep", "days"), [("theirs", ["Friday"]), ("ours", ["Monday"]), ("both", ["Friday", "Monday"])]
)
def test_a_conflict_is_resolved(vault, conflict, keep, days):
    candidate = choices.resolve(vault.steward, vault.note(conflict), keep)
    if candidate:
        assert "conflict" not in vault.states()
        review.approve(vault.steward, candidate.id)
    assert vault.states() == []
    current = memories.find(vault.store, memories.Filter())
    assert sorted(memory.content.body.split()[4] for memory in current) == days
    assert sorted(re.findall("friday|monday", vault.everything())) == [it.lower() for it in days]


def test_a_change_while_the_edit_waits_is_a_conflict(vault):
    memory_id = vault.add()
    vault.edit(vault.note(memory_id), "Tuesday", "Friday")
    assert vault.states() == ["pending"]
    lifecycle.edit(vault.steward, memory_id, {"body": "The kiln is sold."})
    assert vault.states() == ["conflict"]
    choices.resolve(vault.steward, vault.note(memory_id), "ours")
    assert vault.waiting() == []


def test_an_edited_note_outlives_its_memory(vault):
    memory_id = vault.add()
    vault.edit(vault.note(memory_id), "Tuesday", "Friday")
    lifecycle.archive(vault.steward, memory_id)
    assert vault.states() == ["conflict"]
    with pytest.raises(HostError, match="archived"):
        choices.resolve(vault.steward, vault.note(memory_id), "theirs")
    assert choices.resolve(vault.steward, vault.note(memory_id), "both", approve=True)
    assert vault.states() == []
    assert "friday" in vault.everything()


def test_text_on_a_page_is_kept_and_proposed(vault):
    vault.add(kind="lesson")
    page = vault.root / "gotchas.md"
    vault.edit(page, "\n- [", "\n- Wet clay explodes in the kiln.\n- [")
    vault.add("The wheel needs oil.", kind="lesson")
    assert "Wet clay" in page.read_text()
    assert "wheel" in page.read_text()
    assert vault.refresh().written == 0
    (candidate,) = vault.waiting()
    assert candidate.content.body == "- Wet clay explodes in the kiln."
    review.approve(vault.steward, candidate.id)
    assert vault.states() == []
    assert page.read_text().count("Wet clay") == 1
    assert "Wet clay" in vault.note(candidate.id).read_text()


def test_a_renamed_note_stays_so_and_a_deleted_one_returns(vault):
    renamed, deleted = vault.add(), vault.add("The wheel needs oil.")
    vault.note(renamed).rename(vault.root / "My kiln.md")
    vault.note(deleted).unlink()
    lifecycle.edit(vault.steward, renamed, {"body": "The kiln is cold."})
    assert vault.states() == []
    assert "cold" in (vault.root / "My kiln.md").read_text()
    assert "(My%20kiln.md)" in (vault.root / "index.md").read_text()
    assert list((vault.root / "memories").iterdir()) == [vault.note(deleted)]


def test_a_file_saved_during_a_refresh_is_left_alone(vault):
    note = vault.note(vault.add())
    tree = Tree(vault.root).survey()
    file = tree.read(f"memories/{note.name}")
    note.write_text("Saved just now.")
    assert not tree.write(file.name, "Generated.", file)
    tree.remove(file)
    assert note.read_text() == "Saved just now."


def test_links_out_of_the_folder_are_not_followed(vault, tmp_path):
    (tmp_path / "outside").mkdir()
    (vault.root / "memories").symlink_to(tmp_path / "outside")
    with pytest.raises(HostError, match="symbolic link"):
        vault.add()
    assert list((tmp_path / "outside").iterdir()) == []


def test_unsuitable_folders_are_refused(vault, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text("Mine.")
    for path, cause in [
        (tmp_path / "docs", "in the way"),
        (tmp_path / "docs/index.md", "not a folder"),
        (vault.root / "inner", "overlaps"),
        (vault.store.path.parent / "notes", "home"),
    ]:
        with pytest.raises(HostError, match=cause):
            folders.add(vault.store, path, NAMESPACE)


def test_the_daemon_follows_and_waits_for_typing_to_end(vault):
    memory_id = remember(vault.steward, KILN)
    upkeep.keep_current(vault.steward)
    refreshed = projections.every(vault.store)
    upkeep.keep_current(vault.steward)
    assert projections.every(vault.store) == refreshed
    vault.edit(vault.note(memory_id), "Tuesday", "Friday")
    upkeep.keep_current(vault.steward)
    assert vault.waiting() == []
    remember(vault.steward, "The wheel needs oil.")
    upkeep.keep_current(vault.steward)
    review.approve(vault.steward, vault.waiting()[0].id)
    upkeep.keep_current(vault.steward)
    assert f"{memory_id}/2" in vault.note(memory_id).read_text()


def test_import_leaves_projected_files_alone(vault):
    vault.add()
    (vault.root / "mine.md").write_text("The wheel needs oil.")
    assert read(vault.root).bodies == ["The wheel needs oil."]


def test_a_folder_that_was_away_is_cleaned_when_it_is_back(vault, tmp_path):
    memory_id = vault.add()
    folders.add(vault.store, vault.root, NAMESPACE, follow=False)
    vault.root.rename(tmp_path / "away")
    erasure.erase(vault.steward, memory_id)
    upkeep.erase_forgotten(vault.steward)
    assert "missing" in projections.every(vault.store)[0].error
    (tmp_path / "away").rename(vault.root)
    upkeep.keep_current(vault.steward)
    assert "kiln" not in vault.everything()


def test_forget_erases_every_trace_at_once(loop, cli, tmp_path):
    vault = Vault(loop.steward, tmp_path / "vault")
    doomed = vault.add("The locker opens with zebra.", title="Zebra locker", source="locker.md")
    linking = vault.add("Coats go in the [[locker]].")
    note = vault.note(doomed)
    (vault.root / ".trash").mkdir()
    for copy in ("memories/Copy.md", f"memories/{note.name}~", f".trash/{note.name}"):
        shutil.copy(note, vault.root / copy)
    shutil.copy(vault.root / "index.md", vault.root / "old index.md")
    vault.edit(note, "zebra.", "zebra stripes.")
    vault.edit(vault.note(linking), "Coats", f"Hats (see [[{note.stem}]])")
    vault.edit(vault.root / "index.md", f"{note.name})", f"{note.name}) is important")
    lifecycle.edit(loop.steward, linking, {"tags": ["coats"]})
    lifecycle.edit(loop.steward, doomed, {"body": "The locker opens with zebra, twice."})
    vault.refresh()
    assert (vault.root / "conflicts" / note.name).exists()
    cli("forget", doomed, "--yes")
    assert "zebra" not in vault.everything()
    assert "hats" in vault.everything()
    assert "is important" in vault.everything()
    assert places_holding(loop, "zebra") == []


def test_the_commands(host, cli, tmp_path):
    root = tmp_path / "vault"
    memory_id = remember(host.steward, KILN)
    remember(host.steward, "The wheel needs oil.")
    assert (
        "acme/typo" in cli("projection", "add", root, "--namespace", "acme/typo", exits=1)["error"]
    )
    assert cli("projection", "add", root, "--namespace", NAMESPACE)["notes"] == 2
    (note,) = root.glob("memories/*kiln*")
    note.write_text(note.read_text() + "Mind the door.\n")
    cli("edit", memory_id, "--body", "The kiln is cold.")
    assert "conflict: memories/" in cli("projection", "refresh", as_json=False)
    assert [folder["conflicts"] for folder in cli("projection", "list")] == [1]
    assert cli("projection", "resolve", note, "--keep", "theirs")["status"] == "pending"
    assert cli("projection", "remove", root)["kept"] == [f"memories/{note.name}"]
    assert [path for path in root.rglob("*") if path.is_file()] == [note]
    assert cli("projection", "list") == []
