"""What the store remembers of imported records, and of the files that they cite."""

from collections.abc import Iterator
from dataclasses import dataclass

from memsteward_syncd.store.database import Row, Store
from memsteward_syncd.store.query import query


@dataclass(frozen=True)
class Origin:
    key: str
    collection: str
    digest: str
    # Its state in the source, or `deleted` once that no longer lists it.
    state: str
    candidate_id: str | None = None
    item_id: str | None = None


@query
def get(store: Store, key: str) -> Origin | None: ...
@query
def save(store: Store, origin: Origin) -> None: ...
@query
def is_shared(store: Store, origin: Origin) -> bool: ...
@query
def project(store: Store, collection: str) -> str | None: ...
@query
def save_project(store: Store, collection: str, project: str) -> None: ...
@query
def cite(store: Store, candidate_id: str | None, path: str, fingerprint: str) -> None: ...
@query
def cited(store: Store) -> list[Row]: ...
@query
def _page(store: Store, collection: str, after: str, limit: int = 500) -> list[Origin]: ...


def pages(store: Store, collection: str) -> Iterator[list[Origin]]:
    after = ""
    while page := _page(store, collection, after):
        yield page
        after = page[-1].key
