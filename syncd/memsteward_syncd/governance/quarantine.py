"""Revoking an agent and withdrawing what it contributed, in one step that can be taken back."""

from datetime import datetime

from memsteward_syncd.domain.records import Memory, Revision
from memsteward_syncd.governance import decisions, lifecycle, review, revisions
from memsteward_syncd.governance.agents import revoke
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, UsageError
from memsteward_syncd.store import agents, audit, candidates, memories
from memsteward_syncd.store.agents import Quarantine
from memsteward_syncd.store.database import Store


def impose(steward: Steward, name: str, since: datetime | None) -> Quarantine:
    """`since` is when its proposals stop being trusted; None distrusts them all."""
    store = steward.store
    with store.transaction():
        agent = agents.require(store, name)
        if since and since > clock.now():
            raise UsageError("Since is in the future, so nothing would be withdrawn.")
        if agents.quarantine(store, name):
            raise HostError(
                f"{name} is in quarantine. Run `memsteward agent release {name}` first."
            )
        revoke(steward, name)
        owned = memories.owned_since(store, name, since)
        changed = _withdraw(steward, owned)
        waiting = candidates.waiting(store, candidates.Filter(agent=name))
        quarantine = Quarantine(
            agent=name,
            since=since,
            was_revoked=agent.revoked_at is not None,
            withdrawn=[memory_id for memory_id in owned if memory_id in changed],
            current_again=sorted(changed.keys() - set(owned)),
            rejected=[
                decisions.reject(steward, candidate, None, reason="The agent is in quarantine.").id
                for candidate in waiting
                if since is None or candidate.submitted_at >= since
            ],
            revisions=changed,
        )
        agents.save_quarantine(store, quarantine)
        start = since and clock.stamp(since)
        facts = {"agent": name, "since": start, "was_revoked": quarantine.was_revoked}
        audit.record(store, "agent.quarantined", steward.actor, **facts)
        return quarantine


def release(steward: Steward, name: str) -> list[str]:
    """Undo a quarantine. Returns the memories left as they are, having been changed since."""
    store = steward.store
    with store.transaction():
        agent, quarantine = agents.require(store, name), agents.quarantine(store, name)
        if quarantine is None:
            raise HostError(f"{name} is not in quarantine.")
        left = _put_back(steward, quarantine)
        for candidate_id in quarantine.rejected:
            candidate = candidates.require(store, candidate_id)
            kept = candidate.content or memories.get(store, candidate.target_id or "")
            if candidate.status == "rejected" and kept:
                review.reopen(steward, candidate)
        if not quarantine.was_revoked:
            agents.save(store, agent.model_copy(update={"revoked_at": None}))
        agents.end_quarantine(store, name)
        audit.record(store, "agent.released", steward.actor, agent=name)
        return left


def _put_back(steward: Steward, quarantine: Quarantine) -> list[str]:
    store = steward.store
    undoable: dict[str, tuple[Memory, Revision]] = {}
    for memory_id, (before, after) in quarantine.revisions.items():
        memory = memories.get(store, memory_id)
        if memory and memory.revision == after:
            undoable[memory_id] = memory, revisions.earlier(steward, memory, before)
    changed_since = quarantine.revisions.keys() - undoable.keys()
    for memory_id in quarantine.current_again:
        successor_id: str | None = memory_id
        visited = set()
        while successor_id in undoable and successor_id not in visited:
            visited.add(successor_id)
            successor_id = undoable[successor_id][1].superseded_by
        # It stays current when what had replaced it is not coming back.
        if successor_id in changed_since:
            successor = memories.get(store, successor_id)
            if successor is None or successor.status == "archived":
                undoable.pop(memory_id, None)
    for memory, state in undoable.values():
        revisions.return_to(steward, memory, state, "released")
    return [memory_id for memory_id in quarantine.revisions if memory_id not in undoable]


def _withdraw(steward: Steward, memory_ids: list[str]) -> dict[str, tuple[int, int]]:
    store = steward.store
    changed: dict[str, tuple[int, int]] = {}

    def note(memory: Memory) -> None:
        before = changed[memory.id][0] if memory.id in changed else memory.revision - 1
        changed[memory.id] = before, memory.revision

    suspect = set(memory_ids)
    for memory_id in memory_ids:
        memory = memories.require(store, memory_id)
        if memory.status != "archived":
            note(revisions.revise(steward, memory, "quarantined", status="archived"))
        # One that a trusted memory has since replaced gives nothing back.
        if _has_trusted_successor(store, memory, suspect):
            continue
        for old_id in memories.superseded_by(store, memory.id):
            if old_id not in suspect:
                note(lifecycle.release(steward, memories.require(store, old_id)))
    return changed


def _has_trusted_successor(store: Store, memory: Memory, suspect: set[str]) -> bool:
    visited = {memory.id}
    successor = memories.get(store, memory.superseded_by or "")
    while successor and successor.id in suspect and successor.id not in visited:
        visited.add(successor.id)
        successor = memories.get(store, successor.superseded_by or "")
    return successor is not None and successor.id not in suspect
