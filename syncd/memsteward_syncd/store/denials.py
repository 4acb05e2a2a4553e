"""The ledger of what was taken away. It holds keyed hashes, and no text."""

import json
from collections.abc import Iterable, Iterator
from typing import Literal

from memsteward_syncd.domain.records import Record
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query

Reason = Literal["forgotten", "withdrawn", "restricted", "corrected", "superseded", "rejected"]


class Denial(Record):
    text_key: str
    item_id: str
    revision: int
    reason: Reason
    marks: dict[str, int]


@query
def add(store: Store, denial: Denial) -> None: ...
@query
def exist(store: Store) -> bool: ...
@query
def count_pushed(store: Store) -> int: ...
@query
def touching(
    store: Store, text_key: str, marks: list[str], item_id: str, target_id: str | None
) -> list[Denial]: ...
@query
def about(store: Store, item_id: str) -> list[Denial]: ...
@query
def forgot(store: Store, text_key: str) -> bool: ...
@query
def every(store: Store) -> Iterator[Denial]: ...
@query
def owed(store: Store, limit: int) -> list[Denial]: ...
@query
def settle(store: Store, denial: Denial) -> None: ...
@query
def owe_all(store: Store) -> None: ...
@query
def changed_memories(store: Store) -> list[str]: ...
@query
def reviewed_candidates(store: Store) -> list[str]: ...


def hash_keys(store: Store) -> list[str]:
    """The store's own key, then those of the lost or replaced stores whose entries it took on."""
    return [str(store.meta("hash_key")), *json.loads(store.meta("former_hash_keys") or "[]")]


def merge(store: Store, keys: Iterable[str], entries: Iterable[Denial]) -> None:
    _, *former = dict.fromkeys([*hash_keys(store), *keys])
    store.set_meta("former_hash_keys", json.dumps(former))
    for denial in entries:
        add(store, denial)
