"""The audit chain: who did what to which id, never any text."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memsteward_syncd.home import clock
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query

Event = dict[str, Any]

_HASHED_FIELDS = (
    "seq",
    "at",
    "action",
    "actor",
    "namespace",
    "candidate_id",
    "memory_id",
    "revision",
    "proposer",
    "policy_version",
    "detail",
    "previous_hash",
)


@dataclass(frozen=True)
class Head:
    seq: int = 0
    hash: str | None = None


@dataclass(frozen=True)
class Filter:
    action: str | None = None
    actor: str | None = None
    namespace: str | None = None
    id: str | None = None
    since: datetime | None = None


@query
def after(store: Store, seq: int, limit: int) -> list[Event]: ...
@query
def hash_at(store: Store, seq: int) -> str | None: ...
@query
def started_at(store: Store) -> str | None: ...
@query
def changed_after(store: Store, seq: int, limit: int) -> list[tuple[int, str]]: ...
@query
def drop_after(store: Store, seq: int) -> None: ...
@query
def _append(store: Store, **event: Any) -> None: ...
@query
def _stored(store: Store) -> Iterator[sqlite3.Row]: ...
@query
def _find(store: Store, chosen: Filter, before: int, limit: int) -> list[Event]: ...


def head(store: Store) -> Head:
    """Kept apart from the events, so that cutting off the newest ones shows."""
    recorded = store.meta("audit_head")
    return Head(*json.loads(recorded)) if recorded else Head()


def record(store: Store, action: str, actor: str, **facts: Any) -> None:
    """Append an event, inside the transaction of the change that it tells of.

    Facts that are not columns go into `detail`. None may hold a memory's or a reviewer's words.
    """
    last = head(store)
    event = {field: facts.pop(field, None) for field in _HASHED_FIELDS}
    event |= {
        "seq": last.seq + 1,
        "at": clock.stamp(),
        "action": action,
        "actor": actor,
        "detail": json.dumps(facts, sort_keys=True),
        "previous_hash": last.hash,
    }
    append(store, event | {"hash": digest(event)})


def append(store: Store, event: Event) -> None:
    _append(store, **event)
    store.set_meta("audit_head", json.dumps([event["seq"], event["hash"]]))


def digest(row: Event | sqlite3.Row) -> str:
    fields = json.dumps([row[field] for field in _HASHED_FIELDS], default=repr)
    return hashlib.sha256(fields.encode()).hexdigest()


def contains(store: Store, other: Head) -> bool:
    return other.seq == 0 or hash_at(store, other.seq) == other.hash


def find(
    store: Store, chosen: Filter, *, before: int | None = None, limit: int = -1
) -> list[Event]:
    """Newest first. `action` is a whole action or its first part, such as `memory`."""
    return _find(store, chosen, before or head(store).seq + 1, limit)


def first_fault(store: Store, hub_head: Head | None = None) -> str | None:
    """Walk the chain. The hub's copy of the head also exposes a chain that was rewritten whole."""
    with store.transaction(write=False):
        last = Head()
        for row in _stored(store):
            if row["seq"] != last.seq + 1:
                return f"Audit event {last.seq + 1} was removed."
            if row["previous_hash"] != last.hash or digest(row) != row["hash"]:
                return f"Audit event {row['seq']} was edited."
            last = Head(row["seq"], row["hash"])
        expected = max(head(store).seq, hub_head.seq if hub_head else 0)
        if last.seq < expected:
            return f"The audit chain was cut off: it ends at event {last.seq} of {expected}."
        if last != head(store):
            return f"Audit event {last.seq} is not the one that was recorded last."
        if hub_head and not contains(store, hub_head):
            return f"The audit chain was rewritten: event {hub_head.seq} differs from the hub's."
    return None
