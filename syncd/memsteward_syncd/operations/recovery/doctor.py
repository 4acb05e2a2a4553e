"""Checks of a host and its hub, each failure with its remedy."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from memsteward_syncd.home import presence
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import health
from memsteward_syncd.operations.recovery import drift
from memsteward_syncd.store import candidates, outbox
from memsteward_syncd.sync.anchoring import check_chain
from memsteward_syncd.sync.link import greet

_RESTORE = "Run `memsteward restore` with a file from the home's backups folder."
_OWN_FILES = ("store.db*", "*.toml", "hub", "run", "backups", "backups/*", "reports", "reports/*")
_AGAIN = "Mend that, then run `memsteward doctor` again."
_SYNC = "Remove the cause, then run `memsteward sync`."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    remedy: str | None = None


class _FailedError(HostError):
    def __init__(self, detail: str, remedy: str) -> None:
        super().__init__(detail)
        self.remedy = remedy


def examine(host: Host) -> Iterator[Check]:
    """What `status` checks, and what takes too long for it."""
    problems = health.problems(host)

    def shared(name: str, well: str, remedy: str = _AGAIN) -> Check:
        causes = problems.get(name)
        return Check(name, False, " ".join(causes), remedy) if causes else Check(name, True, well)

    yield _run("file modes", _file_modes, host)
    yield _run("store", _store, host)
    yield shared("disk", "It has room.", "Free some disk space.")
    yield shared("settings", "All are known and valid.")
    yield shared("policy", "It is valid.")
    yield _run("model", _model, host)
    yield _run("audit chain", _audit_chain, host)
    yield shared("jobs", "None is failing.", _SYNC)
    yield shared("webhook", "No message is overdue.")
    yield shared("daemon", "It is syncing." if presence.find(host.home) else "None is running.")
    yield (schema := _run("hub schema", _schema, host))
    if schema.ok:
        yield _run("pgvector", _pgvector, host)
        yield shared("access", "anon and authenticated have what agents need, and no more.")
        queued, pending = outbox.size(host.store), candidates.count_waiting(host.store)
        yield shared("backlog", f"Outbox {queued}, to review {pending}.", _SYNC)
        yield _run("drift", _drift, host)


def _run(name: str, check: Callable[[Host], str], host: Host) -> Check:
    try:
        return Check(name, True, check(host))
    except _FailedError as error:
        return Check(name, False, str(error), error.remedy)
    except HostError as error:
        return Check(name, False, str(error), _AGAIN)


def _file_modes(host: Host) -> str:
    root = host.home.root
    private = [path for pattern in _OWN_FILES for path in root.glob(pattern)]
    if loose := [str(path) for path in private if path.exists() and path.stat().st_mode & 0o077]:
        remedy = f"Run: chmod go= {shlex.join(loose)}"
        raise _FailedError(f"Others have rights on {', '.join(loose)}.", remedy)
    return "Only the owner can read the home."


def _store(host: Host) -> str:
    if verdict := host.store.damage(thorough=False):
        raise _FailedError(f"SQLite finds damage: {verdict}", _RESTORE)
    size = host.home.store.stat().st_size
    return f"Format version {host.store.format_version}, {size / 10**6:.1f} MB."


def _model(host: Host) -> str:
    try:
        host.embedder.embed_query("ready")
    except HostError as error:
        remedy = "Mend that, or choose another with `memsteward embedding use`."
        raise _FailedError(str(error), remedy) from None
    return f"{host.embedder.model} answers, in {host.embedder.dimensions} dimensions."


def _audit_chain(host: Host) -> str:
    check = check_chain(host.store, host.hub)
    if check.fault:
        remedy = f"{_RESTORE} If this store is only an old copy, run `memsteward take-over`."
        raise _FailedError(check.fault, remedy)
    return f"Its {check.events} events are whole."


def _schema(host: Host) -> str:
    hello = greet(host.store, host.hub)
    return f"Version {hello['schema_version']}, on the {host.hub.settings.kind} hub."


def _pgvector(host: Host) -> str:
    state = host.hub.call("inspect", {})
    if [int(part) for part in re.findall(r"\d+", state["pgvector"])[:2]] < [0, 8]:
        remedy = "Upgrade pgvector on the server, then run: alter extension vector update;"
        raise _FailedError(f"pgvector {state['pgvector']} is older than 0.8.", remedy)
    return f"{state['pgvector']}, on Postgres {state['postgres']}."


def _drift(host: Host) -> str:
    found = drift.find(host)
    if found.counts():
        detail = f"The hub differs from the store ({found.describe()})."
        raise _FailedError(detail, "Run `memsteward sync --repair`.")
    return "The hub agrees with the store."
