"""What a reader yields, whatever the format."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from memsteward_syncd.domain.proposal import Proposal

State = Literal["current", "waiting", "rejected", "archived", "superseded", "forgotten"]


@dataclass(frozen=True)
class Place:
    """Where a person finds a record: a file's line, or a database's row."""

    file: str
    line: int | None = None
    row: str | None = None

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.file}, line {self.line}"
        return f"{self.file}, {self.row}" if self.row else self.file


@dataclass(frozen=True)
class Record:
    """One memory as its source holds it."""

    # None only for what was forgotten at the source, of which nothing but the key is left.
    proposal: Proposal | None
    # Names the same record in the next reading of the same origin. It may hold content, so it
    # is stored only as a keyed hash.
    key: str
    place: Place
    state: State = "current"
    project: str | None = None
    owner: str | None = None
    # Keys of the records that this one supersedes, or ids of memories that are already here.
    replaces: tuple[str, ...] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    links: tuple[str, ...] = ()
    # The file that it was drawn from. When that changes, the memory may be stale.
    cites: Path | None = None
    # What the operator should know about how it was read. Equal notices are shown once.
    notices: tuple[str, ...] = ()

    @property
    def characters(self) -> int:
        return len(self.proposal.body) if self.proposal else 0


@dataclass(frozen=True)
class Failure:
    """A record that could not be read. The cause never quotes its text."""

    place: Place
    cause: str
    # Known for a note, which is then not mistaken for a deleted one.
    key: str | None = None


@dataclass(frozen=True)
class Skipped:
    """Something that is not a memory, such as a template or a title row."""

    place: Place
    reason: str
    key: str | None = None


Item = Record | Failure | Skipped


class UnreadableError(ValueError):
    """One record or file cannot be read. Readers turn this into a `Failure` and go on."""

    def __init__(self, cause: str, line: int | None = None, field: str | None = None) -> None:
        super().__init__(cause)
        self.line = line
        self.field = field
