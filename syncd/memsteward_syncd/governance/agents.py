"""Who may propose and read: agents, their tokens and grants, and namespaces."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from memsteward_syncd.domain.records import Agent, Namespace
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import agents, audit


def new_token() -> str:
    return f"mst_{secrets.token_hex(32)}"


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def add(steward: Steward, name: str, namespaces: Sequence[str], **limits: Any) -> str:
    """Create an agent and return its token, of which only the hash is kept.

    `limits` are `clearance`, `per_minute`, `auto_per_day` and `for_users`.
    """
    token = new_token()
    with steward.store.transaction():
        if known := agents.get(steward.store, name):
            flag = " --reinstate" if known.revoked_at else ""
            raise HostError(
                f"An agent named {name} exists. For a new token, run "
                f"`memsteward agent rotate {name}{flag}`."
            )
        fields = {"name": name, "token_hash": hash_token(token)}
        _save(steward, "added", fields, grants=tuple(dict.fromkeys(namespaces)), **limits)
    return token


def update(steward: Steward, name: str, **limits: Any) -> Agent:
    with steward.store.transaction():
        return _save(steward, "updated", dict(agents.require(steward.store, name)), **limits)


def grant(steward: Steward, name: str, namespace: str) -> Agent:
    with steward.store.transaction():
        agent = agents.require(steward.store, name)
        if namespace in agent.grants:
            return agent
        return _save(steward, "granted", dict(agent), grants=(*agent.grants, namespace))


def ungrant(steward: Steward, name: str, namespace: str) -> Agent:
    with steward.store.transaction():
        agent = agents.require(steward.store, name)
        if namespace not in agent.grants:
            raise HostError(f"{name} is not granted {namespace}.")
        remaining = tuple(granted for granted in agent.grants if granted != namespace)
        return _save(steward, "ungranted", dict(agent), grants=remaining)


def rotate(steward: Steward, name: str, *, reinstate: bool = False) -> str:
    """Replace the token. Only with `reinstate` does a revoked agent get one."""
    token = new_token()
    with steward.store.transaction():
        agent = agents.require(steward.store, name)
        if agents.quarantine(steward.store, name):
            raise HostError(f"{name} is in quarantine. Run `memsteward agent release {name}`.")
        if agent.revoked_at and not reinstate:
            raise HostError(f"{name} is revoked. Add --reinstate to give it a new token.")
        _save(steward, "rotated", dict(agent), token_hash=hash_token(token), revoked_at=None)
    return token


def revoke(steward: Steward, name: str) -> Agent:
    with steward.store.transaction():
        agent = agents.require(steward.store, name)
        if agent.revoked_at:
            # If a quarantine revoked it, ending that must not bring the token back.
            if agents.stay_revoked(steward.store, name):
                audit.record(steward.store, "agent.revoked", steward.actor, agent=name)
            return agent
        return _save(steward, "revoked", dict(agent), revoked_at=clock.now())


def ensure_namespace(steward: Steward, name: str) -> Namespace:
    with steward.store.transaction():
        if known := agents.get_namespace(steward.store, name):
            return known
        try:
            namespace = Namespace(name=name)
        except ValidationError as error:
            raise HostError(f"Namespace {describe_invalid(error)}.") from None
        agents.save_namespace(steward.store, namespace)
        audit.record(steward.store, "namespace.created", steward.actor, namespace=name)
        return namespace


def set_open(steward: Steward, name: str, is_open: bool) -> Namespace:
    """An open namespace takes proposals without a token. Opening creates a missing one."""
    with steward.store.transaction():
        if is_open:
            ensure_namespace(steward, name)
        namespace = agents.require_namespace(steward.store, name)
        if namespace.open != is_open:
            namespace = namespace.model_copy(update={"open": is_open})
            agents.save_namespace(steward.store, namespace)
            action = "namespace.opened" if is_open else "namespace.closed"
            audit.record(steward.store, action, steward.actor, namespace=name)
        return namespace


def set_issuer(steward: Steward, name: str, issuer: str | None) -> Namespace:
    """Lets that issuer's signed-in users in, or with None nobody's."""
    with steward.store.transaction():
        if issuer:
            ensure_namespace(steward, name)
        namespace = agents.require_namespace(steward.store, name)
        if issuer and namespace.issuer not in (None, issuer):
            raise HostError(
                f"{name} is open to the users of {namespace.issuer}. Another issuer's user with "
                "the same `sub` would get their memory. If you mean that, first run "
                f"`memsteward namespace users {name} --none`."
            )
        if namespace.issuer != issuer:
            namespace = namespace.model_copy(update={"issuer": issuer})
            agents.save_namespace(steward.store, namespace)
            action = "namespace.users_admitted" if issuer else "namespace.users_shut_out"
            audit.record(steward.store, action, steward.actor, namespace=name, issuer=issuer)
        return namespace


def _save(steward: Steward, change: str, fields: dict[str, Any], **changes: Any) -> Agent:
    for namespace in changes.get("grants", ()):
        ensure_namespace(steward, namespace)
    try:
        agent = Agent.model_validate(fields | changes)
    except ValidationError as error:
        raise HostError(f"Agent {describe_invalid(error)}.") from None
    agents.save(steward.store, agent)
    audit.record(
        steward.store,
        f"agent.{change}",
        steward.actor,
        agent=agent.name,
        **agent.model_dump(
            include={"grants", "clearance", "per_minute", "auto_per_day", "for_users"}
        ),
    )
    return agent
