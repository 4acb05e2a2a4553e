"""The one way in which a memory changes: a new revision, with its audit event and outbox entry."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Memory, Revision
from memsteward_syncd.governance import denials
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import audit, memories, rechecks


def create(steward: Steward, memory: Memory, earlier: Sequence[Revision] = ()) -> Memory:
    memories.save(steward.store, memory, earlier)
    denials.note_history(steward.store, memory, [*earlier, memory])
    if memory.status != "active":
        steward.store.neighbours.remove(memory.id)
    return memory


def revise(steward: Steward, memory: Memory, change: str, **state: Any) -> Memory:
    """Record a change; `state` holds the fields of `Revision` that differ."""
    store = steward.store
    bookkeeping = {
        "revision": memory.revision + 1,
        "change": change,
        "actor": steward.actor,
        "at": clock.now(),
        "undo_to": memory.revision,
        "replaced_id": None,
    }
    revised = memory.model_copy(update=bookkeeping | state)
    memories.save(store, revised)
    rechecks.add(store, memory.id, revised.content.subject)
    denials.note_history(store, revised, [memory, revised])
    if revised.status != "active":
        store.neighbours.remove(memory.id)
    elif memory.status != "active" or _text(memory) != _text(revised):
        # The push fills in the vector, so that no change waits for the embedder.
        store.neighbours.put(memory.id, revised.space, revised.content.body, None, None)
    audit.record(
        store,
        f"memory.{change}",
        steward.actor,
        namespace=memory.namespace,
        memory_id=memory.id,
        revision=revised.revision,
        proposer=memory.owner,
        status=revised.status,
        superseded_by=revised.superseded_by,
    )
    return revised


def return_to(steward: Steward, memory: Memory, earlier: Revision, change: str) -> Memory:
    """Give a memory an earlier state, so that the next rollback goes on from there."""
    fields = ("status", "content", "superseded_by", "replaced_id", "undo_to")
    return revise(steward, memory, change, **{field: getattr(earlier, field) for field in fields})


def earlier(steward: Steward, memory: Memory, number: int) -> Revision:
    for revision in memories.history(steward.store, memory.id):
        if revision.revision == number:
            return revision
    raise HostError(f"Memory {memory.id} has no revision {number}.")


def changed(content: Proposal, changes: Mapping[str, Any]) -> Proposal:
    """`content` with some fields replaced, validated anew. None clears a field."""
    try:
        return Proposal.model_validate(dict(content) | dict(changes))
    except ValidationError as error:
        raise HostError(f"Nothing was changed: {describe_invalid(error)}.") from None


def _text(memory: Memory) -> tuple[str, str, str]:
    return memory.space, memory.title, memory.content.body
