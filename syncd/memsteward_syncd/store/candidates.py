"""Candidates. Saving one that came from the hub queues its receipt."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import ids, outbox
from memsteward_syncd.store.database import Store

_JSON_COLUMNS = ("content", "past", "findings")


@dataclass(frozen=True)
class Filter:
    namespace: str | None = None
    agent: str | None = None
    gate: str | None = None
    via: str | None = None
    include_deferred: bool = True


def get(store: Store, candidate_id: str) -> Candidate | None:
    row = store.one("candidates.get", id=candidate_id)
    return from_row(row) if row else None


def require(store: Store, given: str) -> Candidate:
    """The candidate with this id, or the only one whose id starts so."""
    candidate_id = ids.complete(store, "candidates.ids_starting", given)
    if candidate_id and (candidate := get(store, candidate_id)):
        return candidate
    raise NotFoundError(f"No candidate has the id {given!r}. See `memsteward review list`.")


def select(store: Store, query: str, /, **parameters: Any) -> list[Candidate]:
    return [from_row(row) for row in store.all(query, **parameters)]


def waiting(
    store: Store, chosen: Filter | None = None, *, limit: int = -1, offset: int = 0
) -> Iterator[Candidate]:
    """Pending candidates, oldest first."""
    chosen = chosen or Filter()
    rows = store.all(
        "candidates.waiting",
        namespace=chosen.namespace,
        agent=chosen.agent,
        gate=chosen.gate,
        via=chosen.via,
        due=None if chosen.include_deferred else clock.stamp(),
        limit=limit,
        offset=offset,
    )
    return map(from_row, rows)


def count_waiting(store: Store) -> int:
    return int(store.value("candidates.count_waiting"))


def save(store: Store, candidate: Candidate, **changes: Any) -> Candidate:
    saved = candidate.model_copy(update={**changes, "version": candidate.version + 1})
    row = saved.model_dump(mode="json")
    for column in _JSON_COLUMNS:
        if row[column] is not None:
            row[column] = json.dumps(row[column], ensure_ascii=False)
    store.run("candidates.save", **row)
    if saved.via == "hub":
        outbox.enqueue(store, "receipt", saved.id)
    return saved


def from_row(row: sqlite3.Row) -> Candidate:
    parsed = {column: json.loads(row[column]) for column in _JSON_COLUMNS if row[column]}
    return Candidate.model_validate(dict(row) | parsed)
