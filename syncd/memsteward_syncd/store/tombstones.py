"""What is left of erased memories: their ids. `denials` has keyed hashes of their texts."""

from datetime import datetime

from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@query
def add(store: Store, id: str, revision: int, at: datetime) -> None: ...
@query
def revision(store: Store, id: str) -> int | None: ...
@query
def ids(store: Store, namespace: str | None = None) -> list[str]: ...
@query
def ids_starting(store: Store, prefix: str) -> list[str]: ...
@query
def count(store: Store) -> int: ...
