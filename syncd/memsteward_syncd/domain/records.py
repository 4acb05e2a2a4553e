"""What the store holds."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from memsteward.models import Sensitivity
from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import AgentName, Finding, Moment, NamespaceName, Proposal
from memsteward_syncd.home import clock

Time = Annotated[Moment, PlainSerializer(clock.stamp)]
Action = Literal["add", "revise", "archive", "merge", "feedback"]
CandidateStatus = Literal["pending", "approved", "rejected", "duplicate"]
MemoryStatus = Literal["active", "superseded", "deprecated", "archived"]
Period = Literal["current", "past", "future", "archived"]

# Parentheses keep it apart from every agent's name.
ANONYMOUS = "(no token)"
SIGNED_IN = "(signed-in user)"
AUTO_PER_DAY = 200


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)


class Namespace(Record):
    name: NamespaceName
    open: bool = False
    # Whose signed-in users may come in.
    issuer: str | None = None
    created_at: Time = Field(default_factory=clock.now)


class Agent(Record):
    name: AgentName
    token_hash: str
    grants: tuple[NamespaceName, ...]
    clearance: Sensitivity = "medium"
    per_minute: Annotated[int, Field(ge=0, le=1_000_000_000)] = 120
    auto_per_day: Annotated[int, Field(ge=0, le=1_000_000_000)] = AUTO_PER_DAY
    created_at: Time = Field(default_factory=clock.now)
    revoked_at: Time | None = None
    for_users: bool = False


class Revision(Record):
    """A memory's whole state after one change."""

    revision: int
    change: str
    actor: str
    at: Time
    status: MemoryStatus
    content: Proposal
    superseded_by: str | None = None
    replaced_id: str | None = None
    undo_to: int | None = None


class Memory(Revision):
    """A memory at its newest revision."""

    id: str
    namespace: str
    owner: str | None
    created_at: Time

    @property
    def title(self) -> str:
        return title_of(self.content)

    @property
    def summary(self) -> str:
        return summary_of(self.content)

    @property
    def space(self) -> str:
        return self.content.space(self.namespace)

    def period(self, at: datetime | None = None) -> Period:
        at = at or clock.now()
        if self.status == "archived":
            return "archived"
        if any(end and end <= at for end in (self.content.valid_until, self.content.expires_at)):
            return "past"
        return "future" if self.content.valid_from and self.content.valid_from > at else "current"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "revision": self.revision,
            "namespace": self.namespace,
            **self.content.model_dump(mode="json"),
            "title": self.title,
            "summary": self.summary,
            "owner": self.owner,
            "status": self.status,
            "period": self.period(),
            "superseded_by": self.superseded_by,
            "created_at": clock.stamp(self.created_at),
            "updated_at": clock.stamp(self.at),
        }


class Past(Record):
    """What an imported memory brings from its former home. It takes effect on approval."""

    owner: AgentName | None = None
    created_at: Time | None = None
    status: MemoryStatus = "active"
    superseded_by: str | None = None
    # When given, these become the memory's history as they are; the last is its state.
    revisions: tuple[Revision, ...] = ()


class Candidate(Record):
    """A proposed change.

    `add` proposes `content` as a new memory, which will have the candidate's id. The others are
    about the memory `target_id`: `revise` it to `content`, `archive` it, `merge` it into the
    memory `twin_id`, or `feedback` on it with a `verdict`.
    """

    id: str
    namespace: str
    via: str
    action: Action = "add"
    agent: str | None = None
    # It outlasts a text that was not kept, since the receipt is that subject's.
    subject: str | None = None
    # The conversation that it was drawn from.
    observation: str | None = None
    status: CandidateStatus = "pending"
    version: int = 0
    content: Proposal | None = None
    text_key: str | None = None
    past: Past | None = None
    target_id: str | None = None
    target_revision: int | None = None
    verdict: str | None = None
    # Feedback's note, or the source of a repeat.
    note: str | None = None
    findings: tuple[Finding, ...] = ()
    memory_id: str | None = None
    memory_revision: int | None = None
    twin_id: str | None = None
    corroborates: bool = False
    submitted_at: Time = Field(default_factory=clock.now)
    deferred_until: Time | None = None
    decided_at: Time | None = None
    decided_by: str | None = None
    automatic: bool = False
    reason: str | None = None

    @property
    def proposer(self) -> str:
        if self.agent or self.via != "hub":
            return self.agent or f"({self.via})"
        return SIGNED_IN if self.subject else ANONYMOUS

    @property
    def disputed(self) -> list[str]:
        """The memories that it contradicts, would replace or calls wrong."""
        named = [it.memory_id for it in self.findings if it.gate == "conflict"]
        if self.action == "revise" or self.verdict in ("wrong", "outdated"):
            named.append(self.target_id)
        elif self.content and self.content.supersedes:
            named.append(str(self.content.supersedes))
        return sorted(set(filter(None, named)))

    @property
    def owner(self) -> str | None:
        return self.past.owner if self.past else self.agent


class Request(Record):
    """A conversation that was observed, or a request to forget. It has a receipt, and no text."""

    id: str
    type: Literal["observation", "forget"]
    namespace: str
    agent: str | None
    subject: str | None = None
    submitted_at: Time
    decided_at: Time = Field(default_factory=clock.now)
