"""What enters intake, and the slow part of judging it, which needs no lock on the store."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from memsteward_syncd import gates
from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate, Past
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.store import memories
from memsteward_syncd.store.database import Store

if TYPE_CHECKING:
    from memsteward_syncd.models.embedding import Embedder
    from memsteward_syncd.store.neighbours import Vector

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    namespace: str
    proposal: Proposal
    # The way in: hub, import, observe, projection ...
    via: str
    # Also the id of the memory, if it becomes one.
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    agent: str | None = None
    submitted_at: datetime = field(default_factory=clock.now)
    # The memory whose next revision this is.
    revises: str | None = None
    # The operator's approval in advance.
    approve: bool = False
    # Why it has to wait for a reviewer even so.
    hold: str | None = None
    past: Past | None = None
    # False keeps it apart from an exact repeat, as it was in the store that it comes from.
    may_fold: bool = True
    # The conversation that it was drawn from.
    observation: str | None = None


@dataclass(frozen=True)
class Comparison:
    # Of the neighbour index, when it was made.
    position: int
    # The body of each neighbour that was read.
    seen: dict[str, str]
    findings: list[Finding]
    # By the body of a subject's older fact, the odds that this one ends it.
    changes: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    submission: Submission
    findings: list[Finding]
    vector: "Vector | None" = None
    model: str | None = None
    baseline: float = 0.0
    comparison: Comparison | None = None


def prepare(submissions: Sequence[Submission], embedder: "Embedder | None") -> list[Prepared]:
    """Run the text gates and embed in one batch. Without vectors, the gates compare wording."""
    findings = [_inspect(submission) for submission in submissions]
    # A secret must not reach an embedding endpoint either.
    clean = [place for place, found in enumerate(findings) if not has_secret(found)]
    embedded = embed([submissions[place].proposal for place in clean], embedder)
    vectors = {place: it for place, it in zip(clean, embedded, strict=True) if it is not None}
    model, baseline = (embedder.model, embedder.baseline) if embedder and vectors else (None, 0.0)
    return [
        Prepared(submission, findings[place], vectors.get(place), model, baseline)
        for place, submission in enumerate(submissions)
    ]


def embed(contents: Sequence[Proposal], embedder: "Embedder | None") -> list["Vector | None"]:
    if embedder and contents:
        try:
            return list(embedder.embed([text_to_embed(content) for content in contents]))
        except EmbeddingError as error:
            log.warning("Comparing by wording alone: %s", error)
    return [None] * len(contents)


def draft(store: Store, submission: Submission) -> Candidate:
    """The candidate that a submission becomes, before anything is decided."""
    target = memories.require(store, submission.revises) if submission.revises else None
    return Candidate(
        id=submission.id,
        namespace=submission.namespace,
        via=submission.via,
        action="revise" if target else "add",
        agent=submission.agent,
        subject=submission.proposal.subject,
        observation=submission.observation,
        content=submission.proposal,
        text_key=memories.text_key(store, submission.namespace, submission.proposal),
        past=submission.past,
        target_id=target.id if target else None,
        target_revision=target.revision if target else None,
        submitted_at=submission.submitted_at,
        automatic=True,
    )


def has_secret(findings: Sequence[Finding]) -> bool:
    return any(finding.gate == "secret" for finding in findings)


def text_to_embed(content: Proposal) -> str:
    """The first passage, so that its vector serves the hub as well."""
    from memsteward_syncd.models.embedding import passage_texts

    return passage_texts(title_of(content), content.body)[0]


def _inspect(submission: Submission) -> list[Finding]:
    findings = gates.inspect(submission.proposal)
    # An earlier revision is one rollback away from being served.
    for revision in submission.past.revisions if submission.past else ():
        if revision.content != submission.proposal:
            findings += [
                Finding(gate=found.gate, message=f"Revision {revision.revision}: {found.message}")
                for found in gates.inspect(revision.content)
                if gates.is_risk(found)
            ]
    return findings
