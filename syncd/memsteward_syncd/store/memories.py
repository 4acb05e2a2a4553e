"""Memories and their revisions. Saving one queues it for the hub."""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Memory, Period, Revision
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import candidates, ids, outbox, tombstones
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@dataclass(frozen=True)
class Filter:
    namespace: str | None = None
    period: Period | Literal["all"] = "current"
    at: datetime | None = None
    owner: str | None = None
    kind: str | None = None
    layer: str | None = None
    scope: str | None = None
    sensitivity: str | None = None
    tag: str | None = None
    # Each of its words, in any case, somewhere in the text fields.
    text: str | None = None
    subject: str | None = None
    ids: list[str] | None = None


@query
def get(store: Store, id: str) -> Memory | None: ...
@query
def holding(store: Store, term: str, namespace: str | None, subject: str | None) -> list[str]: ...
@query
def ids_starting(store: Store, prefix: str) -> list[str]: ...
@query
def history(store: Store, id: str) -> list[Revision]: ...
@query
def in_order(
    store: Store, namespace: str | None, subject: str | None = None
) -> Iterator[Memory]: ...
@query
def of_subject(store: Store, namespace: str, subject: str) -> list[str]: ...
@query
def ever_with_text(store: Store, text_key: str | None) -> list[str]: ...
@query
def text_keys(store: Store, id: str) -> list[str]: ...
@query
def superseded_by(store: Store, id: str) -> list[str]: ...
@query
def owned_since(store: Store, owner: str, since: datetime | None) -> list[str]: ...
@query
def expired(store: Store, before: datetime) -> list[str]: ...
@query
def unused(store: Store, before: datetime) -> list[str]: ...
@query
def unarchived(store: Store, namespace: str) -> list[str]: ...
@query
def ids_between(store: Store, after: str, last: str) -> list[str]: ...
@query
def bodies(store: Store, ids: list[str] | None) -> Iterator[tuple[str, str]]: ...
@query
def revisions(store: Store) -> dict[str, int]: ...
@query
def delete(store: Store, id: str) -> None: ...
@query
def _find(store: Store, **parameters: Any) -> Iterator[Memory]: ...
@query
def _totals(store: Store, at: datetime) -> list[tuple[str, str, int]]: ...
@query
def _save(store: Store, **columns: Any) -> None: ...
@query
def _add_revision(store: Store, **columns: Any) -> None: ...


def text_key(store: Store, namespace: str, content: Proposal, key: str | None = None) -> str:
    """Equal for exact repeats. Case counts: `git branch -d` is not `git branch -D`."""
    body = " ".join(unicodedata.normalize("NFC", content.body).split())
    return store.keyed_hash(content.space(namespace), body, key=key)


def require(store: Store, given: str) -> Memory:
    """The memory with this id, or the only one whose id starts so."""
    memory_id = ids.complete(store, ids_starting, given)
    if memory_id and (memory := get(store, memory_id)):
        return memory
    candidate_id = ids.complete(store, candidates.ids_starting, given)
    if is_forgotten(store, candidate_id or given):
        raise NotFoundError(f"Memory {candidate_id or given} was forgotten.")
    if candidate_id:
        raise NotFoundError(f"{given} is a candidate, not a memory. See `memsteward show {given}`.")
    raise NotFoundError(f"No memory has the id {given!r}. See `memsteward list`.")


def is_forgotten(store: Store, memory_id: str) -> bool:
    return tombstones.revision(store, memory_id) is not None


def find(store: Store, chosen: Filter, *, limit: int = -1, offset: int = 0) -> Iterator[Memory]:
    """Last changed first. It streams, so finish reading before writing to the store."""
    words = _words(chosen.text)
    parameters = asdict(chosen) | {
        "at": clock.stamp(chosen.at),
        "words": words,
        # SQLite limits the length of a pattern.
        "longest_word": words and max(words.split(" "), key=len)[:100],
    }
    return _find(store, **parameters, limit=limit, offset=offset)


def totals(store: Store) -> defaultdict[str, Counter[str]]:
    """How many memories each namespace has in each period."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for namespace, period, total in _totals(store, clock.now()):
        counts[namespace][period] = total
    return counts


def save(store: Store, memory: Memory, earlier: Sequence[Revision] = ()) -> None:
    """Add the memory's newest revision, after any `earlier` ones that the store lacks."""
    content = memory.content
    labels = {"kind", "layer", "scope", "sensitivity", "valid_from", "valid_until", "expires_at"}
    _save(
        store,
        **memory.model_dump(exclude={"content"}),
        **{it: getattr(content, it) for it in (*labels, "subject")},
    )
    for revision in (*earlier, memory):
        _add_revision(
            store,
            **revision.model_dump(exclude={"content", "id"}),
            id=memory.id,
            content=revision.content.model_dump_json(exclude_none=True),
            text_key=text_key(store, memory.namespace, revision.content),
        )
    outbox.enqueue(store, "memory", memory.id)
    if memory.status != "archived":
        outbox.enqueue(store, "vector", memory.id)


def _words(text: str | None) -> str | None:
    """Escaped as in the JSON that they are looked for in."""
    words = (json.dumps(word, ensure_ascii=False)[1:-1] for word in (text or "").casefold().split())
    return " ".join(words) or None
