"""A proposed memory, validated the same way whichever way it came in."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from memsteward.models import Gate, Kind, Layer, Scope, Sensitivity

TITLE_LIMIT = 300
SUMMARY_LIMIT = 1_000
SOURCE_LIMIT = 2_000
BODY_LIMIT = 200_000
TAG_COUNT_LIMIT = 32
TAG_LIMIT = 100
THREAD_LIMIT = 300
ALLOWED_AGENTS_LIMIT = 100
SUBJECT_LIMIT = 200

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
SENSITIVITIES: tuple[Sensitivity, ...] = ("low", "medium", "high", "restricted")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _storable(text: str) -> str:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "half a surrogate pair"
        raise ValueError(f"contains {what}, which Postgres cannot store")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(NAME_PATTERN, text):
        raise ValueError("must be 1 to 64 letters, digits, '.', '_' or '-'")
    return text


def _namespace(text: str) -> str:
    if not re.fullmatch(f"{NAME_PATTERN}/{NAME_PATTERN}", text):
        raise ValueError("must be tenant/project, each 1 to 64 letters, digits, '.', '_' or '-'")
    return text


def _subject(text: str) -> str:
    if not text.strip() or re.search("[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("must not be empty or hold control characters")
    return text


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("must lie in the years 1 to 9999") from None


_STORABLE = AfterValidator(_storable)
AgentName = Annotated[str, AfterValidator(_name)]
NamespaceName = Annotated[str, AfterValidator(_namespace)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
Tag = Annotated[str, Field(min_length=1, max_length=TAG_LIMIT), _STORABLE]
Subject = Annotated[str, Field(max_length=SUBJECT_LIMIT), _STORABLE, AfterValidator(_subject)]


def space_of(namespace: str, subject: str | None) -> str:
    """Texts repeat or contradict each other only within one space."""
    return f"{namespace}\n{subject}" if subject else namespace


class Proposal(BaseModel):
    """The arguments of `memory_propose`, less the namespace and the idempotency key."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    body: Annotated[str, Field(max_length=BODY_LIMIT), _STORABLE]
    source: Annotated[str, Field(max_length=SOURCE_LIMIT), _STORABLE]
    title: Annotated[str, Field(max_length=TITLE_LIMIT), _STORABLE] | None = None
    summary: Annotated[str, Field(max_length=SUMMARY_LIMIT), _STORABLE] | None = None
    kind: Kind = "fact"
    layer: Layer = "L3"
    tags: Annotated[tuple[Tag, ...], Field(max_length=TAG_COUNT_LIMIT)] = ()
    scope: Scope = "project"
    sensitivity: Sensitivity = "low"
    allowed_agents: Annotated[tuple[AgentName, ...], Field(max_length=ALLOWED_AGENTS_LIMIT)] = ()
    supersedes: UUID | None = None
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    expires_at: Moment | None = None
    thread: Annotated[str, Field(max_length=THREAD_LIMIT), _STORABLE] | None = None
    thread_index: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    # The end user whom it belongs to.
    subject: Subject | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given

    @field_validator("thread", mode="before")
    @classmethod
    def _number_as_text(cls, thread: Any) -> Any:
        return str(thread) if type(thread) in (int, float) else thread

    @field_validator("title", "summary", "thread")
    @classmethod
    def _blank_means_missing(cls, text: str | None) -> str | None:
        return text if text and text.strip() else None

    @field_validator("body")
    @classmethod
    def _not_blank(cls, body: str) -> str:
        if not body.strip():
            raise ValueError("must not be empty")
        return body

    @model_validator(mode="after")
    def _window_runs_forward(self) -> Self:
        if self.valid_from and self.valid_until and self.valid_until < self.valid_from:
            raise ValueError("valid_until must not be before valid_from")
        return self

    @model_validator(mode="after")
    def _stays_with_its_subject(self) -> Self:
        if self.subject and self.scope not in ("project", "private"):
            raise ValueError("scope must be project or private for a memory that has a subject")
        return self

    def space(self, namespace: str) -> str:
        return space_of(namespace, self.subject)

    def audience(self, owner: str | None) -> tuple[object, ...]:
        """Equal for memories that the same readers get, until the same time."""
        by_name = self.scope == "private" or self.sensitivity == "restricted"
        readers = frozenset(self.allowed_agents), owner if by_name else None
        window = self.valid_until, self.expires_at
        return self.subject, self.scope, self.sensitivity, readers, window


class Finding(BaseModel):
    """What a gate or the policy has against a candidate. It never quotes the text."""

    model_config = ConfigDict(frozen=True)

    gate: Gate
    message: str
    memory_id: str | None = None
    rule: str | None = None
    # The rest is for reviewers and stays on the host.
    candidate_id: str | None = None
    field: str | None = None
    start: int | None = None
    end: int | None = None
    # The judge is sure enough of this conflict or repeat for a preset to act on it.
    sure: bool | None = None
