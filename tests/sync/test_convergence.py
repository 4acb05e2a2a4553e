"""Whatever is done, in whatever order and across whatever cuts, the hub ends up as the store."""

import zlib
from contextlib import ExitStack, suppress
from datetime import timedelta

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from memsteward_syncd.domain.publication import EVERYTHING, PublishSettings
from memsteward_syncd.governance import erasure, lifecycle, quarantine, review
from memsteward_syncd.home import Home, clock
from memsteward_syncd.home.errors import HostError, HubUnreachableError
from memsteward_syncd.host import Host
from memsteward_syncd.store import agents, audit, candidates, memories
from tests.support.host import Loop, connect_home

WORDS = ("heron", "otter", "lynx", "bison", "gecko", "tapir")
BODIES = st.builds(
    "The {} service keeps {} replicas running.".format, st.sampled_from(WORDS), st.integers(2, 4)
)
AGENTS = st.sampled_from(["first", "second"])
PICK = st.integers(0, 7)


class HashEmbedder:
    """Quick, and lets the test tell which text a vector was made from."""

    model, dimensions, baseline = "hash", 16, 0.0

    def embed(self, texts):
        rows = [np.random.default_rng(zlib.crc32(it.encode())).normal(size=16) for it in texts]
        return np.array([row / np.linalg.norm(row) for row in rows], dtype=np.float32)


class Governance(RuleBasedStateMachine):
    def __init__(self, postgres, folder):
        super().__init__()
        self.stack = ExitStack()
        database = self.stack.enter_context(postgres.migrated_database())
        home = connect_home(Home(folder), database)
        self.host = self.stack.enter_context(Host(home, embedder=HashEmbedder()))
        self.loop = Loop(self.host, database)
        self.stack.enter_context(self.loop.hub)
        self.tokens = {name: self.loop.agent(name) for name in ("first", "second")}
        self.ids, self.forgotten = [], set()
        for name, word in zip(self.tokens, WORDS, strict=False):
            self.ids.append(self.loop.remember(self.tokens[name], f"The {word} team meets weekly."))

    def teardown(self):
        with self.stack:
            self.converges()

    def pick(self, number):
        return self.ids[number % len(self.ids)]

    def attempt(self, operation, *arguments, **options):
        """A refusal must change nothing."""
        before = audit.head(self.host.store)
        try:
            operation(self.host.steward, *arguments, **options)
        except HostError:
            assert audit.head(self.host.store) == before

    @rule(agent=AGENTS, body=BODIES, sensitivity=st.sampled_from(["low", "medium"]))
    def propose(self, agent, body, sensitivity):
        self.host.flush()
        if not agents.require(self.host.store, agent).revoked_at:
            self.ids.append(
                self.loop.propose(self.tokens[agent], body, sensitivity=sensitivity)["id"]
            )

    @rule(number=PICK, old=st.none() | PICK)
    def approve(self, number, old):
        if waiting := list(candidates.waiting(self.host.store)):
            supersede = None if old is None else self.pick(old)
            self.attempt(review.approve, waiting[number % len(waiting)].id, supersede=supersede)

    @rule(number=PICK)
    def reject(self, number):
        self.attempt(review.reject, self.pick(number), "No.")

    @rule(number=PICK, body=BODIES, days=st.sampled_from([None, -1, 1]))
    def edit(self, number, body, days):
        expires_at = days and clock.now() + timedelta(days=days)
        self.attempt(lifecycle.edit, self.pick(number), {"body": body, "expires_at": expires_at})

    @rule(old=PICK, new=PICK)
    def supersede(self, old, new):
        self.attempt(lifecycle.supersede, self.pick(old), self.pick(new))

    @rule(number=PICK, name=st.sampled_from(["deprecate", "archive", "reinstate", "rollback"]))
    def change(self, number, name):
        self.attempt(getattr(lifecycle, name), self.pick(number))

    @rule(number=PICK)
    def undo(self, number):
        self.attempt(review.undo, self.pick(number))

    @rule(number=PICK)
    def forget(self, number):
        self.forgotten.add(item_id := erasure.resolve(self.host.steward, self.pick(number)))
        erasure.erase(self.host.steward, item_id)

    @rule(agent=AGENTS)
    def quarantine_or_release(self, agent):
        if agents.quarantine(self.host.store, agent):
            quarantine.release(self.host.steward, agent)
        else:
            quarantine.impose(self.host.steward, agent, None)

    @rule(chosen=st.sampled_from([EVERYTHING, PublishSettings(max_sensitivity="low")]))
    def set_what_may_leave(self, chosen):
        chosen.save(self.host.home)

    @rule(calls=st.integers(1, 4))
    def sync_cut_after_a_commit(self, calls):
        real, left = self.host.hub.call, [calls]

        def call(name, request):
            answer = real(name, request)
            left[0] -= 1
            if not left[0]:
                raise HubUnreachableError("cut")
            return answer

        self.host.hub.call = call
        with suppress(HubUnreachableError):
            self.host.sync()
        del self.host.hub.call

    @rule()
    def converges(self):
        store, hub = self.host.store, self.loop.hub
        assert self.host.sync().stuck == []
        limit = self.host.publishing().max_sensitivity
        held = list(memories.find(store, memories.Filter(period="all")))
        expected = {
            it.id: it
            for it in held
            if it.status != "archived" and (limit != "low" or it.content.sensitivity == "low")
        }
        rows = hub.owner(
            "select m.id::text, revision, status, body, valid_until, expires_at,"
            " v.embedding::real[]"
            " from memsteward.memories m left join memsteward.vectors v using (key)"
        )
        assert {row[0] for row in rows} == expected.keys()
        assert not self.forgotten & {it.id for it in held}
        for memory_id, *state, vector in rows:
            memory, content = expected[memory_id], expected[memory_id].content
            assert state[:3] == [memory.revision, memory.status, content.body]
            assert state[3:] == [content.valid_until, content.expires_at]
            assert np.dot(vector, HashEmbedder().embed([content.body])[0]) > 0.99
        self.search_agrees(expected.values())
        for receipt_id, status in hub.owner("select id::text, status from memsteward.inbox"):
            assert candidates.require(store, receipt_id).status == status
        self.audit_agrees(held)

    def search_agrees(self, published):
        active = [it for it in agents.every(self.host.store) if not it.revoked_at]
        for word in WORDS if active else ():
            current = {
                it.id for it in published if it.period() == "current" and word in it.content.body
            }
            assert (
                set(self.loop.found(self.tokens[active[0].name], word, max_results=100)) == current
            )

    def audit_agrees(self, held):
        events = audit.after(self.host.store, 0, -1)
        assert audit.first_fault(self.host.store) is None
        in_hub = self.loop.hub.owner("select seq, hash from memsteward.audit order by seq")
        assert [tuple(row) for row in in_hub] == [(it["seq"], it["hash"]) for it in events]
        for memory in held:
            told = {it["revision"] for it in events if it["memory_id"] == memory.id} - {None}
            assert told == set(range(1, memory.revision + 1))


def test_the_hub_converges_to_the_store(postgres, tmp_path_factory):
    run_state_machine_as_test(
        lambda: Governance(postgres, tmp_path_factory.mktemp("home")),
        settings=settings(max_examples=25, stateful_step_count=30, deadline=None),
    )
