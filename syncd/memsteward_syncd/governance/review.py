"""A reviewer's decisions. Each is one transaction, so of two reviewers exactly one decides.

`seen` is the card's token; a card that has changed since is left alone.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance import (
    cards,
    decisions,
    lifecycle,
    rechecking,
    revisions,
    screening,
)
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home.errors import HostError, StaleError
from memsteward_syncd.store import candidates, memories


def approve(
    steward: Steward,
    candidate_id: str,
    *,
    supersede: str | None = None,
    keep_both: bool = False,
    edits: Mapping[str, Any] | None = None,
    force: bool = False,
    accept_findings: bool = False,
    seen: str | None = None,
) -> Candidate:
    """`keep_both` ignores the proposal's own `supersedes`; `force`, that its target changed."""
    store = steward.store
    if edits and "body" in edits and not (accept_findings or keep_both):
        _refuse_new_conflict(steward, _waiting(steward, candidate_id, seen), edits, supersede)
    with store.transaction():
        candidate = _waiting(steward, candidate_id, seen)
        proposed, changes = candidate.content, dict(edits or {})
        if supersede or keep_both:
            if candidate.action != "add":
                raise HostError("Only a new memory can supersede another or stand beside it.")
            changes["supersedes"] = memories.require(store, supersede).id if supersede else None
        if changes:
            candidate = _edited(steward, candidate, changes, accept_findings)
        if force and candidate.target_id:
            revision = memories.require(store, candidate.target_id).revision
            candidate = candidate.model_copy(update={"target_revision": revision})
        kept = candidate.content
        if kept and proposed:
            # What it replaces is part of the decision, so an undo must not leave it behind.
            kept = kept.model_copy(update={"supersedes": proposed.supersedes})
        version = _policy_version(steward, candidate)
        return decisions.approve(steward, candidate, version, content=kept)


def reject(
    steward: Steward, candidate_id: str, reason: str, *, seen: str | None = None
) -> Candidate:
    with steward.store.transaction():
        candidate = _waiting(steward, candidate_id, seen)
        version = _policy_version(steward, candidate)
        return decisions.reject(steward, candidate, version, reason=screening.remark(reason))


def merge(steward: Steward, candidate_id: str, into: str, *, seen: str | None = None) -> Candidate:
    """Group a paraphrase with its twin, which keeps its text and gains the source."""
    with steward.store.transaction():
        candidate = _waiting(steward, candidate_id, seen)
        twin = memories.require(steward.store, into)
        if candidate.action != "add" or twin.namespace != candidate.namespace:
            raise HostError("Only a new memory can be merged, into one of its own namespace.")
        if twin.content.subject != candidate.subject:
            raise HostError(f"Memory {twin.id} does not have this candidate's subject.")
        if twin.status != "active":
            raise StaleError(f"Memory {twin.id} is {twin.status}.")
        return decisions.fold(steward, candidate, twin.id, _policy_version(steward, candidate))


def defer(
    steward: Steward, candidate_id: str, until: datetime, *, seen: str | None = None
) -> Candidate:
    with steward.store.transaction():
        candidate = _waiting(steward, candidate_id, seen)
        deferred = candidates.save(steward.store, candidate, deferred_until=until)
        decisions.record(steward, "deferred", deferred, None)
        return deferred


def undo(steward: Steward, candidate_id: str) -> Candidate:
    """Put a decided or deferred candidate back in the queue, rolling back what it changed."""
    store = steward.store
    with store.transaction():
        candidate = candidates.require(store, candidate_id)
        if candidate.status == "pending" and not candidate.deferred_until:
            raise StaleError(f"Candidate {candidate.id} is waiting; there is nothing to undo.")
        if cards.card(steward, candidate).content is None or (
            candidate.content is None and candidate.automatic
        ):
            raise HostError(f"Candidate {candidate.id} was not kept, so it cannot wait again.")
        if candidate.status == "approved" and candidate.memory_id:
            _take_back(steward, candidate, memories.require(store, candidate.memory_id))
        return reopen(steward, candidate)


def reopen(steward: Steward, candidate: Candidate) -> Candidate:
    store = steward.store
    target = memories.get(store, candidate.target_id or "")
    cleared = (
        "decided_at",
        "decided_by",
        "deferred_until",
        "reason",
        "memory_id",
        "memory_revision",
    )
    reopened = candidates.save(
        store,
        candidate,
        **dict.fromkeys(cleared),
        status="pending",
        automatic=False,
        corroborates=False,
        twin_id=candidate.twin_id if candidate.action == "merge" else None,
        target_revision=target.revision if target else None,
    )
    if reopened.action == "add" and reopened.content and candidate.status != "pending":
        _index(steward, reopened, reopened.content)
    decisions.record(steward, "reopened", reopened, None)
    decisions.tell_repeats(steward, reopened)
    return reopened


def _take_back(steward: Steward, approved: Candidate, memory: Memory) -> None:
    """Later changes stand in the way only while they are in force."""
    history = memories.history(steward.store, memory.id)
    then = next((it for it in history if it.revision == approved.memory_revision), None)
    state = ("status", "content", "superseded_by", "undo_to")
    if then is None or any(getattr(memory, field) != getattr(then, field) for field in state):
        raise StaleError(
            f"Memory {memory.id} was changed after this decision ({memory.change} by "
            f"{memory.actor}). Undo that first, or use `memsteward archive`."
        )
    if approved.action == "add":
        lifecycle.retract(steward, memory)
    else:
        lifecycle.rollback(steward, memory.id)


def _refuse_new_conflict(
    steward: Steward, candidate: Candidate, edits: Mapping[str, Any], supersede: str | None
) -> None:
    if candidate.content is None or edits["body"] == candidate.content.body:
        return
    # First, since a secret must not reach an embedding endpoint.
    content = screening.edited(candidate.content, edits, accept_findings=False)
    known = {it.memory_id for it in candidate.findings if it.gate == "conflict"}
    known.add(memories.require(steward.store, supersede).id if supersede else None)
    for finding in rechecking.conflicts(steward, candidate, content):
        if finding.memory_id not in known:
            raise screening.FindingsError(
                f"Nothing was changed. {finding.message} This conflict is with "
                f"{finding.memory_id}: --supersede replaces it. Use --accept-findings to keep it."
            )


def _edited(
    steward: Steward, candidate: Candidate, changes: Mapping[str, Any], accept_findings: bool
) -> Candidate:
    before = candidate.content
    if before is None:
        raise HostError("This candidate proposes no text. Use `memsteward edit` on its memory.")
    if set(changes) == {"supersedes"}:
        return candidate.model_copy(update={"content": revisions.changed(before, changes)})
    content = screening.edited(before, changes, accept_findings=accept_findings)
    if candidate.action == "add" and (content.title, content.body) != (before.title, before.body):
        _index(steward, candidate, content)
    # Their places were in the text as it was proposed.
    findings = tuple(
        finding.model_copy(update={"start": None, "end": None}) for finding in candidate.findings
    )
    return candidate.model_copy(update={"content": content, "findings": findings})


def _index(steward: Steward, candidate: Candidate, content: Proposal) -> None:
    space = content.space(candidate.namespace)
    steward.store.neighbours.put(candidate.id, space, content.body, None, None)


def _waiting(steward: Steward, candidate_id: str, seen: str | None) -> Candidate:
    candidate = candidates.require(steward.store, candidate_id)
    if candidate.status != "pending":
        raise StaleError(
            f"Candidate {candidate.id} was already decided: {candidate.status}, "
            f"by {candidate.decided_by}."
        )
    if seen is not None and seen != cards.card(steward, candidate).seen:
        raise StaleError(
            f"Candidate {candidate.id}, or a memory on its card, was changed elsewhere. "
            "Look at it again."
        )
    return candidate


def _policy_version(steward: Steward, candidate: Candidate) -> str:
    return steward.policy().rules(candidate.namespace, candidate.subject).version
