"""Agents and namespaces. Saving one queues it for the hub."""

from memsteward_syncd.domain.records import Agent, Namespace, Record, Time
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import outbox
from memsteward_syncd.store.database import Row, Store
from memsteward_syncd.store.query import query


class Quarantine(Record):
    agent: str
    since: Time | None
    was_revoked: bool
    withdrawn: list[str]
    # What the withdrawn memories had superseded.
    current_again: list[str]
    rejected: list[str]
    # For each changed memory, its revision before and after.
    revisions: dict[str, tuple[int, int]]


@query
def get(store: Store, name: str) -> Agent | None: ...
@query
def every(store: Store) -> list[Agent]: ...
@query
def activity(store: Store, name: str) -> Row: ...
@query
def last_seen(store: Store) -> dict[str, str]: ...
@query
def stay_revoked(store: Store, name: str) -> bool: ...
@query
def end_quarantine(store: Store, name: str) -> None: ...
@query
def get_namespace(store: Store, name: str) -> Namespace | None: ...
@query
def namespaces(store: Store) -> list[Namespace]: ...
@query
def _save(store: Store, agent: Agent) -> None: ...
@query
def _save_namespace(store: Store, namespace: Namespace) -> None: ...
@query
def _quarantine(store: Store, name: str) -> str | None: ...
@query
def _save_quarantine(store: Store, name: str, record: str) -> None: ...


def require(store: Store, name: str) -> Agent:
    if agent := get(store, name):
        return agent
    raise NotFoundError(f"No agent is named {name!r}. See `memsteward agent list`.")


def save(store: Store, agent: Agent) -> None:
    _save(store, agent)
    outbox.enqueue(store, "agent", agent.name)


def require_namespace(store: Store, name: str) -> Namespace:
    if namespace := get_namespace(store, name):
        return namespace
    raise NotFoundError(f"No namespace is named {name!r}. See `memsteward namespace list`.")


def save_namespace(store: Store, namespace: Namespace) -> None:
    _save_namespace(store, namespace)
    outbox.enqueue(store, "namespace", namespace.name)


def quarantine(store: Store, name: str) -> Quarantine | None:
    record = _quarantine(store, name)
    return Quarantine.model_validate_json(record) if record else None


def save_quarantine(store: Store, imposed: Quarantine) -> None:
    _save_quarantine(store, imposed.agent, imposed.model_dump_json())
