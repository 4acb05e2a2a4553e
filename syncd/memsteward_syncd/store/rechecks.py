"""What has changed since the waiting candidates were compared with it."""

from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@query
def add(store: Store, item_id: str, subject: str | None) -> None: ...
@query
def due(store: Store, limit: int) -> list[str]: ...
@query
def done(store: Store, item_ids: list[str]) -> None: ...
@query
def named_by_waiting(store: Store, item_ids: list[str]) -> list[tuple[str, str]]: ...
