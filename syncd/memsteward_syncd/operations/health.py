"""What is wrong now. `status`, `/healthz`, `doctor`, the metrics and the webhook all ask here."""

import shutil
import sqlite3
from collections.abc import Callable
from datetime import datetime, timedelta

from memsteward_syncd.home import Home, clock, presence
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import settings
from memsteward_syncd.store import chores, outbox
from memsteward_syncd.sync import health as flow
from memsteward_syncd.sync.link import greet

CHECKS = ("settings", "policy", "disk", "jobs", "webhook", "hub", "access", "backlog", "daemon")
WEBHOOK_FAILING = "webhook_failing_since"

# Each failing check, with its causes.
Problems = dict[str, list[str]]

_SPARE_BYTES = 100_000_000
_OVERDUE = timedelta(minutes=15)


def problems(host: Host, pulse: Callable[[], list[str]] | None = None) -> Problems:
    """`pulse` gives what only the daemon knows. By default, a running daemon is asked."""
    found = {name: _causes(check, host) for name, check in _ON_HOST.items()}
    found["hub"] = _causes(_hub, host)
    if found["hub"]:
        found["backlog"] = flow.describe(outbox.stuck(host.store))
    else:
        found |= {"access": _causes(_access, host), "backlog": _causes(_backlog, host)}
    known = " ".join(cause for causes in found.values() for cause in causes)
    told = pulse() if pulse else _ask_daemon(host.home)
    found["daemon"] = [it for it in told if it.partition(": ")[2] not in known or ": " not in it]
    return {name: causes for name, causes in found.items() if causes}


def inbox_age(host: Host) -> timedelta:
    return timedelta(seconds=host.hub.call("inbox_age", {})["seconds"])


def _causes(check: Callable[[Host], list[str]], host: Host) -> list[str]:
    try:
        return check(host)
    except (HostError, sqlite3.OperationalError, OSError) as error:
        return [str(error)]


def _policy(host: Host) -> list[str]:
    host.steward.policy()
    return []


def _disk(host: Host) -> list[str]:
    free = shutil.disk_usage(host.home.root).free
    if free >= 2 * host.home.store.stat().st_size + _SPARE_BYTES:
        return []
    return [
        f"The disk is nearly full: {free // 10**6} MB are free. A backup or an erasure needs twice "
        "the store's size."
    ]


def _jobs(host: Host) -> list[str]:
    return [f"The {job} job failed: {error}" for job, error in chores.failures(host.store).items()]


def _webhook(host: Host) -> list[str]:
    since = host.store.meta(WEBHOOK_FAILING)
    if since and abs(clock.now() - datetime.fromisoformat(since)) > timedelta(hours=1):
        return ["The webhook has taken no message for an hour. `memsteward webhook` tries it."]
    return []


def _hub(host: Host) -> list[str]:
    greet(host.store, host.hub)
    return []


def _access(host: Host) -> list[str]:
    faults = host.hub.call("probe_access", {})
    more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
    remedy = "Run `memsteward db migrate`, or the output of `memsteward db sql`."
    return (
        [f"The hub's rights are wrong: {'; '.join(faults[:5])}{more}. {remedy}"] if faults else []
    )


def _backlog(host: Host) -> list[str]:
    waited = inbox_age(host)
    found = flow.problems(host.store, is_waiting=bool(waited))
    if waited > _OVERDUE:
        found.append(f"A proposal has waited for {waited // timedelta(minutes=1)} minutes.")
    return found


def _ask_daemon(home: Home) -> list[str]:
    """Over HTTP, since a daemon with a full disk cannot write down what ails it."""
    daemon = presence.find(home)
    if daemon is None:
        return []
    if daemon.metrics_url is None:
        return [] if daemon.url else ["The daemon is still starting."]

    import httpx

    from memsteward_syncd.home.http import http_client

    url = f"{daemon.metrics_url.removesuffix('/metrics')}/pulse"
    try:
        with http_client(httpx.Client, url, seconds=10) as http:
            return list(http.get(url).raise_for_status().json())
    except httpx.HTTPError:
        return [f"The daemon (process {daemon.pid}) does not answer."]


_ON_HOST: dict[str, Callable[[Host], list[str]]] = {
    "settings": lambda host: settings.faults(host.home),
    "policy": _policy,
    "disk": _disk,
    "jobs": _jobs,
    "webhook": _webhook,
}
