"""Replacing the store with a backup, without undoing what was decided since."""

import json
import os
import sqlite3
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from memsteward_syncd.governance import decisions, erasure, revisions
from memsteward_syncd.governance.denials import catch_up
from memsteward_syncd.home import Home, clock, presence, scratch, write_private
from memsteward_syncd.home.errors import FencedError, HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.recovery import backups
from memsteward_syncd.operations.recovery.adoption import Adopted, adopt
from memsteward_syncd.operations.recovery.takeover import REJOINING, take_over
from memsteward_syncd.operations.recovery.witnesses import StoreWitness
from memsteward_syncd.store import (
    agents,
    audit,
    candidates,
    denials,
    memories,
    projections,
    tombstones,
)
from memsteward_syncd.store.database import Store

_NO_WITNESS = (
    "Neither the hub nor a readable store knows what was decided after this backup. Whatever was "
    "revoked, restricted or forgotten since is back: take it away again before agents connect."
)
_OTHER_POLICY = (
    "The home's policy.toml is kept, and differs from the one in the backup, which is a zip file. "
    "`memsteward policy show` says what is in force."
)


@dataclass
class Restored:
    # Where the store that was replaced is kept.
    previous: Path | None = None
    adopted: Adopted = field(default_factory=Adopted)
    # Memories that `rewind` left alone, since they were restricted or quarantined.
    not_rewound: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def restore(home: Home, backup: Path, *, rewind: bool) -> Restored:
    if presence.find(home):
        raise HostError("Stop the daemon first: `memsteward down`.")
    done = Restored()
    with presence.claim(home.create(), os.getpid()):
        scratch.clear(home)
        with backups.unpacked(home, backup) as copy, FileLock(home.lock("sync"), mode=0o600):
            for source, target in ((copy.config, home.config), (copy.policy, home.policy)):
                if source.exists() and not target.exists():
                    write_private(target, source.read_text("utf-8"))
            if copy.policy.exists() and copy.policy.read_text("utf-8") != home.policy.read_text(
                "utf-8", "replace"
            ):
                done.warnings.append(_OTHER_POLICY)
            with Host(copy) as incoming:
                in_backup = memories.revisions(incoming.store)
                was_told = _replace_store(home, incoming, done)
        with Host(home) as host:
            try:
                if not was_told and not host.hub.call("hello", {})["audit_seq"]:
                    done.warnings.append(_NO_WITNESS)
                done.adopted += _rejoin(host)
                if rewind:
                    _rewind(host, in_backup, done)
                syncing.sync(host)
            except HostError as error:
                cause = (
                    "The hub belongs to another host." if isinstance(error, FencedError) else error
                )
                then = ", then this command again" if rewind else ""
                raise HostError(
                    f"The store is restored, but has not caught up with the hub. {cause} "
                    f"To finish, run `memsteward take-over`{then}."
                ) from None
    return done


def finish_interrupted(host: Host) -> None:
    """Catch up with the hub, if a restore was stopped before it had."""
    if host.store.meta(REJOINING):
        _rejoin(host)


def _rejoin(host: Host) -> Adopted:
    new_id, *former = json.loads(host.store.meta(REJOINING) or "")
    if host.hub.call("hello", {})["host_id"] not in (None, new_id, *former):
        raise FencedError("The hub belongs to another host. See `memsteward take-over`.")
    return take_over(host, new_id)


def _rewind(host: Host, in_backup: dict[str, int], done: Restored) -> None:
    steward, store = host.steward, host.store
    with store.transaction():
        for memory_id in dict.fromkeys((*done.adopted.memories, *done.adopted.withdrawn)):
            memory, revision = memories.get(store, memory_id), in_backup.get(memory_id)
            if memory is None or (revision is None and memory.status == "archived"):
                continue
            if revision is None:
                revisions.revise(steward, memory, "rolled_back", status="archived", undo_to=None)
                continue
            imposed = agents.quarantine(store, memory.owner or "")
            if (imposed and memory_id in imposed.withdrawn) or any(
                it.reason == "restricted" and it.revision > revision
                for it in denials.about(store, memory_id)
            ):
                done.not_rewound.append(memory_id)
                continue
            earlier = revisions.earlier(steward, memory, revision)
            memory = revisions.return_to(steward, memory, earlier, "rolled_back")
            # If its approval was undone since the backup, that comes back with it.
            candidate = candidates.get(store, memory_id)
            if memory.status != "archived" and candidate and candidate.status != "approved":
                outcome = {"memory_id": memory.id, "memory_revision": memory.revision}
                decisions.conclude(steward, candidate, "approved", None, **outcome, twin_id=None)


def _replace_store(home: Home, incoming: Host, done: Restored) -> bool:
    """Returns whether the replaced store could say what it had decided."""
    store, was_told = incoming.store, False
    own_ids = [str(uuid.uuid4()), store.host_id]
    if home.store.exists():
        try:
            with closing(Store(home.store)) as current:
                own_ids += [current.host_id, *json.loads(current.meta(REJOINING) or "[]")]
                was_told = _carry_over(current, incoming, done)
                done.previous = backups.create(home, current, label="before-restore")
        except sqlite3.OperationalError:
            raise
        except (sqlite3.DatabaseError, HostError):
            done.previous = _move_aside(home)
    with store.transaction():
        audit.record(store, "store.restored", incoming.steward.actor)
        store.set_meta(REJOINING, json.dumps(own_ids))
    store.scrub()
    home.store.touch(mode=0o600)
    store.copy_to(home.store)
    return was_told


def _carry_over(current: Store, incoming: Host, done: Restored) -> bool:
    """The hub may not have heard of its decisions, or may be empty or out of reach."""
    store = incoming.store
    with suppress(sqlite3.DatabaseError, ValidationError):
        catch_up(current)
    try:
        goes_on = audit.contains(current, audit.head(store)) and not audit.first_fault(current)
        with store.transaction():
            done.adopted = adopt(incoming.steward, StoreWitness(current), join=goes_on)
    except sqlite3.OperationalError:
        raise
    except (sqlite3.DatabaseError, ValueError, KeyError, HostError):
        done.warnings.append("The replaced store is too damaged to say what it had decided.")
        with suppress(sqlite3.DatabaseError, ValueError, HostError):
            erasure.erase_all(incoming.steward, tombstones.ids(current))
        return False
    known = {it.path for it in projections.every(store)}
    done.warnings += [
        f"The projection in {it.path} is newer than the backup. Add it again, or `forget` will "
        "not reach it."
        for it in projections.every(current)
        if it.path not in known
    ]
    return True


def _move_aside(home: Home) -> Path:
    kept = home.folder("backups") / f"damaged-{clock.now():%Y%m%dT%H%M%S%fZ}.db"
    for suffix in ("-shm", "-wal", ""):
        if (part := home.store.with_name(home.store.name + suffix)).exists():
            part.rename(kept.with_name(kept.name + suffix))
    return kept
