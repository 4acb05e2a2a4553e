"""Brings an older or empty store up to what a witness knows, inside one transaction.

The witness's audit chain says what happened since the store left off; its rows say how each thing
stands now. Where both sides changed the same thing, or a row lags, the safer state wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import ANONYMOUS, SIGNED_IN, Candidate, Memory, Revision
from memsteward_syncd.governance import cards, decisions, erasure, review, revisions, working_state
from memsteward_syncd.governance.denials import catch_up, subject_keys
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.operations.recovery import access
from memsteward_syncd.operations.recovery.news import News, compare_chains
from memsteward_syncd.operations.recovery.witnesses import Seen, Witness
from memsteward_syncd.store import audit, candidates, denials, memories, outbox, work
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
    # Archived, or too sensitive for the hub, and not in this store.
    unrecovered: list[str] = field(default_factory=list)
    # Memories and agents that both sides changed. They are withdrawn, or have the lesser rights.
    disputed: list[str] = field(default_factory=list)

    def __add__(self, later: "Adopted") -> "Adopted":
        return Adopted(
            **{
                name: [*dict.fromkeys(ids + getattr(later, name))]
                for name, ids in vars(self).items()
            }
        )


def adopt(steward: Steward, witness: Witness, *, join: bool = True) -> Adopted:
    """Without `join` the witness is of another line, and can only change what the store has."""
    store, adopted = steward.store, Adopted()
    catch_up(store)
    denials.merge(store, *witness.ledger())
    theirs, own = compare_chains(store, witness, join=join)
    adopted.disputed += access.adopt_roster(steward, witness, theirs, own, join=join)
    _adopt_erasures(steward, witness, theirs, adopted)
    # Before their memories arrive: what a subject said after being forgotten stays.
    for namespace, subject in _named(store, theirs.subjects - own.subjects):
        adopted.forgotten += erasure.clear_subject(steward, namespace, subject)
    changed = [
        it
        for it in theirs.revisions
        if not memories.is_forgotten(store, it) and (join or memories.get(store, it))
    ]
    for start in range(0, len(changed), _MEMORIES_PER_CALL):
        ids = changed[start : start + _MEMORIES_PER_CALL]
        seen = witness.memories(ids, store)
        for memory_id in ids:
            if join and (it := seen.get(memory_id)) and it.history is not None:
                _copy_memory(steward, it, adopted)
            else:
                _adopt_memory(steward, memory_id, seen.get(memory_id), (theirs, own), adopted)
    # The other side went on learning of a subject whom this one forgot.
    for namespace, subject in _named(store, own.subjects - theirs.subjects):
        learnt = [it for it in memories.of_subject(store, namespace, subject) if it in changed]
        erasure.erase_all(steward, learnt)
        adopted.forgotten += learnt
    access.adopt_quarantines(store, witness, theirs, own, join=join)
    for event in theirs.candidates.values():
        if join:
            _adopt_candidate(steward, event, adopted)
    if own.revisions or own.agents or own.namespaces or own.issuers:
        # What only this store did may never have gone to this hub.
        outbox.enqueue_all(store, "namespace", "agent", "memory", "vector")
    return adopted


def _adopt_erasures(steward: Steward, witness: Witness, theirs: News, adopted: Adopted) -> None:
    store = steward.store
    for memory_id in (*witness.tombstones(), *theirs.forgotten):
        if not memories.is_forgotten(store, memory_id):
            if memories.get(store, memory_id) or candidates.get(store, memory_id):
                adopted.forgotten.append(memory_id)
            erasure.erase(steward, memory_id)
    for event_id in theirs.dropped_work:
        if work.get(store, event_id):
            working_state.drop(steward, event_id)


def _named(store: Store, erasures: set[tuple[str, datetime]]) -> list[tuple[str, str]]:
    """The namespaces and names, among the store's subjects, of those that were erased."""
    keys = {key for key, _ in erasures}
    known = candidates.subjects(store) if keys else ()
    return [it for it in known if keys.intersection(subject_keys(store, *it))]


def _copy_memory(steward: Steward, seen: Seen, adopted: Adopted) -> None:
    """From a store that went on where this one left off, with each revision."""
    memory, known = seen.memory, memories.get(steward.store, seen.memory.id)
    after = known.revision if known else 0
    if memory.revision > after:
        _create(steward, memory, [it for it in seen.history or () if it.revision > after])
        (adopted.withdrawn if memory.status == "archived" else adopted.memories).append(memory.id)


def _adopt_memory(
    steward: Steward, memory_id: str, seen: Seen | None, news: tuple[News, News], adopted: Adopted
) -> None:
    (theirs, own), known = news, memories.get(steward.store, memory_id)
    revision = max(theirs.revisions[memory_id], known.revision + 1 if known else 1)
    if seen is None:
        # It was archived, or made too sensitive for the hub. Either way it must not return.
        if known is None:
            adopted.unrecovered.append(memory_id)
        elif known.status != "archived":
            revisions.revise(steward, known, "adopted", status="archived", revision=revision + 1)
            adopted.withdrawn.append(memory_id)
        return
    memory, replaced_id = seen.memory, theirs.replaced.get(memory_id)
    supersedes = replaced_id or (known.content.supersedes if known else None)
    content = revisions.changed(memory.content, {"supersedes": supersedes})
    state: dict[str, Any] = {
        "status": memory.status,
        "superseded_by": memory.superseded_by,
        "content": content,
    }
    # The host was stopped between pushing a change's event and its row.
    is_behind = memory.revision < theirs.revisions[memory_id]
    if is_behind or (known and memory_id in own.revisions and _differs(known, state)):
        state["status"], revision = "archived", revision + 1
        adopted.disputed.append(memory_id)
    state |= {"revision": revision, "replaced_id": replaced_id}
    if known:
        revisions.revise(steward, known, "adopted", **state)
    else:
        _create(steward, memory.model_copy(update=state | {"actor": steward.actor}), [])
    (adopted.withdrawn if state["status"] == "archived" else adopted.memories).append(memory_id)
    if seen.summary_only:
        adopted.summary_only.append(memory_id)


def _differs(known: Memory, state: dict[str, Any]) -> bool:
    def shown(status: str, content: Proposal) -> tuple[object, ...]:
        fields = content.model_dump(exclude={"title", "summary", "supersedes"})
        return status, fields, title_of(content), summary_of(content)

    return shown(known.status, known.content) != shown(state["status"], state["content"])


def _create(steward: Steward, memory: Memory, earlier: Sequence[Revision]) -> None:
    revisions.create(steward, memory, earlier)
    if memory.status == "active":
        steward.store.neighbours.put(memory.id, memory.space, memory.content.body, None, None)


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
            via="hub" if from_agent or proposer in (ANONYMOUS, SIGNED_IN) else proposer.strip("()"),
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
