"""The inbox rows that propose nothing themselves. Adding one queues its receipt."""

from memsteward_syncd.domain.records import Request
from memsteward_syncd.store import outbox
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@query
def get(store: Store, id: str) -> Request | None: ...
@query
def unlink(store: Store, namespace: str, subject: str) -> None: ...
@query
def _add(store: Store, request: Request) -> None: ...


def add(store: Store, request: Request) -> None:
    with store.transaction():
        _add(store, request)
        outbox.enqueue(store, "receipt", request.id)
