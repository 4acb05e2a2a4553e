"""Folders and exports as other tools leave them."""

import json
from datetime import UTC, datetime

import pytest

from memsteward_syncd.home.errors import HostError
from tests.support.reading import read, write

RULES = (
    "---\ndescription: House rules\nglobs: *.py\nalwaysApply: true\n---\n\n- Never edit a glaze.\n"
)


def sources(found):
    return sorted(proposal.source for proposal in found.proposals)


@pytest.mark.parametrize(
    "name",
    ["2026-03-04", "2026_03_04", "20260304", "2026/03/04", "2026-03-04 Standup", "March 4th, 2026"],
)
def test_a_daily_note_is_dated_by_its_name(tmp_path, name):
    write(tmp_path / f"{name}.md", "Moved the printer.")
    assert read(tmp_path).records[0].created_at == datetime(2026, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "name", ["2026-13-04", "plan 2026", "1234567890", "2099-01-01", "03-04-2026"]
)
def test_another_name_gives_no_date(tmp_path, name):
    assert read(write(tmp_path / f"{name}.md", "Moved it.")).records[0].created_at is None


def test_front_matter_outranks_the_name(tmp_path):
    note = write(tmp_path / "2026-03-04.md", "---\ndate: 2025-01-02\n---\nMoved it.")
    assert read(note).records[0].created_at.year == 2025


@pytest.mark.parametrize(
    "copy",
    [
        "logseq/bak/pages/kiln/2026-03-04T10_00_00.000Z.Desktop.md",
        "logseq/version-files/local/pages/kiln.md",
        "Trash/gone.md",
        "vx_recycle_bin/gone.md",
        "Backups/kiln 2026-03-04.md",
        "backup-2026-03-04/pages/kiln.md",
        "pages/kiln.sync-conflict-20260304-101010-ABC.md",
        "pages/kiln (laptop's conflicted copy 2026-03-04).md",
    ],
)
def test_stale_copies_are_skipped_and_reported(tmp_path, copy):
    write(tmp_path / "pages/kiln.md", "The kiln fires at 1240.")
    write(tmp_path / copy, "The kiln fires at 1100.")
    found = read(tmp_path)
    assert sources(found) == ["pages/kiln.md"]
    assert copy.startswith(found.skipped[0].place.file)


def test_notes_about_backups_are_notes(tmp_path):
    write(tmp_path / "kiln.md", "The kiln fires at 1240.")
    write(tmp_path / "backups/rotation.md", "Tapes rotate weekly.")
    assert sources(read(tmp_path)) == ["backups/rotation.md", "kiln.md"]


def test_agents_rule_files_are_read_once_each(tmp_path):
    root = tmp_path / "app"
    write(root / ".cursor/rules/general.mdc", RULES)
    write(root / ".cursor/notes.md", "Not a rule file.")
    write(root / ".clinerules", "Use tabs.")
    write(root / ".ai/shared.md", "Run the linter.")
    (root / "AGENTS.md").symlink_to(".ai/shared.md")
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / "GEMINI.md").symlink_to(write(tmp_path / "outside.md", "Not of this folder."))
    found = read(root)
    assert sources(found) == [".clinerules", ".cursor/rules/general.mdc", "AGENTS.md"]
    rules = found.proposals[-1]
    assert (rules.kind, rules.title, rules.summary) == ("rule", "House rules", None)
    assert "GEMINI.md" in [skipped.place.file for skipped in found.skipped]


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ({"count": 250, "next": "https://example.invalid/?page=2"}, "one page, with 1 of 250"),
        ({"has_more": True}, "one page, with 1 records"),
        ({"count": 1, "next": None}, None),
    ],
)
def test_one_page_of_many_says_so(tmp_path, page, said):
    page |= {"results": [{"id": "m", "memory": "Likes tea", "hash": "h"}]}
    (record,) = read(write(tmp_path / "page.json", json.dumps(page))).records
    assert said in record.notices[0] if said else record.notices == ()


@pytest.mark.parametrize("above", ["", "Notes\n\n"])
@pytest.mark.parametrize("column", ["Notes", "DESCRIPTION", "Comment"])
def test_the_text_column_may_have_another_name(tmp_path, above, column):
    found = read(write(tmp_path / "a.csv", f"{above}Title;{column}\nKiln;Fires at 1240.\n"))
    assert [(it.title, it.body, it.summary) for it in found.proposals] == [
        ("Kiln", "Fires at 1240.", None)
    ]


def test_a_description_beside_a_body_stays_the_summary(tmp_path):
    found = read(write(tmp_path / "a.csv", "text,description\nLong.,Short.\n,Only this.\n"))
    assert [(it.body, it.summary) for it in found.proposals] == [("Long.", "Short.")]
    assert found.failures[0].place.line == 3


def test_a_record_without_text_names_what_it_has(tmp_path):
    (failure,) = read(write(tmp_path / "a.json", '[{"blurb": "x"}]')).failures
    assert failure.cause.endswith("found: blurb")


def test_claudes_memories(tmp_path):
    account = {
        "conversations_memory": "**Work context**\n\nRuns a pottery.\n\n*Lately*\nBought a kiln.",
        "project_memories": {"p1": "## Purpose\n\nGlaze tests.", "p2": " "},
    }
    found = read(write(tmp_path / "memories.json", json.dumps([account])))
    assert [(it.project, it.proposal.title, it.proposal.body) for it in found.records] == [
        (None, "Work context", "Runs a pottery."),
        (None, "Lately", "Bought a kiln."),
        ("p1", "Purpose", "Glaze tests."),
    ]


BLOCKS = [{"label": "human", "value": "Throws mugs."}, {"label": "scratch", "value": ""}]


@pytest.mark.parametrize(
    "document",
    [
        {"agents": [{"messages": []}], "blocks": BLOCKS},
        {"description": "An agent.", "core_memory": BLOCKS, "messages": [{"role": "user"}]},
        json.dumps({"agents": [], "blocks": BLOCKS}),
    ],
)
def test_a_letta_agent_file(tmp_path, document):
    found = read(write(tmp_path / "agent.af", json.dumps(document)))
    assert [(it.title, it.body) for it in found.proposals] == [("human", "Throws mugs.")]


def test_a_chat_export_is_sent_to_observe(tmp_path):
    path = write(tmp_path / "conversations.json", '[{"mapping": {}, "current_node": "a"}]')
    with pytest.raises(HostError, match="observe"):
        read(path)


@pytest.mark.parametrize("saved", ["Клиент".encode("cp1251"), "Größe é ".encode() + b"\xe9"])
def test_a_garbled_note_is_refused(tmp_path, saved):
    assert "--encoding" in read(write(tmp_path / "a.md", saved)).failures[0].cause


def test_a_byte_order_mark_outranks_the_option(tmp_path):
    write(tmp_path / "a.md", "窑温很高", "gb18030")
    write(tmp_path / "b.md", "窑温很高", "utf-16")
    assert read(tmp_path, encoding="gb18030").bodies == ["窑温很高"] * 2


def test_a_row_is_not_taken_for_the_header_of_a_table_without_text(tmp_path):
    path = write(tmp_path / "a.csv", "Title,Kind,Tags\nKiln,fact,heat\nGlaze,rule,colour\n")
    (failure,) = read(path).failures
    assert "header" in failure.cause
