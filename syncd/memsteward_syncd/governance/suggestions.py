"""Review items about an existing memory: an agent's feedback, or a proposal to archive or merge."""

import uuid
from dataclasses import replace
from datetime import datetime
from typing import Literal

from memsteward_syncd import gates
from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Candidate, Record
from memsteward_syncd.governance import decisions
from memsteward_syncd.governance.intake import POLICY_ACTOR
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import has_secret
from memsteward_syncd.store import candidates, memories


class Feedback(Record):
    memory_id: str
    verdict: Literal["helpful", "outdated", "wrong"]
    note: str | None = None
    # Whom the caller acted for.
    subject: str | None = None


def suggest(
    steward: Steward,
    memory_id: str,
    finding: Finding,
    *,
    via: str,
    merge_into: str | None = None,
    keep_as_past: bool = False,
) -> Candidate | None:
    """Propose archiving a memory, or merging it into another. Each is asked once a revision.

    With `keep_as_past`, approval deprecates the memory instead of archiving it.
    """
    store = steward.store
    with store.transaction():
        memory = memories.require(store, memory_id)
        candidate = Candidate(
            id=str(uuid.uuid4()),
            namespace=memory.namespace,
            via=via,
            subject=memory.content.subject,
            action="merge" if merge_into else "archive",
            target_id=memory.id,
            target_revision=memory.revision,
            twin_id=merge_into,
            verdict="outdated" if keep_as_past and not merge_into else None,
            findings=(finding,),
        )
        asked = any(
            (other.action, other.twin_id) == (candidate.action, merge_into)
            and (other.status == "pending" or other.target_revision == memory.revision)
            for other in candidates.about(store, memory.id)
        )
        if asked or memory.status == "archived":
            return None
        return decisions.hold(replace(steward, actor=via), candidate, None)


def take_feedback(
    steward: Steward,
    feedback: Feedback,
    *,
    id: str,
    agent: str | None,
    namespace: str,
    submitted_at: datetime,
) -> Candidate:
    """`helpful` is only counted. `outdated` and `wrong` wait, unless the policy follows changes."""
    store, policy = steward.store, replace(steward, actor=POLICY_ACTOR)
    findings = gates.inspect_text(feedback.note, "note") if feedback.note else []
    with store.transaction():
        if known := candidates.get(store, id):
            return known
        memory = memories.get(store, feedback.memory_id)
        candidate = Candidate(
            id=id,
            namespace=namespace,
            via="hub",
            action="feedback",
            agent=agent,
            subject=feedback.subject,
            target_id=feedback.memory_id,
            target_revision=memory.revision if memory else None,
            verdict=feedback.verdict,
            submitted_at=submitted_at,
            automatic=True,
        )
        if memory is None or memory.status == "archived" or has_secret(findings):
            secrets = [finding for finding in findings if finding.gate == "secret"]
            gone = Finding(gate="policy", rule="target_gone", message="The memory was withdrawn.")
            return decisions.reject(policy, candidate, None, findings=tuple(secrets or [gone]))
        candidate = candidate.model_copy(update={"note": feedback.note})
        if twin := _same_feedback(steward, candidate):
            return decisions.fold(policy, candidate, twin.id, None)
        if feedback.verdict == "helpful":
            return decisions.conclude(policy, candidate, "approved", None, memory_id=memory.id)
        rules = steward.policy().rules(namespace, memory.content.subject)
        if rules.auto_approve and rules.follow_changes and memory.status == "active":
            return decisions.approve(policy, candidate, rules.version)
        who = "A user" if feedback.subject else "An agent"
        message = f"{who} reports that the memory is {feedback.verdict}."
        report = Finding(gate="policy", rule="feedback", message=message, memory_id=memory.id)
        waiting = candidate.model_copy(update={"findings": (report, *findings), "automatic": False})
        return decisions.hold(policy, waiting, None)


def _same_feedback(steward: Steward, candidate: Candidate) -> Candidate | None:
    return candidates.same_feedback(steward.store, candidate)
