"""Brings an older or empty store up to what the hub knows, inside one transaction.

The hub's audit chain says what happened since the store left off; the hub's rows say how each
thing stands now. Where both sides changed the same thing, the hub's state wins.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import ANONYMOUS, Agent, Candidate, Memory, Namespace
from memsteward_syncd.governance import cards, decisions, erasure, review, revisions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.operations.recovery.drift import hub_tombstones
from memsteward_syncd.store import agents, audit, candidates, memories
from memsteward_syncd.store.database import Store

# A body can have 200,000 characters.
_MEMORIES_PER_CALL = 50
_DECIDED = {"approved": "approved", "rejected": "rejected", "folded": "duplicate"}
_LOST = "The host lost this text before it was reviewed. Propose it again."


@dataclass
class Adopted:
    memories: list[str] = field(default_factory=list)
    # The hub had no body of these. The store's older body, or else the summary, stands in for it.
    summary_only: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)
    lost_candidates: list[str] = field(default_factory=list)


@dataclass
class _News:
    """The last word of the hub's chain on each thing that the store has not heard of."""

    revisions: dict[str, int] = field(default_factory=dict)
    candidates: dict[str, audit.Event] = field(default_factory=dict)
    agents: dict[str, dict[str, Any]] = field(default_factory=dict)
    namespaces: set[str] = field(default_factory=set)
    # Events are pushed ahead of rows, so the hub may lack the tombstones of these.
    forgotten: list[str] = field(default_factory=list)
    # For each successor, the memory that it replaced.
    replaced: dict[str, str] = field(default_factory=dict)
    released: set[str] = field(default_factory=set)

    def hear(self, event: audit.Event) -> None:
        topic = event["action"].split(".")[0]
        if event["memory_id"] and event["revision"]:
            self.revisions[event["memory_id"]] = event["revision"]
        if event["action"] == "memory.superseded":
            self.replaced[event["detail"]["superseded_by"]] = event["memory_id"]
        if event["action"] == "agent.released":
            self.released.add(event["detail"]["agent"])
        if event["action"] == "memory.forgotten":
            self.forgotten.append(event["memory_id"])
        elif topic == "candidate":
            self.candidates[event["candidate_id"]] = event
        elif topic == "agent":
            self.agents.setdefault(event["detail"]["agent"], {}).update(event["detail"])
        elif topic == "namespace":
            self.namespaces.add(event["namespace"])


def adopt(steward: Steward, hub: Transport) -> Adopted:
    store, adopted = steward.store, Adopted()
    news = _join_chains(store, hub)
    _adopt_roster(store, hub.call("roster", {}), news)
    for memory_id in (*hub_tombstones(hub), *news.forgotten):
        if not memories.is_forgotten(store, memory_id):
            if memories.get(store, memory_id) or candidates.get(store, memory_id):
                adopted.forgotten.append(memory_id)
            erasure.erase(steward, memory_id)
    changed = [it for it in news.revisions if not memories.is_forgotten(store, it)]
    for start in range(0, len(changed), _MEMORIES_PER_CALL):
        ids = changed[start : start + _MEMORIES_PER_CALL]
        rows = {row["id"]: row for row in hub.call("memories", {"ids": ids})}
        for memory_id in ids:
            _adopt_memory(steward, memory_id, rows.get(memory_id), news, adopted)
    for event in news.candidates.values():
        _adopt_candidate(steward, event, adopted)
    return adopted


def _join_chains(store: Store, hub: Transport) -> _News:
    """Take over the hub's events, and append after them those that only the store has."""
    news, own_events = _News(), None
    for event in _hub_events(hub):
        if own_events is None:
            if audit.contains(store, audit.Head(event["seq"], event["hash"])):
                continue
            own_events = audit.after(store, event["seq"] - 1, -1)
            audit.drop_after(store, event["seq"] - 1)
        audit.append(store, event | {"detail": json.dumps(event["detail"], sort_keys=True)})
        news.hear(event)
    for event in own_events or ():
        detail = event.pop("detail") | {"first_recorded_at": event["at"]}
        audit.record(store, event.pop("action"), event.pop("actor"), **event | detail)
    if fault := audit.first_fault(store):
        raise HostError(f"The hub's audit chain cannot be joined to the store's. {fault}")
    return news


def _hub_events(hub: Transport) -> Iterator[audit.Event]:
    after = 0
    while page := hub.call("audit", {"after": after, "limit": 2_000}):
        yield from page
        after = page[-1]["seq"]


def _adopt_roster(store: Store, roster: dict[str, Any], news: _News) -> None:
    for row in roster["namespaces"]:
        if row["name"] in news.namespaces:
            agents.save_namespace(store, Namespace(name=row["name"], open=row["open"]))
    for row in roster["agents"]:
        if told := news.agents.get(row["name"]):
            known = agents.get(store, row["name"])
            revoked_at = (known and known.revoked_at) or clock.now()
            state = {**dict(known or {}), **told, **row}
            state["revoked_at"] = revoked_at if row["revoked"] else None
            agents.save(store, Agent.model_validate(state))
    for name in news.released:
        agents.end_quarantine(store, name)


def _adopt_memory(
    steward: Steward, memory_id: str, row: dict[str, Any] | None, news: _News, adopted: Adopted
) -> None:
    known = memories.get(steward.store, memory_id)
    revision = max(news.revisions[memory_id], known.revision + 1 if known else 1)
    if row is None:
        # It was archived, or made too sensitive for the hub. Either way it must not return.
        if known and known.status != "archived":
            revisions.revise(steward, known, "adopted", status="archived", revision=revision + 1)
            adopted.withdrawn.append(memory_id)
        return
    replaced_id = news.replaced.get(memory_id)
    supersedes = replaced_id or (known.content.supersedes if known else None)
    state = {
        "revision": revision,
        "status": row["status"],
        "superseded_by": row["superseded_by"],
        "replaced_id": replaced_id,
        "content": _content(steward, row | {"supersedes": supersedes}, known),
    }
    if known:
        revisions.revise(steward, known, "adopted", **state)
    else:
        facts = {"change": "adopted", "actor": steward.actor, "at": row["updated_at"]}
        memory = revisions.create(steward, Memory.model_validate(row | facts | state))
        if memory.status == "active":
            steward.store.neighbours.put(
                memory.id, memory.namespace, memory.content.body, None, None
            )
    adopted.memories.append(memory_id)
    if row["body"] is None:
        adopted.summary_only.append(memory_id)


def _content(steward: Steward, row: dict[str, Any], known: Memory | None) -> Proposal:
    waiting = candidates.get(steward.store, row["id"])
    older = known.content if known else waiting.content if waiting else None
    body = row["body"] or (older.body if older and summary_of(older) == row["summary"] else None)
    fields = {name: row.get(name) for name in Proposal.model_fields}
    bare = Proposal.model_validate(
        fields | {"body": body or row["summary"], "title": None, "summary": None}
    )
    # A title or summary that follows from the body should go on following it.
    derived = {"title": title_of(bare), "summary": summary_of(bare)}
    return revisions.changed(
        bare, {name: row[name] for name in derived if row[name] != derived[name]}
    )


def _adopt_candidate(steward: Steward, event: audit.Event, adopted: Adopted) -> None:
    store = steward.store
    known = candidates.get(store, event["candidate_id"])
    status = _DECIDED.get(event["action"].removeprefix("candidate."))
    if known is None and status is None:
        proposer = event["proposer"]
        from_agent = not proposer.startswith("(")
        lost = Candidate(
            id=event["candidate_id"],
            namespace=event["namespace"],
            via="hub" if from_agent or proposer == ANONYMOUS else proposer.strip("()"),
            agent=proposer if from_agent else None,
            findings=(Finding(gate="policy", rule="lost", message=_LOST),),
        )
        adopted.lost_candidates.append(decisions.reject(steward, lost, None).id)
    elif known and status:
        _adopt_decision(steward, known, status, event)
    elif known and known.status != "pending" and cards.card(steward, known).content:
        review.reopen(steward, known)


def _adopt_decision(steward: Steward, known: Candidate, status: str, event: audit.Event) -> None:
    store = steward.store
    # One whose memory the hub does not hold has its only text here, so it goes on waiting.
    if status == "approved" and not memories.get(store, event["memory_id"] or ""):
        return
    if status != "approved":
        store.neighbours.remove(known.id)
    decided = candidates.save(
        store,
        known,
        status=status,
        memory_id=None if status == "rejected" else event["memory_id"],
        memory_revision=event["revision"],
        twin_id=event["memory_id"] if status == "duplicate" else known.twin_id,
        reason=None,
        deferred_until=None,
        decided_by=event["actor"],
        decided_at=clock.now(),
    )
    decisions.tell_repeats(steward, decided)
