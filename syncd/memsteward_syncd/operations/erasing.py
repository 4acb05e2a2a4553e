"""Forgetting, in the store, the hub and every file of the home but its backups."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from memsteward_syncd.governance import erasure
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import Home, scratch
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.operations import connecting, syncing
from memsteward_syncd.operations.recovery import backups


def forget(host: Host, item_ids: Sequence[str], publish: Callable[[Host], object]) -> None:
    """The files are cleared even if `publish` cannot reach the hub."""
    erasure.erase_all(host.steward, item_ids)
    _finish(host, publish)


def forget_subject(
    host: Host, namespace: str, subject: str, publish: Callable[[Host], object]
) -> int:
    """Returns how many memories the subject had."""
    erased = pull_and_erase_subject(host, host.steward, namespace, subject)
    _finish(host, publish)
    return erased


def pull_and_erase_subject(host: Host, steward: Steward, namespace: str, subject: str) -> int:
    # What waits in the inbox is theirs too. If the hub is away, publishing says so.
    with suppress(HostError):
        syncing.exchange(host, True, lambda: False)
    return erasure.erase_subject(steward, namespace, subject)


def _finish(host: Host, publish: Callable[[Host], object]) -> None:
    try:
        publish(host)
    finally:
        syncing.finish_erasure(host)
        clear_leftovers(host.home)


def clear_leftovers(home: Home) -> None:
    """Remove the copies that a killed command left."""
    scratch.clear(home)
    connecting.finish_interrupted(home)


def copies(host: Host) -> list[Path]:
    """What an erasure does not reach."""
    unused = host.hub.settings.kind != "embedded" and EmbeddedHub(host.home).cluster
    return backups.kept(host.home) + ([host.home.root / "hub"] if unused else [])
