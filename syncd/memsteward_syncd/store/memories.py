"""Memories and their revisions. Saving one queues it for the hub."""

import json
import sqlite3
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from memsteward_syncd.domain.records import Memory, Period, Revision
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import ids, outbox
from memsteward_syncd.store.database import Store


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


def text_key(store: Store, namespace: str, body: str) -> str:
    """Equal for exact repeats. Case counts: `git branch -d` is not `git branch -D`."""
    return store.keyed_hash(namespace, " ".join(unicodedata.normalize("NFC", body).split()))


def get(store: Store, memory_id: str) -> Memory | None:
    row = store.one("memories.get", id=memory_id)
    return from_row(row) if row else None


def require(store: Store, given: str) -> Memory:
    """The memory with this id, or the only one whose id starts so."""
    memory_id = ids.complete(store, "memories.ids_starting", given)
    if memory_id and (memory := get(store, memory_id)):
        return memory
    candidate_id = ids.complete(store, "candidates.ids_starting", given)
    if is_forgotten(store, candidate_id or given):
        raise NotFoundError(f"Memory {candidate_id or given} was forgotten.")
    if candidate_id:
        raise NotFoundError(f"{given} is a candidate, not a memory. See `memsteward show {given}`.")
    raise NotFoundError(f"No memory has the id {given!r}. See `memsteward list`.")


def is_forgotten(store: Store, memory_id: str) -> bool:
    return store.one("memories.tombstone", id=memory_id) is not None


def find(store: Store, chosen: Filter, *, limit: int = -1, offset: int = 0) -> Iterator[Memory]:
    """Last changed first. It streams, so finish reading before writing to the store."""
    words = _words(chosen.text)
    parameters = asdict(chosen) | {
        "at": clock.stamp(chosen.at),
        "words": words,
        # SQLite limits the length of a pattern.
        "longest_word": words and max(words.split(" "), key=len)[:100],
    }
    return map(from_row, store.run("memories.find", **parameters, limit=limit, offset=offset))


def history(store: Store, memory_id: str) -> list[Revision]:
    rows = store.all("memories.history", id=memory_id)
    return [Revision.model_validate(_parsed(row)) for row in rows]


def totals(store: Store) -> defaultdict[str, Counter[str]]:
    """How many memories each namespace has in each period."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in store.all("memories.totals", at=clock.stamp()):
        counts[row["namespace"]][row["period"]] = row["total"]
    return counts


def save(store: Store, memory: Memory, earlier: Sequence[Revision] = ()) -> None:
    """Add the memory's newest revision, after any `earlier` ones that the store lacks."""
    content = memory.content
    window = {
        field: clock.stamp(moment) if (moment := getattr(content, field)) else None
        for field in ("valid_from", "valid_until", "expires_at")
    }
    labels = content.model_dump(include={"kind", "layer", "scope", "sensitivity"})
    store.run("memories.save", **memory.model_dump(exclude={"content"}), **labels, **window)
    for revision in (*earlier, memory):
        store.run(
            "memories.add_revision",
            **revision.model_dump(exclude={"content", "id"}),
            id=memory.id,
            content=revision.content.model_dump_json(exclude_none=True),
            text_key=text_key(store, memory.namespace, revision.content.body),
        )
    outbox.enqueue(store, "memory", memory.id)
    if memory.status != "archived":
        outbox.enqueue(store, "vector", memory.id)


def from_row(row: sqlite3.Row) -> Memory:
    return Memory.model_validate(_parsed(row))


def _words(text: str | None) -> str | None:
    """Escaped as in the JSON that they are looked for in."""
    words = (json.dumps(word, ensure_ascii=False)[1:-1] for word in (text or "").casefold().split())
    return " ".join(words) or None


def _parsed(row: sqlite3.Row) -> dict[str, Any]:
    return dict(row) | {"content": json.loads(row["content"])}
