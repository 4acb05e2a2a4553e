"""How the host is doing."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memsteward_syncd.home import presence
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import GatewaySettings, LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.operations import health, judge_model, word_vectors
from memsteward_syncd.store import candidates, memories, outbox
from memsteward_syncd.store.work import count_held
from memsteward_syncd.sync.health import last_sync
from memsteward_syncd.sync.link import greet


@dataclass(frozen=True)
class Status:
    healthy: bool
    problems: list[str]
    daemon: str
    hub: str
    # All three are None while no daemon serves them.
    url: str | None
    console_url: str | None
    metrics_url: str | None
    anon_key: str
    memories: int
    pending: int
    # Handoffs and task updates that the gates keep from other agents.
    held_work: int
    # None when the hub did not answer.
    inbox: int | None
    outbox: int
    last_sync: datetime | None
    # The models and tables that are still being prepared. Everything works meanwhile, less well.
    warming: list[str]


def status(host: Host) -> Status:
    store = host.store
    inbox, warming = None, []
    found = health.problems(host)
    with suppress(HostError):
        if "hub" not in found:
            hello = greet(store, host.hub)
            inbox = int(hello["inbox"])
            warming = _warming(host, hello)
    problems = list(dict.fromkeys(cause for causes in found.values() for cause in causes))
    daemon = presence.find(host.home)
    return Status(
        healthy=not problems,
        problems=problems,
        daemon="stopped" if daemon is None else "running" if daemon.url else "starting",
        hub=host.hub.settings.kind,
        url=daemon.url if daemon else None,
        console_url=daemon.console_url if daemon else None,
        metrics_url=daemon.metrics_url if daemon else None,
        anon_key=_anon_key(host),
        memories=sum(counts["current"] for counts in memories.totals(store).values()),
        pending=candidates.count_waiting(store),
        held_work=count_held(store),
        inbox=inbox,
        outbox=outbox.size(store),
        last_sync=last_sync(store),
        warming=warming,
    )


def _warming(host: Host, hello: dict[str, Any]) -> list[str]:
    due = {
        "search index": hello["reindex_is_due"] or outbox.has_backfill(host.store),
        "word vectors": word_vectors.is_warming(host, hello),
        "judge model": judge_model.is_warming(host),
    }
    return [name for name, is_due in due.items() if is_due]


def _anon_key(host: Host) -> str:
    try:
        return agent_address(host)[1]
    except HostError:
        # The fault in the settings is among the problems.
        return LocalSecrets.ensure(host.home).anon_key


def agent_address(host: Host) -> tuple[str, str]:
    """The URL and anon key for agents: the gateway, else Supabase, else where `up` will serve."""
    key, hub = LocalSecrets.ensure(host.home).anon_key, host.hub.settings
    if (daemon := presence.find(host.home)) and daemon.url:
        return daemon.url, key
    if hub.project_url and hub.anon_key:
        return hub.project_url, hub.anon_key
    return f"http://127.0.0.1:{GatewaySettings.load(host.home).port}", key
