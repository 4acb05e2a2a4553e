"""What the host calls: the fence, claiming, and pushes that may arrive twice or out of order."""

import uuid

from hypothesis import given, settings
from hypothesis import strategies as st

from memsteward_syncd.hub.schema import SCHEMA_VERSION
from tests.support.hub import refused

FENCED = ["apply", "claim", "claim_reads", "prune", "set_model"]
REQUEST = {"lease": uuid.uuid4(), "before": "2999-01-01", "model": "m", "dimensions": 3}


def held(hub, memory):
    rows = hub.owner("select body from memsteward.memories where id = %s", [memory["id"]])
    return rows[0][0] if rows else None


def test_hello_tells_the_hubs_state(hub):
    token = hub.add_agent("ana")
    hub.propose(token)
    memory = hub.publish()
    hub.audit("memory.created")
    assert hub.host("set_model", model="tiny", dimensions=3) == {"changed": True}
    assert hub.host("set_model", model="tiny", dimensions=3) == {"changed": False}
    expected = {
        "schema_version": SCHEMA_VERSION,
        "host_id": hub.host_id,
        "audit_seq": 1,
        "audit_hash": hub.audit_hash,
        "version": memory["version"],
        "embedding_model": "tiny",
        "embedding_dimensions": 3,
        "inbox": 1,
    }
    assert hub.host("hello").items() >= expected.items()


def test_whoami_tells_what_the_token_stands_for(hub):
    token = hub.add_agent("ana", "acme/web", "acme/api", clearance="high", per_minute=7)
    hub.host("set_model", model="tiny", dimensions=3)
    assert hub.call("memory_whoami", token) == {
        "agent": "ana",
        "grants": ["acme/web", "acme/api"],
        "namespace": "acme/web",
        "clearance": "high",
        "per_minute": 7,
        "embedding_model": "tiny",
        "embedding_dimensions": 3,
    }
    nobody = hub.call("memory_whoami")
    assert (nobody["agent"], nobody["grants"], nobody["clearance"]) == (None, [], "low")


def test_a_second_host_and_a_stale_copy_are_fenced_out(hub):
    hub.audit("agent.added")
    stale = {"host_id": hub.host_id, "audit_hash": hub.audit_hash}
    hub.audit("agent.revoked")
    stranger = {"host_id": "other", "audit_hash": hub.audit_hash}
    for name in FENCED:
        for fence in (stale, stranger, {"host_id": hub.host_id}, None):
            with refused(412):
                hub.host(name, fence=fence, **REQUEST)
    with refused(412, "another host"):
        hub.host("attach", host_id="other")
    assert hub.host("attach", host_id="other", take_over=True)["host_id"] == "other"
    hub.host("apply", fence=stranger)
    with refused(412):
        hub.apply()


def test_a_free_hub_takes_no_push(hub):
    hub.owner("update memsteward.hub set host_id = null")
    with refused(412, "No host"):
        hub.host("apply", fence={"host_id": None, "audit_hash": None})


def test_audit_events_must_continue_the_chain_or_nothing_is_applied(hub):
    first = hub.event("agent.added")
    second = hub.event("agent.revoked", after=first)
    with refused(412, "event 2"):
        hub.apply(audit=[second], memories=[hub.memory()])
    hub.apply(audit=[first])
    hub.apply(audit=[second, first])
    with refused(412, "event 2"):
        hub.apply(audit=[hub.event("agent.granted", after=first)])
    assert hub.owner("select hash from memsteward.audit order by seq") == [
        (first["hash"],),
        (second["hash"],),
    ]
    assert hub.owner("select count(*) from memsteward.memories") == [(0,)]


def test_claims_take_turns_among_agents_and_keep_each_ones_order(hub):
    tokens = {name: hub.add_agent(name) for name in "abc"}
    for body in ["a0", "a1", "a2", "a3", "b0", "b1", "c0"]:
        hub.propose(tokens[body[0]], body)
    lease = uuid.uuid4()
    pages = [[row["payload"]["body"] for row in hub.claim(4, lease=lease)] for _ in range(3)]
    assert pages == [["a0", "b0", "c0", "a1"], ["a2", "b1", "a3"], []]


def test_a_row_is_offered_to_each_new_lease_until_it_is_acknowledged(hub):
    token = hub.add_agent("ana")
    first = hub.propose(token)
    start = hub.host("hello")["now"]
    second = hub.propose(token)
    assert [row["id"] for row in hub.claim(before=start)] == [first["id"]]
    assert len(hub.claim()) == 2
    hub.decide(first, "pending")
    assert [row["id"] for row in hub.claim()] == [second["id"]]
    assert hub.owner("select count(payload) from memsteward.inbox") == [(1,)]


def test_an_early_proposal_that_commits_last_is_still_claimed(hub):
    slow, quick = hub.add_agent("slow"), hub.add_agent("quick")
    lease = uuid.uuid4()
    with hub.database.connect("anon") as connection, connection.transaction():
        hub.propose(slow, connection=connection)
        hub.propose(quick)
        [row] = hub.claim(lease=lease)
        hub.decide(row, "pending")
    assert [row["agent"] for row in hub.claim(lease=lease)] == ["slow"]


def test_a_claim_stops_near_four_megabytes(hub):
    token = hub.add_agent("ana")
    for _ in range(8):
        hub.propose(token, "😀" * 200_000)
    lease = uuid.uuid4()
    assert [len(hub.claim(lease=lease)) for _ in range(2)] == [4, 4]


def test_an_older_agent_or_namespace_does_not_undo_a_newer_one(hub):
    older = hub.version()
    token = hub.add_agent("ana", revoked=True)
    hub.open_namespace(is_open=False)
    hub.add_agent("ana", token=token, version=older)
    hub.apply(namespaces=[{"name": "acme/web", "open": True, "version": older}])
    with refused(401):
        hub.propose(token)
    with refused(403):
        hub.propose(None, namespace="acme/web")


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["put", "put", "withdraw", "forget"]), min_size=1), st.data())
def test_pushes_converge_in_any_order_batching_and_repetition(shared_hub, history, data):
    hub, memory = shared_hub, shared_hub.memory()
    pushes = [
        {**memory, "version": hub.version(), "revision": n, "body": f"text {n}"}
        | {"step": step, "forgotten": step == "forget"}
        for n, step in enumerate(history, 1)
    ]
    arriving = data.draw(st.permutations(pushes * 2))
    size = data.draw(st.integers(1, 4))
    for start in range(0, len(arriving), size):
        batch = arriving[start : start + size]
        hub.apply(
            memories=[push for push in batch if push["step"] == "put"],
            withdrawals=[push for push in batch if push["step"] != "put"],
        )
    survives = history[-1] == "put" and "forget" not in history
    assert held(hub, memory) == (pushes[-1]["body"] if survives else None)
    assert (memory["id"] in hub.host("tombstones")) == ("forget" in history)


def test_tombstones_come_in_pages(hub):
    ids = sorted(str(uuid.uuid4()) for _ in range(5))
    hub.apply(withdrawals=[{"id": i, "version": 1, "revision": 1, "forgotten": True} for i in ids])
    hub.withdraw(hub.publish())
    assert hub.host("tombstones", after=None, limit=3) == ids[:3]
    assert hub.host("tombstones", after=ids[2], limit=3) == ids[3:]


def test_forgetting_leaves_the_text_in_no_table(hub):
    token = hub.add_agent("ana")
    receipt = hub.propose(token, "The locker PIN is zebra")
    memory = hub.publish("The locker PIN is zebra", source="zebra.md", tags=["zebra"])
    tables = hub.owner("select tablename from pg_tables where schemaname = 'memsteward'")

    def holders():
        holds = "select from memsteward.{} t where t::text like '%zebra%'"
        return {table for (table,) in tables if hub.owner(holds.format(table))}

    assert holders() >= {"inbox", "memories"}
    hub.decide(receipt, "approved", memory_id=memory["id"])
    hub.withdraw(memory, forgotten=True)
    assert holders() == set()
