"""What the hub has yet to learn. A row's version is the one that the hub compares."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memsteward_syncd.home import clock
from memsteward_syncd.store.database import Store

Kind = Literal["namespace", "agent", "memory", "vector", "receipt"]

# Access changes and withdrawals go first. A receipt goes last, so that `approved` means searchable.
PRIORITY: dict[Kind, int] = {"namespace": 0, "agent": 1, "memory": 2, "vector": 3, "receipt": 4}
CHANGES = max(PRIORITY.values())
# Re-embedding everything takes long, and no change waits behind it.
BACKFILL = CHANGES + 1


@dataclass(frozen=True)
class Entry:
    version: int
    kind: Kind
    key: str
    attempts: int


def enqueue(store: Store, kind: Kind, key: str) -> None:
    store.run("outbox.enqueue", kind=kind, key=key, priority=PRIORITY[kind], at=clock.stamp())


def enqueue_all(store: Store, *kinds: Kind) -> None:
    for kind in kinds:
        priority = BACKFILL if kind == "vector" else PRIORITY[kind]
        store.run("outbox.enqueue_all", kind=kind, priority=priority, at=clock.stamp())


def due(
    store: Store, *, up_to_version: int, priority: int, at: datetime, limit: int
) -> list[Entry]:
    rows = store.all(
        "outbox.due", version=up_to_version, priority=priority, at=clock.stamp(at), limit=limit
    )
    return [Entry(row["version"], row["kind"], row["key"], row["attempts"]) for row in rows]


def newest_version(store: Store) -> int:
    return int(store.value("outbox.newest_version"))


def continue_after(store: Store, version: int) -> None:
    """Make every waiting and future row newer than a version that the hub has already seen."""
    with store.transaction():
        if version > newest_version(store):
            store.run("outbox.reserve_version", version=version)
            store.run("outbox.done", version=version)
            store.run("outbox.renumber", version=version)
