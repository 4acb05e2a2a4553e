"""Folders that the daemon follows, and how far each has been read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from memsteward_syncd.domain.records import Record
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query

SourceKind = Literal["notes", "transcripts"]


class Source(Record):
    name: str
    kind: SourceKind
    path: str
    namespace: str
    approve: bool
    added_at: str
    # Only the transcripts of agents that worked in this folder count.
    project: str | None = None
    checked_at: str | None = None
    changed_at: str | None = None
    proposed: int = 0
    # Notes or lines that cannot be read.
    failed: int = 0
    error: str | None = None

    @property
    def status(self) -> str:
        if self.error:
            return "error"
        return "new" if self.checked_at is None else "partial" if self.failed else "ok"

    def as_json(self) -> dict[str, Any]:
        return self.model_dump() | {"status": self.status}


@dataclass(frozen=True)
class Mark:
    file: str
    signature: str = ""
    size: int = 0
    lines: int = 0
    failed: int = 0


@query
def every(store: Store) -> list[Source]: ...
@query
def add(store: Store, source: Source) -> None: ...
@query
def remove(store: Store, name: str) -> None: ...
@query
def checked(store: Store, name: str, at: datetime, error: str | None) -> None: ...
@query
def changed(store: Store, name: str, at: datetime, proposed: int) -> None: ...
@query
def marks(store: Store, source: str) -> list[Mark]: ...
@query
def mark(store: Store, source: str, mark: Mark) -> None: ...
@query
def unmark(store: Store, source: str, file: str) -> None: ...
