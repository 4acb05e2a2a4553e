"""Folders that hold a Markdown projection, and the edits that people made there."""

from datetime import datetime
from typing import Any

from memsteward.models import Scope, Sensitivity
from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.domain.records import Memory, Record
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query


class Folder(Record):
    path: str
    namespace: str
    scopes: tuple[Scope, ...]
    max_sensitivity: Sensitivity
    follow: bool
    refreshed_at: str | None
    signature: str | None
    tombstones: int
    notes: int
    conflicts: int
    error: str | None

    def admits(self, memory: Memory) -> bool:
        if memory.content.subject:
            return False
        rank = SENSITIVITIES.index
        return (
            memory.namespace == self.namespace
            and memory.period() == "current"
            and memory.content.scope in self.scopes
            and rank(memory.content.sensitivity) <= rank(self.max_sensitivity)
        )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude={"signature", "tombstones"})


@query
def every(store: Store) -> list[Folder]: ...
@query
def save(store: Store, path: str, namespace: str, **settings: Any) -> None: ...
@query
def refreshed(store: Store, path: str, at: datetime, signature: str, **counts: int) -> None: ...
@query
def failed(store: Store, path: str, error: str) -> None: ...
@query
def remove(store: Store, path: str) -> None: ...
@query
def state(store: Store, path: str, namespace: str, at: datetime) -> tuple[object, ...]: ...
@query
def edit(store: Store, path: str, item: str) -> tuple[str, str] | None: ...
@query
def save_edit(store: Store, path: str, item: str, digest: str, candidate_id: str) -> None: ...
@query
def remove_edit(store: Store, path: str, item: str) -> None: ...
