"""Memories whose cited file has changed since they were drawn from it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.store import memories, origins
from memsteward_syncd.store.database import Store


@dataclass(frozen=True)
class StaleMemory:
    memory: Memory
    path: str
    change: Literal["changed", "gone"]


def fingerprinter(store: Store) -> Callable[[Path], str]:
    """Hashes each file once. One that is missing or unreadable has an empty fingerprint."""
    return cache(partial(_fingerprint, store))


def _fingerprint(store: Store, path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return store.keyed_hash(hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return ""


def possibly_stale(store: Store) -> list[StaleMemory]:
    fingerprint, stale = fingerprinter(store), []
    for row in origins.cited(store):
        now = fingerprint(Path(row["path"]))
        if now != row["fingerprint"] and (memory := memories.get(store, row["id"])):
            stale.append(StaleMemory(memory, row["path"], "changed" if now else "gone"))
    return stale
