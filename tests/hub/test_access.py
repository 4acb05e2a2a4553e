"""Who sees a memory: every way of reading, against an independent statement of the access table."""

import itertools
import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import psycopg
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.hub import refused

LEVELS = ["low", "medium", "high", "restricted"]
SCOPES = ["private", "project", "shared", "public"]
# The last tenant's name begins with the first's, and its project's name is the same.
NAMESPACES = ["acme/web", "acme/api", "acme2/web"]
NAMES = ["ana", "ben"]
PAST, FUTURE = ((datetime.now(UTC) + timedelta(days=days)).isoformat() for days in (-1, 1))
VECTOR = {"embedding": [1, 0, 0], "embedding_model": "tiny"}


@dataclass(frozen=True)
class Reader:
    name: str | None = None
    grants: tuple = ()
    clearance: str = "low"
    token: str | None = None


def tenant(namespace):
    return namespace.partition("/")[0]


def may_read(reader, memory):
    """docs/access.md, in Python."""
    granted = memory["namespace"] in reader.grants
    named = reader.name is not None and reader.name in [memory["owner"], *memory["allowed_agents"]]
    in_scope = {
        "private": granted and named,
        "project": granted,
        "shared": tenant(memory["namespace"]) in map(tenant, reader.grants),
        "public": True,
    }[memory["scope"]]
    return (
        in_scope
        and LEVELS.index(memory["sensitivity"]) <= LEVELS.index(reader.clearance)
        and (memory["sensitivity"] != "restricted" or named)
        and memory["expires_at"] != PAST
    )


def may_find(reader, memory, namespace, include_shared):
    shared = memory["scope"] in ("shared", "public") and (
        tenant(memory["namespace"]) == tenant(namespace)
    )
    return may_read(reader, memory) and (
        memory["namespace"] == namespace or (include_shared and shared)
    )


def enrol(hub, name, grants, clearance):
    token = hub.add_agent(name, clearance=clearance, grants=grants)
    return Reader(name, tuple(grants), clearance, token)


def publish(hub, access_fields):
    """Memories that all match one query and one vector. Each text holds its own id's digits."""
    memories = []
    for place, fields in enumerate(access_fields):
        id = uuid.uuid4()
        text = f"heron {id.hex}"
        memories.append(hub.memory(text, id=str(id), thread="t", thread_index=place, **fields))
    vectors = [{**memory, "model": "tiny", "embedding": [1, 0, 0]} for memory in memories]
    hub.apply(memories=memories, vectors=vectors)
    return memories


def succeeds(hub, rpc, reader, role, **arguments):
    try:
        hub.call(rpc, reader.token, role=role, **arguments)
    except psycopg.Error as error:
        assert error.sqlstate == "PT404"
        return False
    return True


def assert_reads_by_id_agree(hub, reader, memories, role):
    expected = {memory["id"] for memory in memories if may_read(reader, memory)}
    ids = [memory["id"] for memory in memories]
    under_rls = hub.sql("select id::text from memsteward.memories", token=reader.token, role=role)
    assert {id for (id,) in under_rls} == expected
    assert {id for id in ids if succeeds(hub, "memory_read", reader, role, id=id)} == expected
    if reader.token:
        rated = {
            id
            for id in ids
            if succeeds(hub, "memory_feedback", reader, role, id=id, verdict="wrong")
        }
        assert rated == expected
    hub.mirror_reads()
    log = "select memsteward.log_read('memory_read', null, %s, %s)"
    hub.sql(log, [ids, [1] * len(ids)], reader.token, role=role)
    assert {one["id"] for one in hub.mirror_reads()[0]["served"]} == expected


def assert_searches_agree(hub, reader, memories, role):
    for namespace, shared in itertools.product(NAMESPACES, (False, True)):
        expected = {m["id"] for m in memories if may_find(reader, m, namespace, shared)}
        place = {"namespace": namespace, "include_shared": shared, "max_results": 100}
        for asking in ({"query": "heron"}, {"query": "bird", **VECTOR}):
            hits = hub.call("memory_search", reader.token, role=role, **place, **asking)
            assert {hit["id"] for hit in hits} == expected
        ranked = hub.sql(
            "select r.key from unnest(memsteward.rank_memories('heron', json_populate_record("
            "null::memsteward.search_filter, %s), '{1,0,0}', 'tiny', 100)) r",
            [json.dumps(place)],
            reader.token,
            role=role,
        )
        named = "select id::text from memsteward.memories where key = any (%s)"
        assert {id for (id,) in hub.owner(named, [[key for (key,) in ranked]])} == expected
    for namespace in NAMESPACES:
        asking = {"query": "heron", "namespace": namespace, "budget": 20_000}
        packed = json.dumps(hub.call("memory_context", reader.token, role=role, **asking))
        for memory in memories:
            is_packed = memory["body"] in packed or memory["id"] in packed
            assert (
                may_find(reader, memory, namespace, False) <= is_packed <= may_read(reader, memory)
            )


ACCESS_FIELDS = st.fixed_dictionaries(
    {
        "namespace": st.sampled_from(NAMESPACES),
        "scope": st.sampled_from(SCOPES),
        "sensitivity": st.sampled_from(LEVELS),
        "owner": st.sampled_from([None, *NAMES]),
        "allowed_agents": st.lists(st.sampled_from(NAMES), unique=True),
        "expires_at": st.sampled_from([None, FUTURE, PAST]),
    }
)


@settings(max_examples=40)
@given(
    access_fields=st.lists(ACCESS_FIELDS, min_size=6, max_size=12),
    changed_to=ACCESS_FIELDS,
    grants=st.lists(st.sampled_from(NAMESPACES), unique=True),
    clearance=st.sampled_from(LEVELS),
    token_state=st.sampled_from(["valid", "valid", "valid", "missing", "revoked", "unknown"]),
    role=st.sampled_from(["anon", "authenticated"]),
)
def test_every_way_of_reading_agrees_with_the_access_table(
    shared_hub, access_fields, changed_to, grants, clearance, token_state, role
):
    hub = shared_hub
    hub.host("set_model", model="tiny", dimensions=3)
    reader = enrol(hub, "ana", grants, clearance)
    memories = publish(hub, access_fields)
    try:
        hub.revise(memories[0], **changed_to)
        if token_state in ("valid", "missing"):
            reader = reader if token_state == "valid" else Reader()
            assert_reads_by_id_agree(hub, reader, memories, role)
            assert_searches_agree(hub, reader, memories, role)
            return
        kept = {"token": reader.token, "revoked": True} if token_state == "revoked" else {}
        hub.add_agent("ana", clearance=clearance, grants=grants, **kept)
        for rpc, arguments in [
            ("memory_read", {"id": memories[0]["id"]}),
            ("memory_search", {"query": "heron", "namespace": memories[0]["namespace"]}),
            ("memory_context", {"query": "heron", "namespace": memories[0]["namespace"]}),
        ]:
            with refused(401):
                hub.call(rpc, reader.token, role=role, **arguments)
    finally:
        hub.apply(withdrawals=[{**memory, "version": hub.version()} for memory in memories])


def test_the_policy_and_the_definers_view_agree_with_the_table_in_every_case(hub):
    cases = {
        "namespace": NAMESPACES,
        "scope": SCOPES,
        "sensitivity": LEVELS,
        "owner": [None, *NAMES],
        "allowed_agents": [[], ["ana"], ["ben"]],
        "expires_at": [None, FUTURE, PAST],
    }
    memories = [
        hub.memory("x", **dict(zip(cases, case, strict=True)))
        for case in itertools.product(*cases.values())
    ]
    hub.apply(memories=memories)
    grant_sets = [
        grants for size in range(4) for grants in itertools.combinations(NAMESPACES, size)
    ]
    enrolled = (enrol(hub, "ana", *case) for case in itertools.product(grant_sets, LEVELS))
    for reader in itertools.chain([Reader()], enrolled):
        expected = {(memory["id"],) for memory in memories if may_read(reader, memory)}
        for role, relation in [("anon", "memories"), (None, "readable_memories")]:
            query = f"select id::text from memsteward.{relation}"
            assert set(hub.sql(query, token=reader.token, role=role)) == expected


def answers_of_all_functions(hub, token, memory_id):
    """What each function that agents may call says when asked about the memory, by word or id."""
    values = {
        "query": "'heron'",
        "id": f"'{memory_id}'",
        "memory_id": f"'{memory_id}'",
        "namespace": "'acme/web'",
        "include_shared": "true",
        "embedding": "'{1,0,0}'",
        "embedding_model": "'tiny'",
        "filter": """json_populate_record(null::{type}, '{"namespace": "acme/web"}')""",
        "depth": "2",
        "verdict": "'wrong'",
    }
    answers = {}
    for name, parameters, types in hub.owner(
        "select oid::regproc::text, proargnames[1:pronargs], proargtypes::regtype[]::text[]"
        " from pg_proc where has_function_privilege('anon', oid, 'execute')"
        " and (pronamespace = 'public'::regnamespace or prosecdef)"
        " and oid not in (select objid from pg_depend where deptype = 'e') order by 1"
    ):
        arguments = ", ".join(
            f"{values.get(parameter, 'null').replace('{type}', type)}::{type}"
            for parameter, type in zip(parameters or [], types, strict=True)
        )
        try:
            answers[name] = str(hub.sql(f"select {name}({arguments})::text", token=token))
        except psycopg.Error as error:
            answers[name] = f"{error.sqlstate} {error.diag.message_primary}"
    return answers


def test_a_hidden_memory_answers_like_one_that_does_not_exist(hub):
    """Functions come from the catalog, so a new RPC or definer function is covered too."""
    hub.host("set_model", model="tiny", dimensions=3)
    ana, ben = hub.add_agent("ana"), hub.add_agent("ben")
    absent = answers_of_all_functions(hub, ben, uuid.uuid4())
    [secret] = publish(hub, [{"scope": "private", "owner": "ana", "layer": "L0"}])

    owners = answers_of_all_functions(hub, ana, secret["id"])
    telling = {name for name, answer in owners.items() if secret["body"] in answer}
    assert telling >= {"memory_search", "memory_read", "memory_context"}

    hidden = answers_of_all_functions(hub, ben, secret["id"])
    for name, answer in hidden.items():
        assert "heron" not in answer
        assert secret["id"] not in answer
        # Waking tells when the caller last woke, so no two of its answers are the same.
        assert answer == absent[name] or "wake" in name, name


def test_a_memory_expires_while_the_host_is_off(hub):
    token = hub.add_agent("ana")
    memory = hub.publish("heron", expires_at=FUTURE)
    assert len(hub.call("memory_search", token, query="heron")) == 1
    hub.owner("update memsteward.memories set expires_at = now()")
    assert hub.call("memory_search", token, query="heron") == []
    with refused(404):
        hub.call("memory_read", token, id=memory["id"])


def test_the_policy_resolves_the_token_once_however_many_rows_there_are(hub):
    token = hub.add_agent("ana")
    hub.apply(memories=[hub.memory("x") for _ in range(50)])
    [([explained],)] = hub.sql(
        "explain (analyze, format json) select from memsteward.memories", token=token
    )
    subplans = [it for it in explained["Plan"]["Plans"] if it["Parent Relationship"] != "Outer"]
    assert {plan["Parent Relationship"] for plan in subplans} == {"InitPlan"}
    assert sum(plan["Actual Loops"] for plan in subplans) <= 2
