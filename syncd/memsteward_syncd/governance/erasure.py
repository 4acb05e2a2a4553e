"""Erasing a memory from the store. Ids and the audit chain remain."""

from collections.abc import Iterable
from uuid import UUID

from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance import decisions, denials
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import audit, candidates, ids, memories, outbox, requests, tombstones
from memsteward_syncd.store.database import Store

# Set with the erasure and cleared once the files are clean, so that a crash between is made good.
SCRUB_PENDING = "scrub_pending"


def resolve(steward: Steward, given: str) -> str:
    """The id that `erase` takes: a memory's, or that of a candidate which never became one."""
    store = steward.store
    if memories.is_forgotten(store, given):
        return given
    if memory_id := ids.complete(store, memories.ids_starting, given):
        return memory_id
    if candidate_id := ids.complete(store, candidates.ids_starting, given):
        candidate = candidates.require(store, candidate_id)
        if candidate.action not in ("add", "revise") or memories.is_forgotten(store, candidate.id):
            return candidate.id
        if candidate.status != "duplicate":
            return candidate.memory_id or candidate.id
        # A word-for-word repeat has its twin's text. A merged paraphrase has its own.
        is_repeat = candidate.content is None
        return (
            resolve(steward, candidate.twin_id) if is_repeat and candidate.twin_id else candidate.id
        )
    raise NotFoundError(f"No memory or candidate has the id {given!r}.")


def erase_all(steward: Steward, item_ids: Iterable[str]) -> None:
    """All or none. One `finish_erasure` afterwards rewrites the store for all of them."""
    with steward.store.transaction():
        for item_id in item_ids:
            erase(steward, item_id)


def erase_subject(steward: Steward, namespace: str, subject: str) -> int:
    """Everything of one end user, and their name. Returns how many memories that was."""
    store = steward.store
    with store.transaction():
        erased = len(clear_subject(steward, namespace, subject))
        facts = {"memories": erased, "subject_key": denials.note_subject(store, namespace, subject)}
        audit.record(store, "subject.forgotten", steward.actor, namespace=namespace, **facts)
    return erased


def clear_subject(steward: Steward, namespace: str, subject: str) -> list[str]:
    """Carry out a subject's erasure that the audit chain already has. Returns their memories."""
    store = steward.store
    with store.transaction():
        memory_ids = memories.of_subject(store, namespace, subject)
        erase_all(steward, memory_ids)
        left = candidates.of_subject(store, namespace, subject)
        erase_all(
            steward, [it.id for it in left if it.content or it.note or it.status == "pending"]
        )
        candidates.unlink(store, namespace, subject)
        requests.unlink(store, namespace, subject)
        store.set_meta(SCRUB_PENDING, clock.stamp())
    return memory_ids


def erase(steward: Steward, item_id: str) -> None:
    """Remove every revision, and the text of each candidate that made, repeats or is about it."""
    store = steward.store
    # An unknown id gets a tombstone too, which the hub and bundles must be able to hold.
    try:
        UUID(item_id)
    except ValueError:
        raise NotFoundError(f"{item_id!r} is not an id.") from None
    with store.transaction():
        if memories.is_forgotten(store, item_id):
            return
        memory = memories.get(store, item_id)
        tied = candidates.tied_to(store, item_id)
        keys = set(memories.text_keys(store, item_id))
        keys.update(candidate.text_key for candidate in tied if candidate.text_key)
        _note_texts(store, memory, tied)
        for key in keys:
            tied += candidates.sharing_text(store, key)
            denials.note_erased_key(store, item_id, key)
        for candidate in list(tied):
            tied += candidates.folded_into(store, candidate.id)
        # Read anew, since rejecting one changes its repeats.
        for candidate_id in dict.fromkeys(candidate.id for candidate in tied):
            _blank(steward, candidates.require(store, candidate_id))
        revision = memory.revision + 1 if memory else 1
        store.neighbours.remove(item_id)
        memories.delete(store, item_id)
        tombstones.add(store, item_id, revision, clock.now())
        outbox.enqueue(store, "memory", item_id)
        store.set_meta(SCRUB_PENDING, clock.stamp())
        audit.record(
            store,
            "memory.forgotten",
            steward.actor,
            namespace=memory.namespace if memory else next((it.namespace for it in tied), None),
            memory_id=item_id,
            revision=revision,
        )


def _note_texts(store: Store, memory: Memory | None, tied: list[Candidate]) -> None:
    if memory:
        for revision in memories.history(store, memory.id):
            denials.note_erasure(store, memory, revision.content)
    for candidate in tied:
        if candidate.content:
            denials.note_erasure(store, candidate, candidate.content)


def _blank(steward: Steward, candidate: Candidate) -> None:
    blank = dict.fromkeys(("content", "past", "note", "reason", "text_key", "subject"))
    if candidate.status == "pending":
        decisions.reject(steward, candidate, None, **blank)
    else:
        candidates.save(steward.store, candidate, **blank)
