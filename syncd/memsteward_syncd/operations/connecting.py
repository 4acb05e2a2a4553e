"""Connects the host to a hub, and carries its work over from the one before."""

import os
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.home import Home, clock, presence, write_private
from memsteward_syncd.home.errors import FencedError, HostError
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.connection import HubConnection, HubSettings
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.hub.transports.database_url import parse_database_url
from memsteward_syncd.hub.transports.project import parse_key, parse_project_url
from memsteward_syncd.operations import syncing
from memsteward_syncd.store import audit, candidates, memories, outbox, requests
from memsteward_syncd.sync import documents, health, pull, push, working_state
from memsteward_syncd.sync.link import Link, greet

Progress = Callable[[str], None]

# For calls that the daemon's gateway had already sent to the old hub.
_IN_FLIGHT_SECONDS = 1


@dataclass(frozen=True)
class Connection:
    """The hub and what it gets. Holds no secret."""

    hub: str
    address: str | None
    max_sensitivity: str
    bodies: bool
    # Current memories by what the hub gets of them.
    whole: int
    summary_only: int
    kept_on_host: int


def settings_for(url: str, secret_key: str | None, anon_key: str | None) -> HubSettings:
    """A database URL stands alone. A project's URL needs its secret key."""
    if not is_project_url(url):
        if anon_key:
            raise HostError("The anon key goes with a project's URL, not with a database URL.")
        parse_database_url(url.strip())
        return HubSettings(database_url=url.strip())
    return HubSettings(
        project_url=parse_project_url(url),
        secret_key=parse_key(secret_key or ""),
        anon_key=parse_key(anon_key) if anon_key else None,
    )


def is_project_url(url: str) -> bool:
    return url.strip().lower().startswith(("http://", "https://"))


def describe(host: Host) -> Connection:
    publishing, settings = host.publishing(), host.hub.settings
    counts = {"whole": 0, "summary_only": 0, "kept_on_host": 0}
    for memory in memories.find(host.store, memories.Filter()):
        shown = publishing.publication(memory.content)
        counts["kept_on_host" if shown is None else "whole" if shown.body else "summary_only"] += 1
    return Connection(
        hub=settings.kind,
        address=settings.address,
        max_sensitivity=publishing.max_sensitivity,
        bodies=publishing.bodies,
        **counts,
    )


def set_publishing(host: Host, changes: dict[str, Any]) -> None:
    """The next push withdraws or adds text to match."""
    _refuse_for_embedded(host.hub.settings, changes)
    chosen = PublishSettings.load(host.home).model_copy(update=changes)
    with FileLock(host.home.lock("sync"), mode=0o600):
        chosen.save(host.home)
    _record(host, "hub.publishing_changed")


def connect(
    home: Home,
    target: HubSettings,
    publishing: dict[str, Any] | None = None,
    *,
    force: bool = False,
    progress: Progress = lambda _: None,
) -> None:
    """Make `target` the home's hub, and fill it. `publishing` changes PublishSettings' fields.

    Nothing is stored until the new hub has answered and the old one is drained. `force` goes on
    without the old hub, and stores the connection even if the new hub belongs to another host.
    """
    _refuse_for_embedded(target, publishing or {})
    if os.environ.get("MEMSTEWARD_DATABASE_URL", "") not in ("", target.database_url):
        raise HostError("MEMSTEWARD_DATABASE_URL would override this connection. Unset it first.")
    if HubSettings.load(home) != target and not force:
        finish_interrupted(home)
    with FileLock(home.lock("connect"), mode=0o600), ExitStack() as hosts:
        new = hosts.enter_context(Host(home, hub=HubConnection(home, target, progress)))
        progress(f"Checking {target.address or 'the embedded hub'} ...")
        hub_id = _check(new, force)
        is_known = hub_id == new.store.meta("hub_id") or target == HubSettings.load(home)
        old = None
        if previous := _previous(home, target):
            old = hosts.enter_context(Host(home, hub=HubConnection(home, previous, progress)))
            is_same, is_lost = _drain(old, hub_id, force, progress)
            old = None if is_same or is_lost else old
            if old or (not is_same and previous.kind == "embedded"):
                write_private(_former_file(home), previous.model_dump_json())
        _switch(old, new, _publishing_for(home, is_known).model_copy(update=publishing or {}))
        progress("Filling the hub ...")
        _fill(new)
        if old:
            _retire(old, progress)
        elif (former := _former(home)) and former.kind == "embedded":
            EmbeddedHub(home).destroy()
        _former_file(home).unlink(missing_ok=True)


def finish_interrupted(home: Home) -> None:
    """Take what reached the hub that a killed `connect` had left, and remove an embedded one."""
    if not _former_file(home).exists():
        return
    with suppress(Timeout), FileLock(home.lock("connect"), mode=0o600, timeout=0):
        if former := _former(home):
            try:
                _finish_leaving(home, former)
            except HostError as error:
                raise HostError(
                    f"A move from the old hub is unfinished. {error} Run `memsteward connect` "
                    "again, with --force to give up what waits there."
                ) from None
        _former_file(home).unlink(missing_ok=True)


def _finish_leaving(home: Home, former: HubSettings) -> None:
    with Host(home, hub=HubConnection(home, former)) as old:
        hello = old.hub.call("hello", {})
        if hello["inbox"] or hello["working_state"]["unmirrored"]:
            with FileLock(home.lock("sync"), mode=0o600):
                _take_latecomers(old, Link(old.store, old.hub))
        _retire(old, lambda _: None)
    if former.kind == "embedded" and EmbeddedHub(home).exists():
        raise HostError("It still holds proposals.")


def _former(home: Home) -> HubSettings | None:
    """The hub of an unfinished move, once the settings name another."""
    if not _former_file(home).exists():
        return None
    former = HubSettings.model_validate_json(_former_file(home).read_bytes())
    return None if former == HubSettings.load(home) else former


def _former_file(home: Home) -> Path:
    return home.folder("run") / "former-hub.json"


def _check(new: Host, force: bool) -> str:
    settings = new.hub.settings
    try:
        hub_id = str(greet(new.store, new.hub)["hub_id"])
    except FencedError as error:
        if not force:
            raise FencedError(f"{error} Before that, connect again with --force.") from None
        settings.save(new.home)
        raise FencedError(f"The connection is stored, but not in use. {error}") from None
    if settings.database_url and not force:
        schema.ensure_gateway_login(
            settings.database_url, LocalSecrets.ensure(new.home).gateway_password
        )
    if settings.project_url and settings.anon_key:
        from memsteward_syncd.gateway.project import ProjectBackend

        ProjectBackend(settings.project_url, settings.anon_key).embedding_model()
    return hub_id


def _previous(home: Home, target: HubSettings) -> HubSettings | None:
    stored = HubSettings.load(home)
    if stored.kind != "embedded" and stored != target:
        return stored
    if stored == target and (former := _former(home)):
        return former
    # Also when an earlier move from the embedded hub was interrupted.
    if target.kind != "embedded" and EmbeddedHub(home).exists():
        return HubSettings()
    return None


def _drain(old: Host, new_hub_id: str, force: bool, progress: Progress) -> tuple[bool, bool]:
    """Whether the old hub is the new one, and whether it could not be drained."""
    is_same = False
    try:
        # The same id means another route to the same hub, or a restored dump of it.
        is_same = greet(old.store, old.hub)["hub_id"] == new_hub_id
        progress("Draining the old hub's inbox ...")
        unread = [row for row in syncing.sync(old, thorough=False).stuck if row.kind == "inbox"]
        if unread:
            raise HostError(" ".join(health.describe(unread)))
    except HostError as error:
        # New credentials for the hub in use: the old ones need not work any more.
        is_in_use = old.hub.settings == HubSettings.load(old.home)
        if force or (
            is_in_use and old.hub.settings.address and old.store.meta("hub_id") == new_hub_id
        ):
            return is_same, True
        raise HostError(
            f"The old hub could not be drained, so nothing was changed. {error} "
            "To leave behind what waits there, add --force."
        ) from None
    return is_same, False


def _publishing_for(home: Home, is_known: bool) -> PublishSettings:
    """Permission to send more than the default is for one hub, and does not pass to another."""
    current = PublishSettings.load(home)
    return current if is_known or HubSettings.load(home).kind == "embedded" else _stricter(current)


def _switch(old: Host | None, new: Host, publishing: PublishSettings) -> None:
    """Under the sync lock, so that a running daemon sees the move as one step."""
    home, store = new.home, new.store
    with FileLock(home.lock("sync"), mode=0o600):
        old_link = Link(store, old.hub) if old else None
        # Agents go first: the gateway follows the settings at once, and tokens must go on working.
        link = Link(store, new.hub)
        while entries := outbox.due(
            store,
            up_to_version=outbox.newest_version(store),
            priority=outbox.PRIORITY["agent"],
            at=clock.now(),
            limit=push.ROWS_PER_CALL,
        ):
            push.push(new.steward, link, entries)
        # Neither hub may be left with the other's looser setting, wherever this is interrupted.
        _stricter(PublishSettings.load(home), publishing).save(home)
        new.hub.settings.save(home)
        publishing.save(home)
        _record(new, "hub.connected")
        if old and old_link:
            if presence.find(home):
                time.sleep(_IN_FLIGHT_SECONDS)
            _take_latecomers(old, old_link)


def _stricter(one: PublishSettings, other: PublishSettings | None = None) -> PublishSettings:
    other = other or PublishSettings()
    limit = min(one.max_sensitivity, other.max_sensitivity, key=SENSITIVITIES.index)
    return PublishSettings(max_sensitivity=limit, bodies=one.bodies and other.bodies)


def _take_latecomers(old: Host, link: Link) -> None:
    """What reached the old hub since it was drained."""
    hello = old.hub.call("hello", {})
    lease = str(uuid.uuid4())
    while rows := pull.claim(link, lease=lease, before=hello["now"]):
        pull.govern(old.steward, rows, syncing.observer(old), retry=True)
    # The outbox now feeds the new hub, so these are acknowledged, and wiped, directly.
    lease = str(uuid.uuid4())
    while rows := link.call("claim", lease=lease, before=hello["now"], limit=push.ROWS_PER_CALL):
        version = outbox.newest_version(old.store)
        entries = [
            outbox.Entry(version, "receipt", row["id"], 0)
            for row in rows
            if candidates.get(old.store, row["id"]) or requests.get(old.store, row["id"])
        ]
        receipts = [documents.render(old.store, old.publishing(), entry)[1] for entry in entries]
        link.call("apply", receipts=receipts)
    if hello["working_state"]["unmirrored"]:
        working_state.sync(old.steward, lambda name, request: link.call(name, **request), hello)


def _fill(new: Host) -> None:
    try:
        stuck = health.describe(syncing.sync(new).stuck)
    except HostError as error:
        stuck = [str(error)]
    if stuck:
        raise HostError(
            " ".join(["Connected, but the hub is not full yet.", *stuck, "Run this command again."])
        )


def _retire(old: Host, progress: Progress) -> None:
    if address := old.hub.settings.address:
        # A restore gives this host a new id, under which it could not return. The audit chain
        # still keeps out every other store.
        with suppress(HostError):
            old.hub.call("attach", {"host_id": old.store.host_id, "leave": True})
        progress(
            f"The old hub at {address} still serves its copy, which `forget` and `agent revoke` "
            "no longer reach. Run `drop schema memsteward cascade` there."
        )
        return
    if old.hub.call("hello", {})["inbox"]:
        progress("The embedded hub is kept: it holds proposals. Run this command again.")
        return
    # It holds the whole text of every memory, which `forget` would no longer reach.
    old.hub.close()
    EmbeddedHub(old.home).destroy()
    progress("Removed the embedded hub.")


def _refuse_for_embedded(settings: HubSettings, changes: dict[str, Any]) -> None:
    if changes and settings.kind == "embedded":
        raise HostError("The embedded hub is on the host, and gets everything. Give a hub's URL.")


def _record(host: Host, action: str) -> None:
    facts = {"hub": host.hub.settings.kind, **host.publishing().model_dump()}
    with host.store.transaction():
        audit.record(host.store, action, host.steward.actor, **facts)
