"""The lines of a bundle. docs/export.md specifies them."""

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memsteward_syncd.domain.proposal import AgentName, NamespaceName
from memsteward_syncd.domain.records import MemoryStatus, Time

VERSION = 1

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
# Far enough below the hub's largest integer that a memory can go on being revised.
Number = Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]


class Line(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Header(Line):
    memsteward: Literal["bundle"] = "bundle"
    version: Number = VERSION
    created_at: Time
    include_content: bool


class RevisionLine(Line):
    memsteward: Literal["revision"] = "revision"
    id: Id
    namespace: NamespaceName
    owner: AgentName | None
    created_at: Time
    revision: Number
    change: Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]
    actor: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,300}$")]
    at: Time
    status: MemoryStatus
    superseded_by: Id | None
    replaced_id: Id | None
    undo_to: Number | None
    # The fields of a Proposal. It is checked on import, where one bad memory stops no other.
    content: dict[str, Any]


class Forgotten(Line):
    memsteward: Literal["forgotten"] = "forgotten"
    id: Id


class Manifest(Line):
    memsteward: Literal["manifest"] = "manifest"
    memories: int
    revisions: int
    forgotten: int
    namespaces: dict[str, int]
    lines_sha256: str


def digest(values: dict[str, Any]) -> str:
    """Of the values and not the bytes, so that a change of line endings or encoding is harmless."""
    canonical = json.dumps(values, sort_keys=True, separators=(",", ":"), ensure_ascii=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


class Tally:
    """Works out the manifest from the lines before it."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._namespaces: dict[str, int] = {}
        self._revisions = self._forgotten = 0
        self._last_id: str | None = None

    def add(self, line: Line, sha256: str) -> None:
        self._hash.update(sha256.encode())
        self._forgotten += isinstance(line, Forgotten)
        if isinstance(line, RevisionLine):
            self._revisions += 1
            if line.id != self._last_id:
                self._namespaces[line.namespace] = self._namespaces.get(line.namespace, 0) + 1
                self._last_id = line.id

    def manifest(self) -> Manifest:
        return Manifest(
            memories=sum(self._namespaces.values()),
            revisions=self._revisions,
            forgotten=self._forgotten,
            namespaces=self._namespaces,
            lines_sha256=self._hash.hexdigest(),
        )
