"""Candidates. Saving one that came from the hub queues its receipt."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import ids, outbox
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


@dataclass(frozen=True)
class Filter:
    namespace: str | None = None
    agent: str | None = None
    gate: str | None = None
    via: str | None = None
    rule: str | None = None
    subject: str | None = None
    include_deferred: bool = True

    @property
    def due(self) -> datetime | None:
        return None if self.include_deferred else clock.now()


@query
def get(store: Store, id: str) -> Candidate | None: ...
@query
def ids_starting(store: Store, prefix: str) -> list[str]: ...
@query
def exist(store: Store) -> bool: ...
@query
def with_text(store: Store, text_key: str | None, status: str) -> list[Candidate]: ...
@query
def sharing_text(store: Store, text_key: str) -> list[Candidate]: ...
@query
def about(store: Store, id: str) -> list[Candidate]: ...
@query
def folded_into(store: Store, id: str) -> list[Candidate]: ...
@query
def tied_to(store: Store, id: str) -> list[Candidate]: ...
@query
def same_feedback(store: Store, candidate: Candidate) -> Candidate | None: ...
@query
def proposed_since(store: Store, since: datetime) -> Iterator[Candidate]: ...
@query
def reviewed_since(store: Store, since: datetime) -> list[Candidate]: ...
@query
def nth_latest(store: Store, number: int, since: datetime) -> str | None: ...
@query
def deferred(store: Store, limit: int, offset: int, *, at: datetime) -> list[Candidate]: ...
@query
def decided(store: Store, limit: int, offset: int) -> list[Candidate]: ...
@query
def remembered(store: Store, since: datetime, until: datetime, limit: int) -> list[Candidate]: ...
@query
def approved_automatically(store: Store, agent: str, since: datetime) -> int: ...
@query
def approved_for_subject(store: Store, namespace: str, subject: str, since: datetime) -> int: ...
@query
def of_subject(store: Store, namespace: str, subject: str) -> list[Candidate]: ...
@query
def subjects(store: Store) -> list[tuple[str, str]]: ...
@query
def namespaces_of(store: Store, subject: str) -> list[str]: ...
@query
def unlink(store: Store, namespace: str, subject: str) -> None: ...
@query
def count_waiting(
    store: Store, namespace: str | None = None, subject: str | None = None
) -> int: ...
@query
def count_due(store: Store, at: datetime) -> int: ...
@query
def count_curated(store: Store, action: str) -> int: ...
@query
def is_backed(store: Store, id: str, agent: str) -> bool: ...
@query
def in_open_merge(store: Store, id: str) -> bool: ...
@query
def waiting_ids(store: Store) -> list[str]: ...
@query
def ways_in(store: Store) -> list[str]: ...
@query
def _waiting(store: Store, chosen: Filter, **page: Any) -> list[Candidate]: ...
@query
def _ranked(store: Store, chosen: Filter, **page: Any) -> dict[str, str]: ...
@query
def _save(store: Store, candidate: Candidate) -> None: ...


def require(store: Store, given: str) -> Candidate:
    """The candidate with this id, or the only one whose id starts so."""
    candidate_id = ids.complete(store, ids_starting, given)
    if candidate_id and (candidate := get(store, candidate_id)):
        return candidate
    raise NotFoundError(f"No candidate has the id {given!r}. See `memsteward review list`.")


def waiting(
    store: Store, chosen: Filter | None = None, *, limit: int = -1, offset: int = 0
) -> Iterator[Candidate]:
    """Pending candidates, oldest first."""
    chosen = chosen or Filter()
    return iter(_waiting(store, chosen, due=chosen.due, limit=limit, offset=offset))


def ranked(store: Store, chosen: Filter, *, limit: int = -1, offset: int = 0) -> dict[str, str]:
    """Each waiting id with the main reason why it waits, most pressing first."""
    return _ranked(store, chosen, due=chosen.due, limit=limit, offset=offset)


def save(store: Store, candidate: Candidate, **changes: Any) -> Candidate:
    saved = candidate.model_copy(update={**changes, "version": candidate.version + 1})
    _save(store, saved)
    if (saved.disputed and saved.status == "pending") or (candidate.disputed and candidate.version):
        outbox.enqueue(store, "contest", saved.id)
    if saved.via == "hub":
        outbox.enqueue(store, "receipt", saved.id)
    return saved
