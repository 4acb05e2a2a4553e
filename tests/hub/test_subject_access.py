"""Nobody learns of another subject's memory: every way of reading, against the access table."""

import json
import uuid
from dataclasses import dataclass, replace

import psycopg
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.hub import ISSUER, signed_in

# Only the first two let users in, each those of its own issuer.
ISSUERS = {"acme/web": ISSUER, "acme/api": "https://other.example", "acme/ops": None}
SUBJECTS = ["alice", "Alice", "bob"]
LEVELS = ["low", "medium", "high", "restricted"]
GRANTS = ("acme/web", "acme/ops")


@dataclass(frozen=True)
class Reader:
    """`subject` is the one that a backend names, or that a user's or an impostor's claims hold."""

    kind: str
    subject: str | None
    namespace: str
    token: str | dict | None = None

    @property
    def is_agent(self):
        return self.kind in ("backend", "agent")

    def acts_for(self, namespace):
        if self.kind == "user":
            return self.subject if ISSUERS[namespace] == ISSUER else None
        return self.subject if self.kind == "backend" and namespace == self.namespace else None

    @property
    def naming(self):
        return {"subject": self.subject} if self.kind == "backend" else {}


def may_read(reader, memory, *, by_id=False):
    """docs/access.md, in Python. By id, a backend acts for whoever owns the memory."""
    namespace, level = memory["namespace"], LEVELS.index(memory["sensitivity"])
    granted = namespace in GRANTS if reader.is_agent else bool(reader.acts_for(namespace))
    named = reader.is_agent and memory["owner"] == reader.kind
    if (memory["scope"] == "private" or level == 3) and not (named and granted):
        return False
    cleared = level <= (1 if reader.is_agent else 0)
    if memory["subject"] is None:
        wide = memory["scope"] == "public" or (memory["scope"] == "shared" and reader.is_agent)
        return cleared and (granted or wide)
    whose = memory["subject"] == reader.acts_for(namespace) or (by_id and reader.kind == "backend")
    return whose and granted and (cleared or reader.kind == "user")


def ask(hub, reader, rpc, **arguments):
    """The answer, or the SQLSTATE of a refusal."""
    try:
        return hub.call(rpc, reader.token, **arguments)
    except psycopg.Error as error:
        assert error.sqlstate in ("PT400", "PT401", "PT403", "PT404"), error
        return error.sqlstate


def publish(hub, access_fields):
    """They share a word, a vector, a thread, a source and a name. Each text holds its own id."""
    mentions = [["named", None, "Heron"], ["source", None, "chat"], ["uses", "Heron", "Pond"]]
    memories = []
    for place, fields in enumerate(access_fields):
        id = str(uuid.uuid4())
        common = {"thread": "t", "thread_index": place, "layer": "L1", "mentions": mentions}
        memories.append(hub.memory(f"heron {id}", id=id, **common, **fields))
    vectors = [{**memory, "model": "tiny", "embedding": [1, 0, 0]} for memory in memories]
    hub.apply(memories=memories, vectors=vectors)
    return memories


def told(memories, *answers):
    text = json.dumps(answers, default=str)
    return {memory["id"] for memory in memories if memory["id"] in text}


def assert_lists_agree(hub, reader, memories):
    readable = {it["id"] for it in memories if may_read(reader, it)}
    here = {it["id"] for it in memories if it["namespace"] == reader.namespace} & readable
    place = {"namespace": reader.namespace, **reader.naming}
    for rpc, arguments in [
        ("memory_search", {"query": "heron", "max_results": 100}),
        ("memory_search", {"query": "bird", "embedding": [1, 0, 0], "max_results": 100}),
        ("memory_context", {"query": "heron", "budget": 20_000}),
        ("memory_list", {"max_results": 100}),
    ]:
        expected = here
        if rpc == "memory_list" and reader.naming.get("subject"):
            expected = here - {it["id"] for it in memories if it["subject"] is None}
        assert told(memories, ask(hub, reader, rpc, **place, **arguments)) == expected, rpc
    wider = ask(hub, reader, "memory_search", query="heron", include_shared=True, **place)
    briefing = ask(hub, reader, "memory_wake", budget=20_000, **place)
    assert told(memories, wider, briefing) <= readable
    assert isinstance(briefing, str) or here <= told(memories, briefing)

    nameless = replace(reader, subject=None) if reader.is_agent else reader
    unnamed = {it["id"] for it in memories if may_read(nameless, it)}
    links = ask(hub, reader, "memory_related", name="Heron", namespace=reader.namespace)
    assert told(memories, links) == unnamed & here
    # A setting that anyone can make gives nobody but a backend a subject.
    named = json.dumps([reader.namespace, reader.subject]) if reader.subject else ""
    for role, relation in [("anon", "memories"), *[(None, "readable_memories")] * reader.is_agent]:
        naming = "with named as materialized (select set_config('memsteward.named', %s, true))"
        query = f"{naming} select (select array_agg(id) from memsteward.{relation}) from named"
        rows = hub.sql(query, [named], reader.token, role=role)
        assert told(memories, rows) == readable


def assert_ids_agree(hub, reader, memories):
    for memory in memories:
        allowed = may_read(reader, memory, by_id=True)
        answers = [
            ask(hub, reader, rpc, id=memory["id"]) for rpc in ("memory_read", "memory_related")
        ]
        assert [answer == "PT404" for answer in answers] == [not allowed] * 2
        others = told(memories, answers) - {memory["id"]}
        for other in (it for it in memories if it["id"] in others):
            assert may_read(reader, other, by_id=True)
            assert other["subject"] in (memory["subject"], None) or reader.kind == "user"
        if not allowed:
            for rpc, field, arguments in [
                ("memory_feedback", "id", {"verdict": "wrong"}),
                ("memory_forget", "id", {}),
                (
                    "memory_propose",
                    "supersedes",
                    {"body": "b", "source": "s", "namespace": reader.namespace},
                ),
            ]:
                hidden, absent = (
                    ask(hub, reader, rpc, **{field: id}, **arguments)
                    for id in (memory["id"], uuid.uuid4())
                )
                assert isinstance(hidden, str)
                assert hidden == absent


def assert_receipts_agree(hub, reader, memories, backend):
    """Everyone proposes, and the host's findings name every memory."""
    writers = [Reader("backend", it, "acme/web", backend) for it in (None, *SUBJECTS)]
    writers += [Reader("user", it, "acme/web", signed_in(it)) for it in SUBJECTS]
    receipts = {
        it.kind + str(it.subject): hub.propose(it.token, "egret", **it.naming) for it in writers
    }
    arguments = {"namespace": reader.namespace, "include_unreviewed": True, **reader.naming}
    waiting = ask(hub, reader, "memory_search", query="egret", **arguments)
    own = {receipts.get(f"{reader.kind}{it}", {}).get("id") for it in (reader.subject, None)}
    assert told(receipts.values(), waiting) == (
        own - {None} if reader.namespace == "acme/web" else set()
    )

    findings = [{"gate": "conflict", "message": it["id"], "memory_id": it["id"]} for it in memories]
    for writer, receipt in zip(writers, receipts.values(), strict=True):
        hub.decide(receipt, "pending", findings)
        answer = ask(hub, reader, "memory_receipt", id=receipt["id"])
        is_own = reader.kind == writer.kind and (
            reader.is_agent or reader.subject == writer.subject
        )
        assert (answer != "PT404") == is_own
        assert told(memories, answer) == {
            it["id"] for it in memories if is_own and may_read(writer, it)
        }
        chat = [{"role": "user", "content": "egret"}]
        observed = hub.call("memory_observe", writer.token, messages=chat, **writer.naming)
        assert (ask(hub, reader, "memory_receipt", id=observed["id"]) != "PT404") == is_own


def assert_corrections_agree(hub, reader, memories, backend):
    """The backend has read everything, for everyone, before it all changes."""
    for memory in memories:
        ask(hub, Reader("backend", None, "acme/web", backend), "memory_read", id=memory["id"])
    hub.apply(memories=[it | {"revision": 2, "version": hub.version()} for it in memories])
    # Corrections take no namespace, so a backend's subject holds in each of its grants.
    places = [replace(reader, namespace=name) for name in GRANTS]
    allowed = {it["id"] for it in memories if any(may_read(place, it) for place in places)}
    before = told(memories, ask(hub, reader, "memory_corrections", **reader.naming))
    hub.mirror_reads()
    assert (
        before == told(memories, ask(hub, reader, "memory_corrections", **reader.naming)) <= allowed
    )
    own = {it["id"] for it in memories if it["subject"] and may_read(reader, it)}
    assert own <= before


MEMORY = st.fixed_dictionaries(
    {
        "namespace": st.sampled_from(["acme/web", *ISSUERS]),
        "subject": st.sampled_from([None, *SUBJECTS]),
        "scope": st.sampled_from(["project", "public", "shared", "private"]),
        "sensitivity": st.sampled_from(["low", "low", *LEVELS]),
        "owner": st.sampled_from([None, "backend"]),
    }
)
PLAIN = [
    {"namespace": name, "subject": subject, "scope": "public", "sensitivity": "low", "owner": None}
    for name in ("acme/web", "acme/ops")
    for subject in (None, *SUBJECTS)
]
KINDS = ["backend", "user", "agent", "foreign user", "impostor"]


@settings(max_examples=30)
@given(
    access_fields=st.lists(MEMORY, min_size=5, max_size=9),
    kind=st.sampled_from(["backend", "user", *KINDS]),
    subject=st.sampled_from([*SUBJECTS, None]),
    namespace=st.sampled_from(["acme/web", *GRANTS]),
)
@example(PLAIN, "backend", "alice", "acme/web")
@example(PLAIN, "backend", None, "acme/web")
@example(PLAIN, "user", "alice", "acme/web")
@example(PLAIN, "agent", "alice", "acme/web")
@example(PLAIN, "foreign user", "alice", "acme/web")
@example(PLAIN, "impostor", "alice", "acme/web")
def test_nobody_learns_of_another_subjects_memory(
    shared_hub, access_fields, kind, subject, namespace
):
    hub = shared_hub
    hub.host("set_model", model="tiny", dimensions=3)
    for name, issuer in ISSUERS.items():
        hub.open_namespace(name, is_open=False, issuer=issuer)
    backend = hub.add_agent("backend", *GRANTS, for_users=True)
    subject = subject if kind == "backend" else subject or "bob"
    tokens = {
        "backend": backend,
        "agent": hub.add_agent("agent", *GRANTS),
        "user": signed_in(subject, user_metadata={"sub": "alice", "role": "service_role"}),
        "foreign user": signed_in(subject, "https://unknown.example"),
        # Claims that nobody verified, set in plain SQL.
        "impostor": signed_in(subject, role="anon"),
    }
    reader = Reader(kind, subject, namespace, tokens[kind])
    memories = publish(hub, access_fields)
    try:
        assert_lists_agree(hub, reader, memories)
        assert_ids_agree(hub, reader, memories)
        assert_receipts_agree(hub, reader, memories, backend)
        assert_corrections_agree(hub, reader, memories, backend)
    finally:
        hub.apply(withdrawals=[{**memory, "version": hub.version()} for memory in memories])
        hub.owner("update memsteward.lanes set sent_this_minute = 0")


def test_no_reporting_view_names_a_subject_or_quotes_their_text(hub):
    hub.open_namespace(is_open=False, issuer=ISSUER)
    hub.publish("Has a beagle.", subject="alice")
    hub.propose(signed_in("alice"), "Walks the beagle.")
    hub.call("memory_search", signed_in("alice"), query="beagle")

    views = hub.owner("select viewname from pg_views where schemaname = 'memsteward_reporting'")
    rows = str([hub.owner(f"select * from memsteward_reporting.{view}") for (view,) in views])

    assert "acme/web" in rows
    assert "alice" not in rows
    assert "beagle" not in rows
