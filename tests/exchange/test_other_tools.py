"""The stores of other memory tools, written here in their shapes."""

import json
import sqlite3
from contextlib import closing

import pytest

from memsteward_syncd.home.errors import HostError
from tests.support.reading import read, unlocked_memory, write, write_database, write_lines


def test_vault_database(tmp_path):
    private = {"scope": "private", "sensitivity": "high", "owner_agent": "potter"}
    write_database(
        tmp_path / "vault.db",
        knowledge=[
            {"id": 1, "content_raw": "Cone 6.", "source": "copy.md", "tags": "kiln,heat"},
            {"id": 2, "content_raw": "Cone 10.", "supersedes_id": 1, "category": "decision"},
            {"id": 3, "content_raw": "Mine.", "allowed_agents": '["helper"]', **private},
            {"id": 4, "content_raw": "Old.", "status": "archived"},
            {"id": 5, "content_raw": "Gone.", "status": "deleted"},
            {"id": 6, "content_raw": b"\x00binary"},
        ],
        memory_candidates=[
            {"id": "a", "status": "promoted", "promoted_knowledge_id": 1, "source_ref": "log 4"},
            {"id": "b", "content": "Maybe.", "status": "candidate"},
            {"id": "c", "content": "No.", "status": "blocked"},
        ],
    )
    write(tmp_path / "raw/old.md", "Old.")
    found = read(tmp_path)
    first, second, third = found.records[:3]
    states = ["current"] * 3 + ["archived", "forgotten", "waiting", "rejected"]
    assert [record.state for record in found.records] == states
    assert (first.proposal.source, first.proposal.tags) == ("log 4", ("kiln", "heat"))
    assert (second.replaces, second.proposal.kind) == ((first.key,), "decision")
    assert (third.owner, third.proposal.allowed_agents) == ("potter", ("helper",))
    assert (third.proposal.scope, third.proposal.sensitivity) == ("private", "high")
    assert str(found.failures[0].place) == "vault.db, knowledge 6"


def test_a_database_is_left_as_it_was_and_its_wal_is_read(tmp_path):
    def files():
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    path = write_database(tmp_path / "odd ?#%.db", knowledge=[{"id": 1, "content_raw": "One."}])
    with closing(sqlite3.connect(path, isolation_level=None)) as live:
        live.execute("PRAGMA journal_mode = WAL")
        live.execute("INSERT INTO knowledge VALUES (2, 'Two.')")
        before = files()
        assert (read(path).bodies, files()) == (["One.", "Two."], before)
    before = files()
    assert (read(path).bodies, files()) == (["One.", "Two."], before)
    assert len(before) == 1


def test_a_view_is_not_run_and_damage_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.execute(
            "CREATE VIEW knowledge AS WITH RECURSIVE n(id) AS "
            "(SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n"
        )
    with pytest.raises(HostError, match="no format"):
        read(tmp_path / "a.db")
    with pytest.raises(HostError, match="database cannot be read"):
        read(write(tmp_path / "b.db", b"SQLite format 3\x00" + b"\xff" * 500))


def test_a_snapshot_without_a_body_says_so(tmp_path):
    snapshots = [
        {"memory_key": "clay:knowledge:1", "summary": "Short.", "content": "Whole."},
        {"memory_key": "clay:knowledge:2", "summary": "Short.", "sensitivity": "high"},
    ]
    bundle = {"bundle_type": "vault_reviewed_snapshot_bundle", "snapshots": snapshots}
    found = read(write(tmp_path / "a.json", json.dumps(bundle)))
    assert found.bodies == ["Whole.", "Short."]
    assert ["summary only" in it.source for it in found.proposals] == [False, True]
    newer = write(tmp_path / "b.json", json.dumps(bundle | {"bundle_version": 2}))
    assert "version 1" in read(newer).failures[0].cause


def test_the_three_forms_of_memory_unlocked_agree(tmp_path):
    link = {"rel": "supersedes", "target_id": "a"}
    memories = [
        unlocked_memory("a", "One.", "archived"),
        unlocked_memory("b", "Two.", "candidate", "glaze", kind="convention", links=[link]),
    ]
    rows = [
        {name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in memory.items()}
        | memory["namespace"]
        for memory in memories
    ]
    for row in rows:
        del row["namespace"]
    export = {"events": [{"type": "memory.write"}], "memories": memories, "version": 1}
    for path in (
        write_lines(
            tmp_path / "log/memories.jsonl", unlocked_memory("a", "Was."), *memories
        ).parent,
        write(tmp_path / "export.json", json.dumps(export, indent=2)),
        write_database(tmp_path / "memory.db", memories=rows, events=[]),
    ):
        assert [
            (
                it.proposal.body,
                it.proposal.source,
                it.proposal.kind,
                it.state,
                it.project,
                it.replaces,
            )
            for it in read(path).records
        ] == [
            ("One.", "handbook.md", "fact", "archived", "clay/kiln", ()),
            ("Two.", "handbook.md", "rule", "waiting", "clay/glaze", ("a",)),
        ]


def test_what_memory_unlocked_forgot_has_no_text(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", unlocked_memory("a", "Erased."), {"_forget": "a"})
    (record,) = read(path).records
    assert (record.proposal, record.state, record.project) == (None, "forgotten", "clay/kiln")


def test_agent_memory(tmp_path):
    bundle = {
        "project": {"name": "kiln"},
        "gotchas": [{"title": "Cracks", "symptom": "Rims split.", "correctPath": "Dry slowly."}],
        "nextSteps": [{"title": "Order clay", "why": "Stock is low."}],
        "projectMap": {"architectureNotes": ["Two kilns share a flue."]},
        "currentFocus": {"currentState": ["Bisque is done."], "knownRisks": ["Frost.", 7.5, []]},
    }
    write(tmp_path / ".agent-memory/state.json", json.dumps({"bundle": bundle, "schemaVersion": 2}))
    found = read(tmp_path)
    assert found.bodies[0] == "Cracks\nSymptom: Rims split.\nFix: Dry slowly."
    kinds = ["lesson", "commitment", "project", "fact", "lesson", "lesson"]
    assert [proposal.kind for proposal in found.proposals] == kinds
    assert (len(found.failures), found.skipped[-1].reason[:14]) == (1, "bundle.project")


def test_mem0(tmp_path):
    memory = {
        "id": "m1",
        "memory": "Likes porcelain",
        "hash": "0f",
        "user_id": "u7",
        "categories": ["taste"],
        "metadata": {"sensitivity": "medium"},
        "created_at": "2025-05-01T10:00:00-07:00",
        "expiration_date": "2030-01-31",
    }
    found = read(write(tmp_path / "a.json", json.dumps({"results": [memory]})))
    (record,) = found.records
    assert (found.format, record.created_at.hour, record.notices) == ("mem0", 17, ())
    assert (record.proposal.tags, record.proposal.source) == (("taste", "user:u7"), "mem0 m1")
    assert record.proposal.sensitivity == "medium"
    assert record.proposal.expires_at.date().isoformat() == "2030-02-01"


def test_mem0_metadata_is_the_apps_own_unless_it_limits_access(tmp_path):
    own = {"source": {"app": "chat"}, "kind": "episodic", "layer": "short", "updated": True}
    memory = {"id": "m1", "memory": "Likes porcelain", "userId": "u7", "metadata": own}
    limited = memory | {"id": "m2", "metadata": {"sensitivity": "secret"}}
    found = read(write(tmp_path / "a.json", json.dumps([memory, limited])))
    (record,) = found.records
    assert (record.proposal.tags, record.proposal.source) == (("user:u7",), "mem0 m1")
    assert len(record.notices) == len(own)
    assert "sensitivity" in found.failures[0].cause


def test_mcp_memory_as_its_file_and_as_read_graph_returns_it(tmp_path):
    entity = {"name": "Kiln", "entityType": "project", "observations": ["Is gas fired", "Is old"]}
    relation = {"from": "Kiln", "to": "Flue", "relationType": "depends_on"}
    for path in (
        write_lines(
            tmp_path / "memory.json", entity | {"type": "entity"}, relation | {"type": "relation"}
        ),
        write(tmp_path / "graph.json", json.dumps({"entities": [entity], "relations": [relation]})),
    ):
        assert read(path).bodies == ["Kiln: Is gas fired", "Kiln: Is old", "Kiln depends on Flue"]
