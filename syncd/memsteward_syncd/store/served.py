"""The hub's read log, mirrored. `agent` is None for callers without a token."""

from datetime import datetime
from typing import Any

from memsteward_syncd.store.database import Row, Store
from memsteward_syncd.store.query import query


@query
def add(store: Store, memory_id: str, revision: int, **read: Any) -> None: ...
@query
def to_agent(store: Store, id: str, agent: str | None) -> bool: ...
@query
def readers(store: Store, id: str) -> list[Row]: ...
@query
def prune(store: Store, before: datetime) -> int: ...
@query
def count(store: Store) -> int: ...
@query
def keep_first_and_last(store: Store) -> None: ...
