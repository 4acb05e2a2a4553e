"""Adopts who may read and propose. Where both sides took something away, both takings hold."""

from typing import Any

from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.domain.records import Agent, Namespace
from memsteward_syncd.governance.agents import set_issuer
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.operations.recovery.news import News
from memsteward_syncd.operations.recovery.witnesses import Witness
from memsteward_syncd.store import agents, audit, memories
from memsteward_syncd.store.agents import Quarantine
from memsteward_syncd.store.database import Store

_TAKINGS = {"revoked", "quarantined", "rotated", "ungranted", "updated", "adopted"}


def adopt_roster(
    steward: Steward, witness: Witness, theirs: News, own: News, *, join: bool
) -> list[str]:
    """Returns the agents that both sides changed. Without `join`, nothing is added or widened."""
    store, roster, disputed = steward.store, witness.roster(), []
    for row in roster["namespaces"]:
        known_namespace = agents.get_namespace(store, row["name"])
        if (step := theirs.namespaces.get(row["name"])) and (join or known_namespace):
            closed = "closed" in (step, own.namespaces.get(row["name"]))
            if join or closed:
                state = {**row, **dict(known_namespace or {}), "open": row["open"] and not closed}
                agents.save_namespace(store, Namespace.model_validate(state))
            if not join and closed:
                audit.record(store, "namespace.closed", steward.actor, namespace=row["name"])
    _adopt_issuers(steward, theirs, own, join=join)
    for row in roster["agents"]:
        name, known = row["name"], agents.get(store, row["name"])
        their_steps, own_steps = theirs.steps[name], own.steps[name]
        if not their_steps or not (join or (known and _TAKINGS.intersection(their_steps))):
            continue
        agent = _as_told(row, theirs, known)
        if known and (not join or _TAKINGS.intersection(own_steps)):
            narrowed = _narrower(known, agent, "rotated" in own_steps, "rotated" in their_steps)
            disputed += [name] if narrowed != agent else []
            agent = narrowed
            audit.record(store, "agent.adopted", steward.actor, agent=name)
        agents.save(store, agent)
    return disputed


def adopt_quarantines(
    store: Store, witness: Witness, theirs: News, own: News, *, join: bool
) -> None:
    """Call it once the memories are adopted."""
    for name, steps in theirs.steps.items():
        last = next((it for it in reversed(steps) if it in ("quarantined", "released")), None)
        if last == "released" and join and "quarantined" not in own.steps[name]:
            agents.end_quarantine(store, name)
        elif last == "quarantined" and agents.get(store, name):
            recorded = witness.quarantine(name) if join else None
            agents.save_quarantine(store, recorded or _rebuilt(store, name, theirs))
        elif "revoked" in steps:
            agents.stay_revoked(store, name)


def _adopt_issuers(steward: Steward, theirs: News, own: News, *, join: bool) -> None:
    """Where the two sides differ about whose users may come in, nobody's may."""
    for name, issuer in theirs.issuers.items():
        known = agents.get_namespace(steward.store, name)
        if known is None or known.issuer == issuer:
            continue
        if join and name not in own.issuers:
            agents.save_namespace(steward.store, known.model_copy(update={"issuer": issuer}))
        else:
            set_issuer(steward, name, None)


def _as_told(row: dict[str, Any], theirs: News, known: Agent | None) -> Agent:
    """The events go to the hub ahead of the rows, and so may be newer."""
    name = row["name"]
    state = {**dict(known or {}), **row, **theirs.agents[name]}
    revoked = row["revoked"] or theirs.steps[name][-1] in ("revoked", "quarantined")
    state["revoked_at"] = (state.get("revoked_at") or clock.now()) if revoked else None
    return Agent.model_validate(state)


def _narrower(own: Agent, theirs: Agent, own_rotated: bool, they_rotated: bool) -> Agent:
    # Of two new tokens, nobody can say which one the operator meant to end.
    clash = own_rotated and they_rotated and own.token_hash != theirs.token_hash
    return theirs.model_copy(
        update={
            "token_hash": own.token_hash if own_rotated else theirs.token_hash,
            "grants": tuple(it for it in theirs.grants if it in own.grants),
            "clearance": min(own.clearance, theirs.clearance, key=SENSITIVITIES.index),
            "for_users": own.for_users and theirs.for_users,
            "revoked_at": theirs.revoked_at or own.revoked_at or (clock.now() if clash else None),
        }
    )


def _rebuilt(store: Store, name: str, theirs: News) -> Quarantine:
    """From events alone. A release brings back only a memory that the store had as it was then."""
    withdrawn, revisions = [], {}
    for memory_id, revision in theirs.quarantined.items():
        memory = memories.get(store, memory_id)
        if memory and memory.owner == name and memory.status == "archived":
            withdrawn.append(memory_id)
            if memory.undo_to == revision - 1 and theirs.revisions[memory_id] == revision:
                revisions[memory_id] = revision - 1, memory.revision
    told = theirs.agents[name]
    return Quarantine(
        agent=name,
        since=told.get("since"),
        was_revoked=told.get("was_revoked", True) or theirs.steps[name][-1] == "revoked",
        withdrawn=withdrawn,
        current_again=[],
        rejected=[],
        revisions=revisions,
    )
