import shutil
import sqlite3

import pytest
from filelock import FileLock

from memsteward_syncd import gates
from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.governance import lifecycle
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import EmbeddingError, FencedError, HostError, HubUnreachableError
from memsteward_syncd.host import Host
from memsteward_syncd.operations.recovery import drift
from memsteward_syncd.operations.status import status
from memsteward_syncd.store import audit, outbox
from memsteward_syncd.sync import vectors
from tests.support.host import connect_home

FACTS = (
    "Nightly builds run on ARM runners.",
    "The docs site is built with MkDocs.",
    "Thumbnails are cached for an hour at the edge.",
)


class Wire:
    """Records a host's calls, and can cut the connection before or after one commits."""

    def __init__(self, host, monkeypatch, cut_at=None, after_commit=False):
        self.calls = []
        real = host.hub.call

        def call(name, request):
            self.calls.append((name, request))
            cut = len(self.calls) == cut_at
            answer = real(name, request) if after_commit or not cut else None
            if cut:
                raise HubUnreachableError("cut")
            return answer

        monkeypatch.setattr(host.hub, "call", call)

    def rows(self, part):
        return [row for _, request in self.calls for row in request.get(part, ())]


@pytest.fixture
def token(loop):
    return loop.agent("builder")


def statuses(loop, token, ids):
    return [loop.call("memory_receipt", token, id=it)["status"] for it in ids]


@pytest.mark.parametrize("after_commit", [False, True])
@pytest.mark.parametrize("cut_at", [1, 2, 3, 4])
def test_a_cut_at_any_call_loses_and_repeats_nothing(
    loop, token, monkeypatch, cut_at, after_commit
):
    ids = [loop.submit(token, body) for body in FACTS]
    Wire(loop.host, monkeypatch, cut_at, after_commit)
    with pytest.raises(HubUnreachableError):
        loop.host.sync()
    loop.host.sync()
    assert statuses(loop, token, ids) == ["approved"] * 3
    decided = audit.find(loop.store, audit.Filter(action="candidate"))
    assert sorted(event["candidate_id"] for event in decided) == sorted(ids)
    assert loop.hub.owner("select id from memsteward.inbox where payload is not null") == []


def test_an_idle_sync_is_one_call_and_one_change_sends_one_row(loop, token, monkeypatch):
    first, *_ = (loop.remember(token, body) for body in FACTS)
    wire = Wire(loop.host, monkeypatch)
    loop.host.sync()
    assert [name for name, _ in wire.calls] == ["hello"]
    loop.do(lifecycle.edit, first, {"tags": ["ci"]})
    assert [row["id"] for row in wire.rows("memories")] == [first]


def test_a_row_that_the_hub_refuses_is_set_aside_while_the_rest_flows(loop, token, cli):
    loop.hub.owner("alter table memsteward.memories add constraint picky check (body !~ 'MkDocs')")
    ids = [loop.submit(token, body) for body in FACTS]
    assert ids[1] in cli("sync", exits=1)["error"]
    assert loop.found(token, "builds thumbnails MkDocs") != []
    assert loop.call("memory_receipt", token, id=ids[1])["published"] is False
    assert not cli("status")["healthy"]

    loop.hub.owner("alter table memsteward.memories drop constraint picky")
    cli("sync")
    assert len(loop.hub.owner("select key from memsteward.vectors")) == 3
    assert cli("status")["healthy"]


def test_a_row_that_breaks_a_gate_stays_in_the_inbox_while_the_rest_flows(loop, token, monkeypatch):
    ids = [loop.submit(token, body) for body in FACTS]
    with monkeypatch.context() as patch:
        patch.setattr(gates, "inspect", lambda it: [][0] if "MkDocs" in it.body else [])
        assert [it.id for it in loop.host.sync().stuck] == [ids[1]]
    assert statuses(loop, token, ids) == ["approved", "submitted", "approved"]
    assert loop.host.sync().stuck == []
    assert statuses(loop, token, ids) == ["approved"] * 3


def test_a_failing_embedder_degrades_health_and_loses_nothing(loop, token, monkeypatch):
    def fail(*_):
        raise EmbeddingError("The model is gone.")

    withdrawn = loop.remember(token, FACTS[1])
    with monkeypatch.context() as patch:
        patch.setattr(type(loop.host.embedder), "embed", fail)
        memory_id = loop.remember(token, FACTS[0])
        loop.do(lifecycle.archive, withdrawn)
        assert loop.found(token, "nightly MkDocs") == [memory_id]
        assert "The model is gone." in status(loop.host).problems[0]
        assert loop.hub.owner("select key from memsteward.vectors") == []
    loop.host.sync()
    assert status(loop.host).healthy
    assert len(loop.hub.owner("select key from memsteward.vectors")) == 1


def test_a_second_host_is_refused_and_the_hub_is_untouched(loop, token, database, tmp_path):
    memory_id = loop.remember(token, FACTS[0])
    with Host(connect_home(Home(tmp_path / "second"), database)) as second:
        with pytest.raises(FencedError, match=r"another host.*take-over"):
            second.sync()
        assert not status(second).healthy
    assert loop.found(token, "nightly") == [memory_id]


def test_a_stale_copy_is_refused(loop, token, tmp_path):
    memory_id = loop.remember(token, FACTS[0])
    copy = Home(tmp_path / "copy").create()
    loop.store.connection.backup(sqlite3.connect(copy.store))
    for file in (loop.host.home.credentials, loop.host.home.config):
        shutil.copy(file, copy.root)
    loop.do(lifecycle.archive, memory_id)
    with Host(copy) as stale, pytest.raises(FencedError, match="stale copy"):
        lifecycle.edit(stale.steward, memory_id, {"tags": ["back"]})
        stale.sync()
    assert loop.found(token, "nightly") == []


def test_an_emptied_hub_is_refilled(loop, token):
    ids = [loop.remember(token, body) for body in FACTS]
    loop.hub.owner("drop schema memsteward cascade")
    loop.host.hub.close()
    loop.host.sync()
    assert [loop.found(token, body)[0] for body in FACTS] == ids
    assert len(loop.hub.owner("select key from memsteward.vectors")) == 3


def test_a_change_made_while_the_hub_is_away_stays_queued(loop, token, cli, monkeypatch):
    memory_id = loop.remember(token, FACTS[0])
    with monkeypatch.context() as patch:
        patch.setenv(
            "MEMSTEWARD_DATABASE_URL", "postgresql://postgres:hunter2@127.0.0.1:1/postgres"
        )
        error = cli("archive", memory_id, exits=1)["error"]
        assert "stays queued" in error
        assert "hunter2" not in error
        assert not cli("status")["healthy"]
    assert loop.found(token, "nightly") == [memory_id]
    cli("sync")
    assert loop.found(token, "nightly") == []


def test_tightening_withdraws_a_row_whose_push_lost_its_answer(loop, token, monkeypatch):
    memory_id = loop.remember(token, FACTS[0])
    lifecycle.edit(loop.steward, memory_id, {"sensitivity": "medium"})
    Wire(loop.host, monkeypatch, cut_at=2, after_commit=True)
    with pytest.raises(HubUnreachableError):
        loop.host.flush()
    PublishSettings(max_sensitivity="low").save(loop.host.home)
    loop.host.sync()
    assert loop.found(token, "nightly") == []


def test_a_command_whose_change_the_hub_refuses_fails(loop, token, cli):
    refused_id, other = (loop.remember(token, body) for body in FACTS[:2])
    loop.hub.owner("alter table memsteward.memories add constraint picky check (body !~ 'x86')")
    error = cli("edit", refused_id, "--body", "Nightly builds run on x86.", exits=1)["error"]
    assert "stays queued" in error
    assert cli("archive", other)["status"] == "archived"


def test_a_broken_policy_holds_the_inbox_but_not_the_outbox(loop, token):
    memory_id = loop.remember(token, FACTS[0])
    receipt_id = loop.submit(token, FACTS[1])
    lifecycle.archive(loop.steward, memory_id)
    loop.host.home.policy.write_text("[default")
    with pytest.raises(HostError, match="policy"):
        loop.host.sync()
    assert statuses(loop, token, [receipt_id]) == ["submitted"]
    assert loop.found(token, "nightly") == []
    assert (status(loop.host).healthy, status(loop.host).inbox) == (False, 1)


def test_a_long_text_is_embedded_in_slices_and_keeps_nobody_waiting(loop, monkeypatch):
    token, embedder = loop.agent("builder"), loop.host.embedder
    embed, sizes = type(embedder).embed, []

    def without_the_lock(self, texts):
        with FileLock(loop.host.home.lock("sync"), timeout=0):
            sizes.append(len(texts))
        return embed(self, texts)

    monkeypatch.setattr(type(embedder), "embed", without_the_lock)
    monkeypatch.setattr(vectors, "_TEXTS_PER_SLICE", 2)
    monkeypatch.setattr(vectors, "_SECONDS_PER_POLL", 0)
    parts = (f"## Kiln {n}\n\n" + f"Shelf {n} holds the glazed bowls. " * 30 for n in range(20))
    for body in ("\n\n".join(parts), FACTS[0]):
        receipt = loop.submit(token, body)
        loop.host.sync(thorough=False)
        assert loop.call("memory_receipt", token, id=receipt)["status"] == "approved"
    before = len(sizes)
    loop.host.flush()
    assert (len(sizes), outbox.has_backfill(loop.store)) == (before, True)
    loop.host.sync()
    assert max(sizes) == 2 and 20 <= sum(sizes) < 30
    assert (outbox.size(loop.store), drift.find(loop.host).counts()) == (0, {})
