"""What an operator can do to a memory, and take back.

`seen` is the revision that the operator looked at; a memory that has moved on is left alone.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance import revisions, screening
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError
from memsteward_syncd.store import candidates, memories


def edit(
    steward: Steward,
    memory_id: str,
    changes: Mapping[str, Any],
    *,
    seen: int | None = None,
    accept_findings: bool = False,
) -> Memory:
    with steward.store.transaction():
        memory = _fetch(steward, memory_id, seen)
        content = screening.edited(memory.content, changes, accept_findings=accept_findings)
        if content == memory.content:
            return memory
        return revisions.revise(steward, memory, "edited", content=content)


def supersede(steward: Steward, old_id: str, new_id: str) -> Memory:
    """Let one existing memory replace another. Returns the new one; its rollback undoes this."""
    with steward.store.transaction():
        old, new = _fetch(steward, old_id), _fetch(steward, new_id)
        _expect_active(new)
        close_for(steward, old, new, max(clock.now(), new.content.valid_from or clock.now()))
        content = revisions.changed(new.content, {"supersedes": UUID(old.id)})
        return revisions.revise(steward, new, "superseding", content=content, replaced_id=old.id)


def close_for(steward: Steward, old: Memory, new: Memory, at: datetime) -> None:
    if old.id == new.id:
        raise HostError("A memory cannot supersede itself.")
    if old.namespace != new.namespace:
        raise HostError(f"Memory {old.id} is in {old.namespace}, not in {new.namespace}.")
    if old.content.subject != new.content.subject:
        raise HostError(f"Memory {old.id} does not have the subject of what would replace it.")
    _expect_active(old)
    ended = _ended(old.content, at)
    revisions.revise(
        steward, old, "superseded", status="superseded", superseded_by=new.id, content=ended
    )


def deprecate(steward: Steward, memory_id: str, *, seen: int | None = None) -> Memory:
    """It stopped being true: no longer found, except under an earlier `as_of`."""
    with steward.store.transaction():
        memory = _fetch(steward, memory_id, seen)
        _expect_active(memory)
        ended = _ended(memory.content, clock.now())
        return revisions.revise(steward, memory, "deprecated", status="deprecated", content=ended)


def archive(steward: Steward, memory_id: str, *, seen: int | None = None) -> Memory:
    """Withdraw it from the hub. The host keeps it."""
    with steward.store.transaction():
        memory = _fetch(steward, memory_id, seen)
        if memory.status == "archived":
            raise StaleError(f"Memory {memory.id} is already archived.")
        return revisions.revise(steward, memory, "archived", status="archived")


def reinstate(steward: Steward, memory_id: str, *, seen: int | None = None) -> Memory:
    """Make an archived, deprecated or superseded memory active again."""
    with steward.store.transaction():
        memory = _fetch(steward, memory_id, seen)
        _expect_approved(steward, memory)
        if memory.status == "active":
            raise StaleError(
                f"Memory {memory.id} is active. If it has expired or its validity has ended, "
                "change that with `memsteward edit`."
            )
        return _reopen(steward, memory, "reinstated", "active")


def rollback(steward: Steward, memory_id: str, *, seen: int | None = None) -> Memory:
    """Undo the last change that is still in force. Undoing the approval archives the memory."""
    with steward.store.transaction():
        memory = _fetch(steward, memory_id, seen)
        _expect_approved(steward, memory)
        if memory.undo_to is None and memory.status == "archived":
            raise StaleError(
                f"Memory {memory.id} has no change left to undo. "
                f"`memsteward reinstate {memory.id}` brings it back."
            )
        undone = step_back(steward, memory)
        # A successor that is gone can no longer stand in for it.
        if undone.status == "superseded" and not _is_held(steward, undone.superseded_by):
            undone = release(steward, undone)
        for old_id in memories.superseded_by(steward.store, memory.id):
            # One approval may have replaced several.
            if old_id == memory.replaced_id or (memory.replaced_id and memory.undo_to is None):
                release(steward, memories.require(steward.store, old_id))
        return undone


def retract(steward: Steward, memory: Memory) -> None:
    """Undo a memory's approval, whatever history it arrived with."""
    store = steward.store
    revisions.revise(steward, memory, "rolled_back", status="archived", undo_to=None)
    # One that arrived as history was not standing in for anything.
    if memory.status == "active":
        for old_id in memories.superseded_by(store, memory.id):
            release(steward, memories.require(store, old_id))


def step_back(steward: Steward, memory: Memory) -> Memory:
    """Undo the last change of this one memory, whatever it did to others."""
    if memory.undo_to is None:
        return revisions.revise(steward, memory, "rolled_back", status="archived", undo_to=None)
    before = revisions.earlier(steward, memory, memory.undo_to)
    return revisions.return_to(steward, memory, before, "rolled_back")


def release(steward: Steward, memory: Memory) -> Memory:
    """End a memory's supersession. One that was archived since stays archived.

    The two cancel out, so its next rollback goes on from before it was superseded.
    """
    history = {state.revision: state for state in memories.history(steward.store, memory.id)}
    before = history.pop(memory.revision)
    while before.status != "active" and before.undo_to in history:
        before = history.pop(before.undo_to)
    status = "archived" if memory.status == "archived" else "active"
    undo: dict[str, Any] = {"undo_to": before.revision if before.status == "active" else None}
    if before.status == status and before.revision == memory.undo_to:
        undo = {"undo_to": before.undo_to, "replaced_id": before.replaced_id}
    return _reopen(steward, memory, "reinstated", status, **undo)


def _reopen(steward: Steward, memory: Memory, change: str, status: str, **undo: Any) -> Memory:
    history = memories.history(steward.store, memory.id)
    last_open = next((state for state in reversed(history) if state.status == "active"), None)
    until = last_open.content.valid_until if last_open else None
    if until and memory.content.valid_from and until < memory.content.valid_from:
        until = None
    content = revisions.changed(memory.content, {"valid_until": until})
    return revisions.revise(
        steward, memory, change, status=status, superseded_by=None, content=content, **undo
    )


def _is_held(steward: Steward, memory_id: str | None) -> bool:
    successor = memories.get(steward.store, memory_id or "")
    return successor is not None and successor.status != "archived"


def _ended(content: Proposal, at: datetime) -> Proposal:
    until = min(at, content.valid_until or at)
    return revisions.changed(content, {"valid_until": max(until, content.valid_from or until)})


def _expect_active(memory: Memory) -> None:
    if memory.status != "active":
        successor = f" by {memory.superseded_by}" if memory.status == "superseded" else ""
        raise StaleError(f"Memory {memory.id} is already {memory.status}{successor}.")


def _expect_approved(steward: Steward, memory: Memory) -> None:
    """A memory must not be served while its receipt says that it waits or was declined."""
    candidate = candidates.get(steward.store, memory.id)
    if memory.status == "archived" and candidate and candidate.status != "approved":
        first = "" if candidate.status == "pending" else f"`memsteward review undo {memory.id}`, "
        raise StaleError(
            f"The approval of {memory.id} was undone. To bring it back, run "
            f"{first}`memsteward review approve {memory.id}`."
        )


def _fetch(steward: Steward, memory_id: str, seen: int | None = None) -> Memory:
    memory = memories.require(steward.store, memory_id)
    if seen is not None and seen != memory.revision:
        raise StaleError(
            f"Memory {memory.id} was changed elsewhere ({memory.change} by {memory.actor}). "
            "Look at it again."
        )
    return memory
