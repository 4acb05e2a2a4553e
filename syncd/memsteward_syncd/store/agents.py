"""Agents and namespaces. Saving one queues it for the hub."""

import json
import sqlite3

from memsteward_syncd.domain.records import Agent, Namespace
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import outbox
from memsteward_syncd.store.database import Store


def get(store: Store, name: str) -> Agent | None:
    row = store.one("agents.get", name=name)
    return _agent(row) if row else None


def require(store: Store, name: str) -> Agent:
    if agent := get(store, name):
        return agent
    raise NotFoundError(f"No agent is named {name!r}. See `memsteward agent list`.")


def every(store: Store) -> list[Agent]:
    return [_agent(row) for row in store.all("agents.all")]


def save(store: Store, agent: Agent) -> None:
    store.run("agents.save", **agent.model_dump() | {"grants": json.dumps(agent.grants)})
    outbox.enqueue(store, "agent", agent.name)


def get_namespace(store: Store, name: str) -> Namespace | None:
    row = store.one("namespaces.get", name=name)
    return Namespace(**row) if row else None


def require_namespace(store: Store, name: str) -> Namespace:
    if namespace := get_namespace(store, name):
        return namespace
    raise NotFoundError(f"No namespace is named {name!r}. See `memsteward namespace list`.")


def namespaces(store: Store) -> list[Namespace]:
    return [Namespace(**row) for row in store.all("namespaces.all")]


def save_namespace(store: Store, namespace: Namespace) -> None:
    store.run("namespaces.save", **namespace.model_dump())
    outbox.enqueue(store, "namespace", namespace.name)


def _agent(row: sqlite3.Row) -> Agent:
    return Agent.model_validate(dict(row) | {"grants": json.loads(row["grants"])})
