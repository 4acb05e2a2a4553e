"""Counts and summaries of the store, for the CLI and the console."""

from collections import Counter, defaultdict
from typing import Any

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.store import agents, candidates, counts, memories
from memsteward_syncd.store.database import Store

_PERIODS = ("current", "past", "future", "archived")
_STATUSES = ("pending", "approved", "rejected", "duplicate")


def agent_summaries(store: Store) -> list[dict[str, Any]]:
    last_seen = agents.last_seen(store)
    summaries = []
    for agent in agents.every(store):
        state = "revoked" if agent.revoked_at else "active"
        summaries.append(
            agent.model_dump(mode="json", exclude={"token_hash"})
            | agents.activity(store, agent.name)
            | {
                "state": "quarantined" if agents.quarantine(store, agent.name) else state,
                "last_seen": last_seen.get(agent.name),
            }
        )
    return summaries


def namespace_summaries(store: Store) -> list[dict[str, Any]]:
    held = memories.totals(store)
    proposed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, status, total in counts.candidates(store):
        proposed[name][status] = total
    active = [agent for agent in agents.every(store) if not agent.revoked_at]
    return [
        {
            "name": namespace.name,
            "open": namespace.open,
            "issuer": namespace.issuer,
            "agents": [agent.name for agent in active if namespace.name in agent.grants],
            "memories": {period: held[namespace.name][period] for period in _PERIODS},
            "candidates": {status: proposed[namespace.name][status] for status in _STATUSES},
        }
        for namespace in agents.namespaces(store)
    ]


def overview(store: Store, namespace: str | None) -> dict[str, dict[str, int]]:
    chosen = [it for it in namespace_summaries(store) if namespace in (None, it["name"])]
    return {
        "memories": {name: sum(it["memories"][name] for it in chosen) for name in _PERIODS},
        "candidates": {name: sum(it["candidates"][name] for it in chosen) for name in _STATUSES},
        "findings": counts.findings(store, namespace),
    }


def support(store: Store, memory: Memory) -> dict[str, list[str]]:
    """Who else said it, each counted once, and every source given for it."""
    repeats = candidates.folded_into(store, memory.id)
    distrusted = {it.agent for it in repeats if agents.quarantine(store, it.agent or "")}
    trusted = [repeat for repeat in repeats if repeat.agent not in distrusted]
    feedback = candidates.about(store, memory.id)
    return {
        "corroborated_by": sorted({it.proposer for it in trusted if it.corroborates}),
        "sources": list(
            dict.fromkeys([memory.content.source, *(it.note for it in trusted if it.note)])
        ),
        "helpful_to": sorted({it.proposer for it in feedback if it.verdict == "helpful"}),
    }
