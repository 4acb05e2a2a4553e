"""Refreshing without being asked: in the daemon, and when something is forgotten."""

import logging
from pathlib import Path

from memsteward_syncd.exchange.projection import refresh
from memsteward_syncd.exchange.projection.files import Tree
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import projections, tombstones
from memsteward_syncd.store.projections import Folder

log = logging.getLogger(__name__)


def keep_current(steward: Steward) -> None:
    for folder in projections.every(steward.store):
        try:
            if folder.follow:
                _follow(steward, folder)
            elif _owes_erasure(steward, folder):
                refresh.refresh(steward, folder, proposing=False)
        except HostError as error:
            if folder.error is None:
                log.warning("%s", error)


def erase_forgotten(steward: Steward) -> None:
    """A folder that is out of reach stops nothing: it is cleaned when it is back."""
    for folder in projections.every(steward.store):
        try:
            refresh.refresh(steward, folder, proposing=False)
        except HostError as error:
            log.warning("%s It may still hold what was forgotten, until it is refreshed.", error)


def _follow(steward: Steward, folder: Folder) -> None:
    store = steward.store
    try:
        tree = Tree(Path(folder.path)).survey()
    except (HostError, OSError):
        # The refresh fails likewise, and notes why.
        tree = Tree(Path(folder.path))
    now = refresh.signature(store, refresh.state_of(store, folder), tree)
    if now != folder.signature or folder.error or _owes_erasure(steward, folder):
        # Obsidian saves as a person types, so edits are proposed only once the files lie still.
        still = (folder.signature or "").startswith(now.split()[0])
        refresh.refresh(steward, folder, proposing=still)


def _owes_erasure(steward: Steward, folder: Folder) -> bool:
    return tombstones.count(steward.store) != folder.tombstones
