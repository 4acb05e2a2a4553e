"""Replacing the store with a backup, without losing what the hub learned since."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from memsteward_syncd.governance import decisions, erasure, lifecycle
from memsteward_syncd.home import Home, clock, presence, write_private
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.recovery import backups
from memsteward_syncd.operations.recovery.adoption import Adopted
from memsteward_syncd.operations.recovery.takeover import take_over
from memsteward_syncd.store import audit, candidates, denials, memories, tombstones
from memsteward_syncd.store.database import Store


@dataclass(frozen=True)
class Restored:
    # Where the store that was replaced is kept.
    previous: Path | None
    adopted: Adopted


def restore(home: Home, backup: Path, *, rewind: bool) -> Restored:
    if presence.find(home):
        raise HostError("Stop the daemon first: `memsteward down`.")
    with presence.claim(home.create(), os.getpid()):
        with backups.unpacked(home, backup) as copy, FileLock(home.lock("sync"), mode=0o600):
            previous, own_ids = _replace_store(home, copy)
            for source, target in ((copy.config, home.config), (copy.policy, home.policy)):
                if source.exists() and not target.exists():
                    write_private(target, source.read_text("utf-8"))
        with Host(home) as host:
            try:
                return Restored(previous, _rejoin(host, own_ids, rewind))
            except HostError as error:
                then = ", then this command again" if rewind else ""
                raise HostError(
                    f"The store is restored, but has not caught up with the hub. {error} "
                    f"To finish, run `memsteward take-over`{then}."
                ) from None


def _rejoin(host: Host, own_ids: set[str], rewind: bool) -> Adopted:
    if host.hub.call("hello", {})["host_id"] not in (None, *own_ids):
        raise HostError("The hub belongs to another host.")
    adopted = take_over(host)
    if rewind:
        with host.store.transaction():
            for memory_id in (*adopted.memories, *adopted.withdrawn):
                _rewind(host, memory_id)
    syncing.sync(host)
    return adopted


def _rewind(host: Host, memory_id: str) -> None:
    memory = lifecycle.step_back(host.steward, memories.require(host.store, memory_id))
    # If its approval was undone since the backup, that comes back with it.
    candidate = candidates.get(host.store, memory_id)
    if memory.status != "archived" and candidate and candidate.status != "approved":
        outcome = {"memory_id": memory.id, "memory_revision": memory.revision, "twin_id": None}
        decisions.conclude(host.steward, candidate, "approved", None, **outcome)


def _replace_store(home: Home, copy: Home) -> tuple[Path | None, set[str]]:
    """Returns where the old store is kept, and the host ids that both stores had."""
    with Host(copy) as incoming:
        own_ids, previous = {incoming.store.host_id}, None
        if home.store.exists():
            try:
                with closing(Store(home.store)) as current:
                    own_ids.add(current.host_id)
                    _carry_erasures(current, incoming)
                    previous = backups.create(home, current, label="before-restore")
            except sqlite3.OperationalError:
                raise
            except (sqlite3.DatabaseError, HostError):
                previous = _move_aside(home)
        with incoming.store.transaction():
            audit.record(incoming.store, "store.restored", incoming.steward.actor)
        incoming.store.scrub()
        home.store.touch(mode=0o600)
        incoming.store.copy_to(home.store)
        return previous, own_ids


def _carry_erasures(current: Store, incoming: Host) -> None:
    """The hub may not have heard of them, or may be out of reach."""
    with incoming.store.transaction():
        for memory_id in tombstones.ids(current):
            erasure.erase(incoming.steward, memory_id)
        denials.merge(incoming.store, denials.hash_keys(current), denials.every(current))


def _move_aside(home: Home) -> Path:
    kept = home.folder("backups") / f"damaged-{clock.now():%Y%m%dT%H%M%S%fZ}.db"
    for suffix in ("-shm", "-wal", ""):
        if (part := home.store.with_name(home.store.name + suffix)).exists():
            part.rename(kept.with_name(kept.name + suffix))
    return kept
