"""One sync suite for every way to reach the hub: direct, a transaction pooler, and the Data API."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy
import pytest

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.publication import EVERYTHING
from memsteward_syncd.governance import agents, erasure, intake, lifecycle
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import FencedError, HubUnreachableError
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubConnection
from memsteward_syncd.store import audit, outbox
from tests.support.host import NAMESPACE, Loop
from tests.support.routes import ROUTES, route_to


class Scatter:
    """Unrelated unit vectors: these tests are about moving rows, not about meaning."""

    model, dimensions, baseline = "scatter", 64, 0.0

    def embed(self, texts):
        digests = b"".join(hashlib.sha512(text.encode()).digest() for text in texts)
        rows = numpy.frombuffer(digests, numpy.int8).reshape(-1, 64).astype(numpy.float32)
        return rows / numpy.linalg.norm(rows, axis=1, keepdims=True)


@contextmanager
def loop_over(route, database, folder, max_rows=1000):
    home = Home(folder / "home")
    with route_to(database, route, max_rows) as settings:
        settings.save(home)
        EVERYTHING.save(home)
        with Host(home, embedder=Scatter()) as host:
            opened = Loop(host, database)
            with opened.hub:
                yield opened


@pytest.fixture(params=ROUTES)
def routed(request, database, tmp_path):
    with loop_over(request.param, database, tmp_path) as opened:
        yield opened


def count(loop, rows):
    return loop.hub.owner(f"select count(*) from memsteward.{rows}")[0][0]


def decisions(loop):
    """Each candidate's id, as often as it was decided or held."""
    events = audit.find(loop.store, audit.Filter(action="candidate"))
    return sorted(event["candidate_id"] for event in events)


def assert_hub_is_level(loop):
    assert outbox.size(loop.store) == count(loop, "inbox where payload is not null") == 0
    assert loop.host.hub.call("hello", {})["audit_hash"] == audit.head(loop.store).hash


def test_a_memory_is_published_edited_and_forgotten(routed):
    token = routed.agent("writer")
    memory_id = routed.remember(token, "The staging database is called heron 鹭 😀.")
    assert routed.found(token, "heron") == [memory_id]
    assert count(routed, "vectors") == 1

    routed.do(lifecycle.edit, memory_id, {"body": "The staging database is called egret."})
    assert (routed.found(token, "heron"), routed.found(token, "egret")) == ([], [memory_id])
    routed.host.sync()
    assert count(routed, "reads where not mirrored") == 0

    routed.do(erasure.erase, memory_id)
    assert count(routed, "memories") == count(routed, "vectors") == 0
    routed.do(agents.revoke, "writer")
    assert count(routed, "agents where revoked") == 1
    assert_hub_is_level(routed)


@pytest.mark.parametrize("lost", ["claim", "apply"])
def test_an_answer_lost_after_its_commit_repeats_nothing(routed, monkeypatch, lost):
    token = routed.agent("writer")
    receipt = routed.submit(token, "Invoices are sent on the first of the month.")
    call = routed.host.hub.call

    def commit_then_cut(name, request):
        answer = call(name, request)
        if name == lost:
            raise HubUnreachableError("cut")
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(routed.host.hub, "call", commit_then_cut)
        with pytest.raises(HubUnreachableError):
            routed.host.sync()
    routed.host.sync()
    assert decisions(routed) == routed.found(token, "invoices") == [receipt]
    assert_hub_is_level(routed)


def test_a_second_host_is_fenced_out(routed, tmp_path):
    token = routed.agent("writer")
    routed.submit(token, "Invoices are sent on the first of the month.")
    home = Home(tmp_path / "second")
    hub = HubConnection(home, routed.host.hub.settings)
    with Host(home, hub=hub, embedder=Scatter()) as second, pytest.raises(FencedError):
        second.sync()
    assert routed.host.sync().pulled == 1


def test_two_pullers_and_a_late_commit_apply_each_of_forty_proposals_once(routed, database):
    tokens = [routed.agent("first"), routed.agent("second")]

    def pull(_):
        with Host(routed.host.home, embedder=Scatter()) as host:
            return host.sync().pulled

    with database.connect("anon") as slow, ThreadPoolExecutor(2) as pullers:
        with slow.transaction():
            late = routed.hub.propose(tokens[0], "The first to start.", connection=slow)["id"]
            others = [routed.submit(tokens[1], f"Service {n} has an owner.") for n in range(39)]
            list(pullers.map(pull, range(2)))
        assert decisions(routed) == sorted(others)
        list(pullers.map(pull, range(2)))
    assert decisions(routed) == sorted([late, *others])
    assert_hub_is_level(routed)


@pytest.mark.parametrize("max_rows", [pytest.param(1000, marks=pytest.mark.slow), 100])
def test_1201_rows_survive_the_apis_row_cap(database, tmp_path, max_rows):
    with loop_over("api", database, tmp_path, max_rows) as loop:
        token = loop.agent("writer")
        proposals = [
            Proposal(body=f"Host {name} serves images.", source="inventory.csv")
            for name in (hashlib.sha1(bytes(number)).hexdigest()[:8] for number in range(1201))
        ]
        submissions = [
            Submission(namespace=NAMESPACE, proposal=proposal, via="import", approve=True)
            for proposal in proposals
        ]
        ids = [candidate.id for candidate in intake.submit(loop.steward, submissions)]
        loop.host.sync()
        assert count(loop, "memories") == count(loop, "vectors") == 1201

        loop.hub.sql(
            "select memory_read(id), memory_feedback(id, 'helpful') from unnest(%s::uuid[]) id",
            [ids],
            token,
        )
        moved = loop.host.sync()
        assert (moved.pulled, moved.reads, count(loop, "memories")) == (1201, 1201, 1201)

        withdrawals = [{"id": id, "version": 1, "revision": 2, "forgotten": True} for id in ids]
        with loop.host.step().turn() as link:
            link.apply(withdrawals=withdrawals)
        assert loop.host.hub.call("tombstones", {"limit": 2000}) == sorted(ids)
        assert_hub_is_level(loop)
