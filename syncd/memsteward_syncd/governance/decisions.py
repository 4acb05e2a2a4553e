"""Carrying out a decision on a candidate, whoever made it. Call these inside a transaction."""

from typing import Any

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate, Memory, Past
from memsteward_syncd.governance import denials, lifecycle, revisions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError
from memsteward_syncd.store import audit, candidates, memories, rechecks, served

_TWIN_REJECTED = Finding(
    gate="policy", rule="twin_rejected", message="What it repeats was rejected."
)


def hold(steward: Steward, candidate: Candidate, policy_version: str | None) -> Candidate:
    held = candidates.save(steward.store, candidate)
    record(steward, "held", held, policy_version)
    return held


def approve(
    steward: Steward, candidate: Candidate, policy_version: str | None, **changes: Any
) -> Candidate:
    denials.note_approval(steward.store, candidate)
    memory = _carry_out(steward, candidate)
    return conclude(
        steward,
        candidate,
        "approved",
        policy_version,
        memory_id=memory.id,
        memory_revision=memory.revision,
        past=candidate.past and candidate.past.model_copy(update={"revisions": ()}),
        **changes,
    )


def reject(
    steward: Steward, candidate: Candidate, policy_version: str | None, **changes: Any
) -> Candidate:
    steward.store.neighbours.remove(candidate.id)
    rejected = conclude(steward, candidate, "rejected", policy_version, **changes)
    denials.note_rejection(steward.store, rejected)
    return rejected


def fold(
    steward: Steward, candidate: Candidate, twin_id: str, policy_version: str | None, **changes: Any
) -> Candidate:
    """Count a candidate as a repeat of a memory or of a waiting candidate."""
    store = steward.store
    store.neighbours.remove(candidate.id)
    memory = memories.get(store, twin_id)
    twin = memory or candidates.require(store, twin_id)
    # An agent that repeats itself, or what it was served, confirms nothing.
    independent = candidate.agent not in (None, twin.owner) and not served.to_agent(
        store, twin_id, candidate.agent
    )
    return conclude(
        steward,
        candidate,
        "duplicate",
        policy_version,
        twin_id=twin_id,
        memory_id=twin_id if memory and memory.status != "archived" else None,
        corroborates=independent and candidate.action == "add",
        note=candidate.content.source if candidate.content else candidate.note,
        **changes,
    )


def conclude(
    steward: Steward, candidate: Candidate, status: str, policy_version: str | None, **changes: Any
) -> Candidate:
    decided = candidates.save(
        steward.store,
        candidate,
        status=status,
        decided_at=clock.now(),
        decided_by=steward.actor,
        deferred_until=None,
        **changes,
    )
    record(steward, "folded" if status == "duplicate" else status, decided, policy_version)
    tell_repeats(steward, decided)
    # What the policy decides has just been compared with all that waits.
    if not candidate.automatic:
        rechecks.add(steward.store, candidate.id, candidate.subject)
    return decided


def tell_repeats(steward: Steward, twin: Candidate) -> None:
    """Pass a candidate's outcome, or the undoing of it, on to those that were folded into it."""
    for repeat in candidates.folded_into(steward.store, twin.id):
        findings = tuple(it for it in repeat.findings if it.rule != _TWIN_REJECTED.rule)
        if twin.status == "rejected":
            findings += (_TWIN_REJECTED,)
        if (repeat.memory_id, repeat.findings) != (twin.memory_id, findings):
            candidates.save(steward.store, repeat, memory_id=twin.memory_id, findings=findings)


def record(steward: Steward, step: str, candidate: Candidate, policy_version: str | None) -> None:
    is_vote = candidate.verdict == "helpful" and step == "approved"
    corroborated = candidate.twin_id if candidate.corroborates and step == "folded" else None
    audit.record(
        steward.store,
        "feedback.helpful" if is_vote else f"candidate.{step}",
        steward.actor,
        namespace=candidate.namespace,
        candidate_id=candidate.id,
        memory_id=candidate.memory_id or candidate.target_id,
        revision=candidate.memory_revision,
        proposer=candidate.proposer,
        policy_version=policy_version,
        proposes=candidate.action,
        gates=sorted({finding.gate for finding in candidate.findings}),
        rules=sorted({f"{it.gate}/{it.rule or ''}" for it in candidate.findings}),
        verdict=candidate.verdict,
        supports=candidate.target_id if is_vote else corroborated,
        automatic=candidate.automatic,
        submitted_at=clock.stamp(candidate.submitted_at),
    )


def _carry_out(steward: Steward, candidate: Candidate) -> Memory:
    if candidate.action == "add":
        return _add(steward, candidate)
    target = memories.require(steward.store, candidate.target_id or "")
    if target.revision != candidate.target_revision:
        raise StaleError(
            f"Memory {target.id} was changed ({target.change}) after this was proposed. "
            "Reject the candidate, or approve it with --force."
        )
    if candidate.action == "revise":
        return revisions.revise(steward, target, "edited", content=_content(candidate))
    if candidate.action == "merge":
        return lifecycle.supersede(steward, target.id, candidate.twin_id or "")
    if candidate.verdict == "outdated":
        return lifecycle.deprecate(steward, target.id)
    return lifecycle.archive(steward, target.id)


def _add(steward: Steward, candidate: Candidate) -> Memory:
    content, past, now = _content(candidate), candidate.past or Past(), clock.now()
    memory = Memory(
        id=candidate.id,
        namespace=candidate.namespace,
        owner=candidate.owner,
        created_at=past.created_at or candidate.submitted_at,
        revision=1,
        change="approved",
        actor=steward.actor,
        at=now,
        status=past.status,
        superseded_by=past.superseded_by,
        content=content,
    )
    if past.revisions:
        *earlier, last = past.revisions
        memory = revisions.create(steward, memory.model_copy(update=dict(last)), earlier)
        edited = content != last.content
        return revisions.revise(steward, memory, "edited", content=content) if edited else memory
    if past.status in ("superseded", "deprecated") and not content.valid_until:
        until = max(now, content.valid_from or now)
        memory = memory.model_copy(
            update={"content": content.model_copy(update={"valid_until": until})}
        )
    elif content.supersedes and past.status == "active":
        memory = _take_over(steward, memory)
    # It exists when an earlier approval was undone.
    if undone := memories.get(steward.store, memory.id):
        fields = ("status", "content", "superseded_by", "replaced_id")
        state = {field: getattr(memory, field) for field in fields}
        return revisions.revise(steward, undone, "approved", **state, undo_to=None)
    return revisions.create(steward, memory)


def _take_over(steward: Steward, memory: Memory) -> Memory:
    """Close the superseded memory's window at the moment that the new one's opens."""
    content = memory.content
    old = memories.require(steward.store, str(content.supersedes))
    start = content.valid_from or min(memory.at, content.valid_until or memory.at)
    lifecycle.close_for(steward, old, memory, start)
    started = revisions.changed(content, {"valid_from": start})
    return memory.model_copy(update={"content": started, "replaced_id": old.id})


def _content(candidate: Candidate) -> Proposal:
    if candidate.content is None:
        raise HostError(f"Candidate {candidate.id} has no text: it held a secret or was erased.")
    return candidate.content
