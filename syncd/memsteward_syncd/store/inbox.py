"""Inbox rows that could not be governed, and when each is tried again."""

from datetime import datetime

from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@query
def set_aside(store: Store, id: str, error: str, retry_at: datetime) -> None: ...
@query
def faults(store: Store) -> dict[str, str]: ...
@query
def clear_fault(store: Store, id: str) -> None: ...
@query
def clear_faults(store: Store) -> None: ...
