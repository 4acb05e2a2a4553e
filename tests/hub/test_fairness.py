"""What the hub itself bounds, so that it holds for callers who come straight to it."""

import uuid
from contextlib import ExitStack

import pytest

from tests.support.hub import NAMESPACE, refused

READS = {
    "memory_search": {"query": "deploy"},
    "memory_context": {"query": "deploy"},
    "memory_wake": {},
    "memory_corrections": {},
    "memory_task_list": {},
    "memory_related": {"name": "deploy"},
    "memory_read": {"id": uuid.uuid4()},
}


def begin_reads(hub, stack, token, count):
    for _ in range(count):
        connection = stack.enter_context(hub.database.connect("anon"))
        stack.enter_context(connection.transaction())
        hub.call("memory_search", token, connection=connection, query="x", namespace=NAMESPACE)


def test_a_caller_with_all_its_reads_under_way_is_refused_alone(hub):
    busy, other = hub.add_agent("busy"), hub.add_agent("other")
    with ExitStack() as stack:
        begin_reads(hub, stack, busy, 4)
        for rpc, arguments in READS.items():
            with refused(429, "4 reads at once"):
                hub.call(rpc, busy, **arguments)
        begin_reads(hub, stack, other, 4)
        hub.propose(busy)
    assert [hub.call("memory_search", busy, query="x") for _ in range(20)] == [[]] * 20


def test_the_operator_sets_the_limits(loop):
    roomy, plain = loop.agent("roomy"), loop.agent("plain")
    settings = "[limits]\nreads_at_once = 1\ntokenless_reads_at_once = 2\nagents = {roomy = 6}\n"
    loop.host.home.config.write_text(settings)
    loop.host.sync()
    for token, places in ((plain, 1), (None, 2), (roomy, 6)):
        with ExitStack() as stack:
            begin_reads(loop.hub, stack, token, places)
            with refused(429):
                loop.call("memory_search", token, query="x", namespace=NAMESPACE)


def test_tokenless_reads_are_counted_and_leave_a_bounded_log(hub):
    hub.publish(scope="public")
    hub.connection("anon").execute("select setseed(0.5)")
    for query in ["", "deploy"] * 300:
        hub.call("memory_search", None, query=query, namespace=NAMESPACE)
    assert hub.owner("select count(*) from memsteward.reads")[0][0] < 200
    hub.mirror_reads()
    assert hub.owner("select count(*) from memsteward.reads") == [(0,)]
    assert hub.owner("select sum(calls), sum(empty) from memsteward.search_counts") == [(600, 300)]
    assert hub.owner("select times from memsteward.served") == [(300,)]


def test_small_proposals_pass_a_queue_of_large_ones(hub):
    heavy, light = hub.add_agent("heavy"), hub.add_agent("light")
    lease = uuid.uuid4()
    for _ in range(5):
        hub.propose(heavy, "x" * 200_000)
    assert [row["agent"] for row in hub.claim(lease=lease, bytes=64_000)] == ["heavy"]
    for number in range(30):
        hub.propose(light, f"Note {number}.")
    assert [row["agent"] for row in hub.claim(lease=lease, bytes=64_000)] == ["light"] * 30
    assert [row["agent"] for row in hub.claim(lease=lease, bytes=64_000)] == ["heavy"]


@pytest.mark.parametrize("role", ["anon", "authenticated"])
def test_every_host_function_refuses_an_api_role_that_was_granted_it(hub, role):
    hub.owner(f"grant execute on all functions in schema public, memsteward to {role}")
    names = hub.owner("select proname from pg_proc where proname like 'memsteward\\_host\\_%'")
    request = {"fence": {"host_id": hub.host_id}, "host_id": "thief", "take_over": True, "limit": 1}
    assert len(names) > 15
    for (name,) in names:
        with refused("42501", "Only the host"):
            hub.call(name, None, role=role, request=request)


def test_the_planner_keeps_no_sample_of_any_text(loop):
    token = loop.agent("builder")
    for number in range(3):
        loop.remember(token, f"Zebrafinch {number} depends on Redis.", tags=["zebrafinch"])
        loop.submit(token, "The zebrafinch locker is blue.", source="zebrafinch.md")
        loop.call("memory_handoff", token, working_on="Feed the zebrafinch.")
    loop.hub.owner("analyze")
    sampled = "select tablename, attname from pg_stats s where s::text ilike %s"
    assert loop.hub.owner(sampled, ["%builder%"])
    assert loop.hub.owner(sampled, ["%zebrafinch%"]) == []
