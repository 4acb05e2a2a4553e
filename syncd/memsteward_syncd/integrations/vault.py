"""Where the Obsidian vault chosen in `quickstart` shows each namespace."""

from pathlib import Path

from memsteward_syncd.exchange.projection import folders, refresh
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.store import projections


def show_in_vault(steward: Steward, vault: Path, namespace: str) -> Path:
    """Register the namespace's folder, unless it is there with settings of its own, and fill it."""
    path = (vault / "Memsteward" / namespace).resolve()
    known = (folder for folder in projections.every(steward.store) if folder.path == str(path))
    refresh.refresh(steward, next(known, None) or folders.add(steward.store, path, namespace))
    return path
