"""What is imported, how, and what came of it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from memsteward_syncd.domain.proposal import NAME_PATTERN
from memsteward_syncd.exchange.readers import Reading
from memsteward_syncd.exchange.records import Item, Place
from memsteward_syncd.home.errors import UsageError

DEFAULT_NAMESPACE = "local/default"

Outcome = Literal["approved", "pending", "rejected", "duplicate", "unchanged", "failed"]
OUTCOMES: tuple[Outcome, ...] = (
    "approved",
    "pending",
    "rejected",
    "duplicate",
    "unchanged",
    "failed",
)


@dataclass(frozen=True)
class Feed:
    # Called twice: to survey the records, and then to import them.
    items: Callable[[], Iterable[Item]]
    format: str
    # The absolute path that is read.
    origin: str
    via: str = "import"
    lists_everything: bool = False
    # Whether a key names the same record whichever file or folder it is read from.
    keys_are_global: bool = False
    # Whether only another body makes a record differ, since its citation moves by itself.
    compared_by_body: bool = False

    @classmethod
    def of(cls, reading: Reading) -> "Feed":
        return cls(
            reading.items,
            reading.format.name,
            str(reading.input.path),
            lists_everything=reading.format.lists_everything(reading.input),
            keys_are_global=reading.format.keys_are_global,
        )


@dataclass(frozen=True)
class Options:
    namespace: str | None = None
    approve: bool = False
    dry_run: bool = False
    # Import only this project of the source.
    project: str | None = None
    merge_projects: bool = False

    def __post_init__(self) -> None:
        require_namespace(self.namespace)


def is_namespace(name: str) -> bool:
    return re.fullmatch(f"{NAME_PATTERN}/{NAME_PATTERN}", name) is not None


def require_namespace(name: str | None) -> None:
    if name is not None and not is_namespace(name):
        raise UsageError(
            "--namespace must be tenant/project, each 1 to 64 letters, digits, '.', '_' or '-'."
        )


@dataclass(frozen=True)
class Remark:
    place: Place
    message: str
    candidate_id: str | None = None

    def as_json(self) -> dict[str, Any]:
        place = {"file": self.place.file, "line": self.place.line, "row": self.place.row}
        return place | {"message": self.message, "id": self.candidate_id}


@dataclass
class Report:
    format: str
    counts: Counter[Outcome] = field(default_factory=Counter)
    # Of those counted: revisions, retirements, and what is kept as history only.
    changes: Counter[str] = field(default_factory=Counter)
    namespaces: Counter[str] = field(default_factory=Counter)
    failures: list[Remark] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    refused: list[Remark] = field(default_factory=list)
    # What waits although the operator approved in advance.
    held: list[Remark] = field(default_factory=list)
    # What a dry run found in a conversation or a repository.
    found: list[Remark] = field(default_factory=list)
    notices: dict[str, None] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        names = ("failures", "skipped", "refused", "held", "found")
        lists = {name: getattr(self, name) for name in names}
        return {
            "read": self.counts.total(),
            **{outcome: self.counts[outcome] for outcome in OUTCOMES},
            "format": self.format,
            "namespaces": dict(self.namespaces),
            "changes": {name: self.changes[name] for name in ("revised", "retired", "history")},
            **{name: [remark.as_json() for remark in remarks] for name, remarks in lists.items()},
            "summary_only": self.changes["summary_only"],
            "notices": list(self.notices),
        }
