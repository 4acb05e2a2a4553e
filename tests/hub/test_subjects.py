"""What an agent that serves users, and a signed-in user, can do with one person's memory."""

import uuid

import pytest

from tests.support.hub import ISSUER, NAMESPACE, refused, signed_in

ALICE, BOB = signed_in("alice"), signed_in("bob")
CHAT = [{"role": "user", "content": "I moved to Lisbon."}]


@pytest.fixture
def backend(hub):
    hub.open_namespace(is_open=False, issuer=ISSUER)
    return hub.add_agent("backend", for_users=True)


def texts(hits):
    return [hit["summary"] for hit in hits]


def test_the_host_is_told_the_subject_and_who_wrote(hub, backend):
    hub.propose(backend, subject="alice", scope="public")
    hub.propose(BOB, scope="private")
    hub.call("memory_observe", BOB, messages=[{**CHAT[0], "name": "dropped"}])

    rows = [(it["type"], it["agent"], it["payload"]) for it in hub.claim()]

    assert [(kind, agent, it["subject"], it.get("scope")) for kind, agent, it in rows] == [
        ("proposal", "backend", "alice", "project"),
        ("proposal", None, "bob", "project"),
        ("observation", None, "bob", None),
    ]
    assert rows[2][2] == {"messages": CHAT, "source": "conversation", "subject": "bob"}


NAMING = {
    "memory_propose": {"body": "b", "source": "s"},
    "memory_observe": {"messages": CHAT},
    "memory_search": {"query": "q"},
    "memory_context": {"query": "q"},
    **{f"memory_{name}": {} for name in ("wake", "corrections", "list", "forget")},
}


def test_a_subject_is_refused_without_the_right_or_when_malformed(hub, backend):
    plain = hub.add_agent("plain")
    for rpc, arguments in NAMING.items():
        arguments = arguments | ({} if rpc == "memory_corrections" else {"namespace": NAMESPACE})
        for who, subject, status, cause in [
            (plain, "alice", 403, "serves users"),
            (BOB, "alice", 403, "not your own"),
            (backend, " \u3000", 400, "subject must not be empty"),
            (backend, "a\nb", 400, "control characters"),
            (backend, "a" * 201, 413, "subject has 201 characters"),
            (signed_in(" "), "alice", 401, "sub must not be empty"),
        ]:
            with refused(status, cause):
                hub.call(rpc, who, subject=subject, **arguments)
    assert hub.claim() == []


@pytest.mark.parametrize(
    ("messages", "status", "cause"),
    [
        ("I moved.", 400, "must be a list"),
        ([], 400, "must be a list"),
        (["I moved."], 400, r"messages\[0\].role"),
        ([*CHAT, {"role": "bot", "content": "x"}], 400, r"messages\[1\].role"),
        ([{"role": "user", "content": [{"text": "x"}]}], 400, "content must be text"),
        ([{"role": "user", "content": " "}], 400, "must not be empty"),
        (CHAT * 201, 413, "201 items"),
        ([{"role": "user", "content": "x" * 100_001}] * 2, 413, "200002 characters"),
    ],
)
def test_malformed_messages_are_refused(shared_hub, messages, status, cause):
    token = shared_hub.add_agent("backend", for_users=True)
    with refused(status, cause):
        shared_hub.call("memory_observe", token, messages=messages, subject="alice")
    assert shared_hub.claim() == []


def test_an_observation_is_wiped_and_its_receipt_follows_its_candidates(hub, backend):
    receipt = hub.call("memory_observe", ALICE, messages=CHAT)
    assert receipt["candidates"] == []
    memory = hub.publish("The user lives in Lisbon.", subject="alice")
    origin = {"namespace": NAMESPACE, "subject": "alice", "submitted_at": memory["created_at"]}
    drawn = {"id": str(uuid.uuid4()), "type": "proposal", "observation": receipt["id"], **origin}
    hub.apply(receipts=[drawn | {"version": hub.version(), "status": "pending", "findings": []}])
    hub.decide(receipt, "approved")
    hub.decide(drawn, "approved", memory_id=memory["id"])

    (candidate,) = hub.call("memory_receipt", ALICE, id=receipt["id"])["candidates"]

    assert (candidate["status"], candidate["memory_id"]) == ("approved", memory["id"])
    assert "moved" not in str(hub.owner("select i::text from memsteward.inbox i"))
    with refused(404):
        hub.call("memory_receipt", BOB, id=drawn["id"])


def test_each_subject_has_its_own_rate_bound_and_idempotency_keys(hub):
    backend = hub.add_agent("backend", for_users=True, per_minute=3)
    first = [hub.propose(backend, subject="alice", idempotency_key=key) for key in "abc"]
    with refused(429, "3 writes a minute"):
        hub.propose(backend, subject="alice")
    assert hub.propose(backend, subject="alice", idempotency_key="a") == first[0]
    assert hub.propose(backend, subject="bob", idempotency_key="a") != first[0]
    hub.propose(backend)

    wide = hub.add_agent("wide", for_users=True)
    for _ in range(9):
        hub.propose(wide, "x" * 200_000, subject="cam")
    with refused(429, "inbox is full"):
        hub.propose(wide, "x" * 200_000, subject="cam")
    hub.propose(wide, subject="bob")
    assert hub.call("memory_forget", wide, subject="cam") == {"forgotten": 0}
    hub.propose(wide, "x" * 200_000, subject="cam")


def test_list_gives_current_memories_newest_first(hub, backend):
    def publish(text, day, **fields):
        hub.publish(text, created_at=f"2025-01-0{day}T00:00:00Z", **fields)

    publish("general", 2)
    publish("old", 1, subject="alice", tags=["home"])
    publish("new", 3, subject="alice", kind="preference")
    publish("past", 4, subject="alice", status="superseded")
    publish("future", 5, subject="alice", valid_from="2999-01-01T00:00:00Z")

    def listed(who, **arguments):
        return texts(hub.call("memory_list", who, **arguments))

    assert listed(backend) == ["general"]
    assert listed(backend, subject="alice") == listed(ALICE, subject="alice") == ["new", "old"]
    assert listed(ALICE) == ["new", "general", "old"]
    assert listed(ALICE, max_results=1, skip=1) == ["general"]
    assert listed(ALICE, tags=["home"]) == listed(ALICE, until="2025-01-02T00:00:00Z") == ["old"]
    assert (
        listed(ALICE, kind="preference") == listed(ALICE, since="2025-01-03T00:00:00Z") == ["new"]
    )
    assert listed(backend, subject="nobody") == []


def test_forgetting_one_memory_needs_no_host_and_outlasts_a_late_push(hub, backend):
    gone, _ = (hub.publish(f"Has a {pet}.", subject="alice") for pet in ("beagle", "cat"))
    general = hub.publish("Dogs are welcome.")
    hub.call("memory_search", ALICE, query="beagle")
    with refused(404):
        hub.call("memory_forget", BOB, id=gone["id"])
    with refused(404):
        hub.call("memory_forget", backend, id=gone["id"], subject="bob")
    with refused(403, "general memory"):
        hub.call("memory_forget", ALICE, id=general["id"])
    with refused(400, "Give id"):
        hub.call("memory_forget", ALICE)

    assert hub.call("memory_forget", ALICE, id=gone["id"]) == {"forgotten": 1}

    hub.revise(gone)
    assert texts(hub.call("memory_list", backend, subject="alice")) == ["Has a cat."]
    assert [it["change"] for it in hub.call("memory_corrections", ALICE)] == ["forgotten"]
    assert [it["payload"] for it in hub.claim()] == [{"subject": "alice", "memory_id": gone["id"]}]


def test_forgetting_a_person_takes_all_that_waits_and_lets_them_start_again(hub, backend):
    hub.publish("Has a beagle.", subject="alice")
    hub.publish("Has a hidden beagle.", subject="alice", sensitivity="restricted")
    hub.publish("Has a cat.", subject="bob")
    held, waiting = (hub.propose(ALICE, "Walks the beagle.") for _ in range(2))
    hub.decide(held, "pending")
    hub.call(
        "memory_observe", backend, subject="alice", messages=[{**CHAT[0], "content": "beagle"}]
    )

    assert hub.call("memory_forget", backend, subject="alice") == {"forgotten": 1}

    hub.publish("The beagle was on its way.", subject="alice")
    hub.decide(held, "approved")
    for (table,) in hub.owner("select tablename from pg_tables where schemaname = 'memsteward'"):
        assert "beagl" not in str(hub.owner(f"select t::text from memsteward.{table} t")), table
    for receipt in (held, waiting):
        assert hub.call("memory_receipt", ALICE, id=receipt["id"])["status"] == "rejected"
    (request,) = hub.claim()
    assert (request["type"], request["payload"]) == ("forget", {"subject": "alice"})
    hub.decide(request, "approved")
    assert hub.host("hello")["inbox"] == 0
    assert hub.host("inspect")["indexes_are_sound"]
    hub.publish("Has a parrot.", subject="alice")
    assert texts(hub.call("memory_list", ALICE)) == ["Has a parrot."]
    assert texts(hub.call("memory_list", BOB)) == ["Has a cat."]


def test_unreviewed_proposals_are_found_until_the_host_has_them(hub, backend):
    hub.publish("Lived in Berlin.", subject="alice")
    receipt = hub.propose(ALICE, "Now lives in Lisbon.", tags=["home"])
    hub.propose(ALICE, "Has a beagle.")

    def found(who, **arguments):
        hits = hub.call("memory_search", who, query="lives in Lisbon", **arguments)
        return [(hit["summary"], hit["unreviewed"]) for hit in hits]

    old, new = ("Lived in Berlin.", False), ("Now lives in Lisbon.", True)
    assert found(ALICE) == [old]
    assert found(ALICE, include_unreviewed=True) == [new, old]
    assert found(ALICE, include_unreviewed=True, skip=1) == [old]
    assert found(ALICE, include_unreviewed=True, tags=["work"]) == []
    assert found(backend, include_unreviewed=True, subject="alice") == [old]
    hub.decide(receipt, "pending")
    assert found(ALICE, include_unreviewed=True) == [old]


def test_an_unreviewed_hit_can_be_forgotten(hub, backend):
    receipt = hub.propose(backend, "Has a beagle.", subject="alice")
    with refused(404):
        hub.call("memory_forget", BOB, id=receipt["id"])

    assert hub.call("memory_forget", backend, id=receipt["id"]) == {"forgotten": 1}
    assert hub.claim() == []


def test_a_subject_replaces_only_its_own(hub, backend):
    own, general = hub.publish(subject="alice"), hub.publish()
    hub.propose(backend, subject="alice", supersedes=own["id"])
    with refused(403, "general memory"):
        hub.propose(ALICE, supersedes=general["id"])
    for who, arguments in [(BOB, {}), (backend, {}), (backend, {"subject": "bob"})]:
        with refused(404):
            hub.propose(who, supersedes=own["id"], **arguments)


def test_a_user_has_no_part_in_the_agents_work(hub, backend):
    hub.call("memory_handoff", backend, working_on="The refund of Bob.")
    hub.publish("Prefers tea.", subject="alice", kind="preference")
    hub.owner("update memsteward.work_items set shared_at = now()")

    for who, arguments in [(ALICE, {}), (backend, {"subject": "alice"})]:
        briefing = hub.call("memory_wake", who, **arguments)["text"]
        assert ("Prefers tea." in briefing, "refund" in briefing) == (True, False)
    assert "refund" in hub.call("memory_wake", backend)["text"]
    assert hub.sql("select from memsteward.work_items", token=ALICE) == []
    with refused(403):
        hub.call("memory_task_list", ALICE, namespace=NAMESPACE)


def test_one_persons_reads_pass_over_nobody_elses_rows(hub, backend):
    fields = {"kind": "preference", "layer": "L1", "thread": "chat", "thread_index": 1}
    hub.apply(memories=[hub.memory("Likes tea.", subject=str(n), **fields) for n in range(600)])
    counted = (
        "select sum(seq_tup_read + idx_tup_fetch) from pg_stat_xact_user_tables"
        " where schemaname = 'memsteward'"
    )
    hub.owner("analyze")
    connection = hub.connection("anon")
    for rpc in ("memory_search", "memory_context", "memory_list", "memory_wake"):
        with connection.transaction():
            (before,) = connection.execute(counted).fetchone()
            arguments = {"query": "tea"} if "query" in NAMING[rpc] else {}
            assert "Likes tea." in str(hub.call(rpc, backend, subject="7", **arguments))
            assert connection.execute(counted).fetchone()[0] - before < 300, rpc
