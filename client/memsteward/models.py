"""What the agent RPCs return."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, PlainSerializer, WrapValidator
from typing_extensions import TypedDict

Kind = Literal[
    "fact", "lesson", "decision", "rule", "preference", "commitment", "person", "project"
]
Layer = Literal["L0", "L1", "L2", "L3"]
Scope = Literal["private", "project", "shared", "public"]
Sensitivity = Literal["low", "medium", "high", "restricted"]
Gate = Literal[
    "secret", "personal_data", "injection", "source", "quality", "duplicate", "conflict", "policy"
]
Status = Literal["submitted", "pending", "approved", "rejected", "duplicate"]
Verdict = Literal["helpful", "outdated", "wrong"]
ContextProfile = Literal["default", "planning", "incident", "handoff", "auto"]
Change = Literal["edited", "superseded", "withdrawn", "forgotten"]
LinkType = Literal[
    "supersedes", "links_to", "describes", "owns", "depends_on", "uses", "same_source"
]
TaskStatus = Literal["open", "in_progress", "blocked", "done", "cancelled"]
Screening = Literal["waiting", "passed", "held", "removed"]

# A newer hub may know more values. Such a one arrives as its text, while type checkers and
# schemas go on seeing the known ones.
_Known = TypeVar("_Known")
_Open: TypeAlias = Annotated[
    _Known,
    WrapValidator(lambda value, check: value if isinstance(value, str) else check(value)),
    PlainSerializer(str, return_type=str),
]


class _Result(BaseModel):
    # A newer hub may return more fields.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Message(TypedDict):
    role: Literal["user", "assistant", "system", "developer", "tool"]
    content: str


class Finding(_Result):
    """What a gate or the policy has against a text. It never quotes the text."""

    gate: _Open[Gate]
    message: str
    memory_id: str | None = None
    # Which of the gate's rules it is, such as `risky_advice`. Later releases add rules.
    rule: str | None = None


class Outcome(_Result):
    """Where a proposal stands. `approved` means searchable, unless `published` is false."""

    id: str
    status: _Open[Status]
    findings: list[Finding]
    memory_id: str | None
    published: bool | None = None
    # True when the body stays on the host, so that only its summary can be found.
    summary_only: bool | None = None


class Receipt(Outcome):
    """The outcome of a proposal, of feedback, or of a conversation that was observed."""

    # What the host drew from a conversation.
    candidates: list[Outcome] | None = None


class Forgotten(_Result):
    """How many memories have left the hub. The host erases its copies at its next sync."""

    forgotten: int


class _Published(_Result):
    id: str
    revision: int
    title: str
    summary: str
    source: str
    namespace: str
    kind: _Open[Kind]
    layer: _Open[Layer]
    tags: list[str]
    scope: _Open[Scope]
    sensitivity: _Open[Sensitivity]
    owner: str | None
    # True when the body stays on the host.
    summary_only: bool
    valid_from: datetime | None
    valid_until: datetime | None
    updated_at: datetime
    created_at: datetime | None = None
    subject: str | None = None


class Passage(_Result):
    """The part of a memory that matched best. Its lines are those of `memory_read`."""

    text: str
    from_line: int
    to_line: int


class Hit(_Published):
    """One search result."""

    score: float
    # None from a hub of an earlier release.
    passage: Passage | None = None
    # A proposal of the caller's that the host has not pulled. Its id is its receipt's.
    unreviewed: bool = False
    # A correction or a conflicting statement awaits review.
    contested: bool = False


class Memory(_Published):
    """Some lines of one memory. `past` means that it has stopped being true."""

    text: str
    from_line: int
    to_line: int
    total_lines: int
    next_line: int | None
    past: bool
    superseded_by: str | None


class Citation(_Result):
    """A memory that a context or a briefing quotes."""

    id: str
    revision: int


class Context(_Result):
    """Text for a prompt, within a token budget."""

    text: str
    tokens: int
    memories: list[Citation]
    omitted: int


class Link(_Result):
    """An end with an id is a memory, and shows its title. `memory_id` supports the link."""

    # Plain text, since a newer hub may know more types.
    type: str
    subject: str
    subject_id: str | None
    object: str
    object_id: str | None
    memory_id: str
    valid_from: datetime | None
    valid_until: datetime | None


class Related(_Result):
    """Links, the closest first. `more` means that `max_results` cut them short."""

    links: list[Link]
    more: bool


class Correction(_Result):
    """A memory that this agent was served has changed since."""

    memory_id: str
    change: _Open[Change]
    replacement_id: str | None
    at: datetime


class Identity(_Result):
    """Whom the token stands for; `agent` is None without a token."""

    agent: str | None
    grants: list[str]
    clearance: _Open[Sensitivity]
    embedding_model: str | None
    embedding_dimensions: int | None
    for_users: bool = False
    # A signed-in user's own.
    subject: str | None = None


class _WorkingState(_Result):
    id: str
    namespace: str
    author: str
    sensitivity: _Open[Sensitivity]
    unreviewed: bool
    screening: _Open[Screening]
    findings: list[Finding]
    created_at: datetime
    expires_at: datetime


class Handoff(_WorkingState):
    """Where a run stopped or, as a checkpoint, where it is. No reviewer has read it."""

    type: _Open[Literal["handoff", "checkpoint"]]
    to_agent: str | None
    working_on: str
    notes: str | None
    blocked: list[str]
    decisions: list[str]
    next_steps: list[str]


class TaskEvent(_Result):
    """One step of a task's history, with the text that it set."""

    revision: int
    action: _Open[Literal["created", "claimed", "released", "updated", "closed"]]
    agent: str
    at: datetime
    status: _Open[TaskStatus]
    screening: _Open[Screening]
    findings: list[Finding]
    changes: dict[str, str | list[str]]


class Task(_WorkingState):
    """An entry of the task ledger. No reviewer has read it."""

    revision: int
    goal: str
    status: _Open[TaskStatus]
    claimed_by: str | None
    blockers: list[str]
    next_actions: list[str]
    evidence: list[str]
    due_at: datetime | None
    updated_at: datetime


class TaskWithHistory(Task):
    history: list[TaskEvent]


class ClosedTask(Task):
    """A closed task, with a receipt for each lesson that it proposed."""

    lessons: list[Receipt]


class Briefing(_Result):
    """What a new run needs. `text` is for the prompt; the other fields name what it holds."""

    text: str
    tokens: int
    since: datetime | None
    handoff_ids: list[str]
    task_ids: list[str]
    corrections: list[Correction]
    outcomes: list[Receipt]
    memories: list[Citation]
    omitted: int
