"""What the hub has yet to learn. A row's version is the one that the hub compares."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memsteward_syncd.home import clock
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query

Kind = Literal["namespace", "agent", "memory", "vector", "receipt", "readers", "contest"]

# Access changes and withdrawals go first. A receipt goes last, so that `approved` means searchable.
PRIORITY: dict[Kind, int] = {
    "namespace": 0,
    "agent": 1,
    "memory": 2,
    # Only a new hub gets these: who was served a memory, and its corrections.
    "readers": 3,
    "vector": 3,
    "contest": 3,
    "receipt": 4,
}
CHANGES = max(PRIORITY.values())
# Embedding everything anew, or long texts, takes long, and no change waits behind it.
BACKFILL = CHANGES + 1


@dataclass(frozen=True)
class Entry:
    version: int
    kind: Kind
    key: str
    attempts: int


@dataclass(frozen=True)
class Stuck:
    kind: str
    id: str
    error: str


@query
def due(
    store: Store, *, up_to_version: int, priority: int, at: datetime, limit: int
) -> list[Entry]: ...
@query
def done(store: Store, version: int) -> None: ...
@query
def set_aside(store: Store, version: int, error: str, retry_at: datetime) -> None: ...
@query
def retry_now(store: Store) -> None: ...
@query
def renumber(store: Store, version: int) -> None: ...
@query
def stuck(store: Store) -> list[Stuck]: ...
@query
def size(store: Store) -> int: ...
@query
def sizes(store: Store) -> dict[str, int]: ...
@query
def oldest(store: Store, priority: int) -> str | None: ...
@query
def newest_version(store: Store) -> int: ...
@query
def is_queued(store: Store, kind: Kind, key: str) -> bool: ...
@query
def queued_between(store: Store, after: str, last: str) -> list[tuple[Kind, str]]: ...
@query
def set_priority(store: Store, kind: Kind, key: str, priority: int) -> None: ...
@query
def _has_priority(store: Store, priority: int) -> bool: ...
@query
def _enqueue(store: Store, kind: Kind, key: str, priority: int, at: datetime) -> None: ...
@query
def _enqueue_all(store: Store, kind: Kind, priority: int, at: datetime) -> None: ...
@query
def _reserve_version(store: Store, version: int) -> None: ...


def enqueue(store: Store, kind: Kind, key: str) -> None:
    _enqueue(store, kind, key, PRIORITY[kind], clock.now())


def enqueue_all(store: Store, *kinds: Kind, later: bool = False) -> None:
    """With `later`, no change waits behind these rows."""
    for kind in kinds:
        priority = BACKFILL if later or kind == "vector" else PRIORITY[kind]
        _enqueue_all(store, kind, priority, clock.now())


def has_backfill(store: Store) -> bool:
    return _has_priority(store, BACKFILL)


def continue_after(store: Store, version: int) -> None:
    """Make every waiting and future row newer than a version that the hub has already seen."""
    with store.transaction():
        if version > newest_version(store):
            _reserve_version(store, version)
            done(store, version)
            renumber(store, version)
