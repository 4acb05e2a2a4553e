"""Every way in ends here: gates, then policy, then one of reject, fold, approve or hold."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import ANONYMOUS, AUTO_PER_DAY, Agent, Candidate, Memory
from memsteward_syncd.gates import is_risk
from memsteward_syncd.governance import comparing, decisions, denials, lifecycle
from memsteward_syncd.governance.agents import ensure_namespace
from memsteward_syncd.governance.policy import Rules, Standing
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Prepared, Submission, draft, has_secret, prepare
from memsteward_syncd.governance.twins import Twins
from memsteward_syncd.home import clock
from memsteward_syncd.store import agents, candidates, memories
from memsteward_syncd.store.database import Store

POLICY_ACTOR = "policy"


def submit(steward: Steward, submissions: Sequence[Submission]) -> list[Candidate]:
    return decide(steward, prepare(submissions, steward.embedder()))


def decide(steward: Steward, batch: Sequence[Prepared]) -> list[Candidate]:
    """Decide in order, in one transaction. An id that is known keeps its first decision."""
    batch = comparing.ahead(steward, batch)
    intake = _Intake(steward)
    with steward.store.transaction():
        return [
            candidates.get(steward.store, prepared.submission.id) or intake.decide(prepared)
            for prepared in batch
        ]


class _Intake:
    def __init__(self, steward: Steward) -> None:
        self.operator = steward
        self.automatic = replace(steward, actor=POLICY_ACTOR)
        self.store = steward.store
        self.policy = steward.policy()
        self.publishing = steward.publishing()
        self.rules: dict[tuple[str, bool], Rules] = {}
        self.approved_today: dict[str, int] = {}
        self.positions: dict[str, int] = {}

    def decide(self, prepared: Prepared) -> Candidate:
        submission = prepared.submission
        rules = self._rules(submission)
        candidate, version = draft(self.store, submission), rules.version
        agent = agents.get(self.store, submission.agent or "")
        said_again = rules.follow_changes and submission.via == "hub"
        denied = denials.against(self.store, candidate, agent, said_again=said_again)
        forgotten = denials.FORGOTTEN in denied
        if has_secret(prepared.findings) or (forgotten and submission.via != "hub"):
            secrets = [finding for finding in prepared.findings if finding.gate == "secret"]
            blank = {"content": None, "past": None, "text_key": None}
            findings = tuple(secrets or denied)
            return decisions.reject(self.automatic, candidate, version, findings=findings, **blank)
        twins = Twins(self.store, self.publishing, candidate, submission.proposal, agent)
        if _may_fold(submission) and (twin_id := twins.exact()):
            message = "It repeats a memory or waiting candidate word for word."
            repeat = Finding(gate="duplicate", rule="exact", message=message, memory_id=twin_id)
            return decisions.fold(
                self.automatic, candidate, twin_id, version, findings=(repeat,), content=None
            )
        return self._weigh(prepared, candidate, twins, denied)

    def _weigh(
        self, prepared: Prepared, candidate: Candidate, twins: Twins, holds: list[Finding]
    ) -> Candidate:
        submission, rules = prepared.submission, self._rules(prepared.submission)
        findings = [*prepared.findings, *holds, *self._obstacles(submission, twins.agent)]
        # A person's own phone number is no risk in a memory that only they read.
        own = submission.proposal.subject and "personal_data" in rules.tolerated_gates
        overridden = submission.approve and not any(
            is_risk(finding) or finding.gate == "policy"
            for finding in findings
            if not (own and finding.gate == "personal_data")
        )
        if twins.space not in self.positions:
            self.positions[twins.space] = self.store.neighbours.position(twins.space)
        if not overridden:
            findings += self._policy_holds(submission, twins, rules)
            similar = self._similar(prepared, twins, rules)
            passes = submission.via == "hub" and rules.approves([*findings, *similar])
            changes_nothing = not any(it.gate == "conflict" and it.sure for it in similar)
            if (
                passes
                and changes_nothing
                and rules.fold_repeats
                and (repeat := _sure_repeat(similar, twins))
            ):
                twin_id, changes = str(repeat.memory_id), {"findings": (repeat,)}
                return decisions.fold(self.automatic, candidate, twin_id, rules.version, **changes)
            findings = sorted([*findings, *similar], key=lambda finding: finding.gate == "policy")
        if candidate.action == "add":
            self.store.neighbours.put(
                candidate.id,
                twins.space,
                twins.content.body,
                prepared.vector,
                prepared.model,
            )
        automatic = not overridden and submission.via == "hub" and rules.approves(findings)
        candidate = candidate.model_copy(
            update={"findings": tuple(findings), "automatic": automatic}
        )
        if overridden:
            return decisions.approve(self.operator, candidate, rules.version)
        if automatic:
            self.approved_today[_capped(twins)] += 1
            if rules.follow_changes:
                return self._follow_change(candidate, twins.content, rules)
            return decisions.approve(self.automatic, candidate, rules.version)
        return decisions.hold(self.automatic, candidate, rules.version)

    def _follow_change(self, candidate: Candidate, content: Proposal, rules: Rules) -> Candidate:
        """Approve it in place of the facts that it surely ends."""
        ended = [
            old
            for found in candidate.findings
            if found.gate == "conflict" and found.sure and not found.candidate_id
            if (old := memories.get(self.store, str(found.memory_id))) and _outlasts(content, old)
        ]
        if ended and not content.supersedes:
            replacing = content.model_copy(update={"supersedes": UUID(ended.pop(0).id)})
            candidate = candidate.model_copy(update={"content": replacing})
        approved = decisions.approve(self.automatic, candidate, rules.version, content=content)
        for old in ended:
            new = memories.require(self.store, approved.id)
            lifecycle.close_for(self.automatic, old, new, new.content.valid_from or new.at)
        return approved

    def _similar(self, prepared: Prepared, twins: Twins, rules: Rules) -> list[Finding]:
        # That a correction differs from what it corrects is no news.
        corrected = str(twins.content.supersedes) if rules.own_corrections else None
        return [
            found
            for found in comparing.standing(twins, prepared, self.positions[twins.space])
            if found.memory_id != corrected
            and not twins.differs_by_tags_alone(str(found.memory_id))
        ]

    def _rules(self, submission: Submission) -> Rules:
        namespace, subject = submission.namespace, submission.proposal.subject
        if (key := (namespace, bool(subject))) not in self.rules:
            ensure_namespace(self.operator, namespace)
            self.rules[key] = self.policy.rules(namespace, subject)
        return self.rules[key]

    def _obstacles(self, submission: Submission, agent: Agent | None) -> list[Finding]:
        """What has changed since the proposal was made, or keeps it from being carried out."""
        findings = [_policy("held_at_source", submission.hold)] if submission.hold else []
        if submission.agent and (
            agent is None
            or agent.revoked_at
            or submission.namespace not in agent.grants
            or (submission.proposal.subject and not agent.for_users)
        ):
            findings.append(_policy("agent_lost_access", "The agent has since lost its access."))
        past, supersedes = submission.past, submission.proposal.supersedes
        takes_over = not submission.revises and not (
            past and (past.revisions or past.status != "active")
        )
        if supersedes and takes_over:
            old = memories.get(self.store, str(supersedes))
            space = submission.proposal.space(submission.namespace)
            if old is None or old.status != "active" or old.space != space:
                message = "What it supersedes is not an active memory of this namespace."
                findings.append(_policy("supersedes_gone", message))
        return findings

    def _policy_holds(self, submission: Submission, twins: Twins, rules: Rules) -> list[Finding]:
        content, agent = submission.proposal, twins.agent
        if submission.via != "hub":
            message = f"It came in through {submission.via}, so it waits for a reviewer."
            return [] if submission.approve else [_policy("not_from_an_agent", message)]
        if twins.candidate.proposer == ANONYMOUS or (submission.agent and agent is None):
            return rules.holds(content, None)
        if (capped := _capped(twins)) not in self.approved_today:
            store, since = self.store, clock.now() - timedelta(days=1)
            self.approved_today[capped] = (
                candidates.approved_for_subject(store, submission.namespace, content.subject, since)
                if content.subject
                else candidates.approved_automatically(store, capped, since)
            )
        own = stands_alone(self.store, content.supersedes, submission.agent)
        cap = agent.auto_per_day if agent else AUTO_PER_DAY
        return rules.holds(content, Standing(cap, self.approved_today[capped], own))


def _capped(twins: Twins) -> str:
    """Whose daily cap a candidate counts against."""
    return twins.space if twins.content.subject else twins.candidate.proposer


def _outlasts(new: Proposal, old: Memory) -> bool:
    """What is said of a while only, or of an earlier time, ends nothing."""
    starts = new.valid_from, old.content.valid_from
    earlier = starts[0] and starts[1] and starts[0] < starts[1]
    return not (earlier or new.valid_until or new.expires_at)


def stands_alone(
    store: Store, memory_id: UUID | None, agent: str | None, before: datetime | None = None
) -> bool:
    """Whether it is this agent's memory, which no person has touched and no agent confirmed."""
    memory = memories.get(store, str(memory_id)) if memory_id else None
    if memory is None or memory.owner != agent:
        return False
    history = (it for it in memories.history(store, memory.id) if not before or it.at <= before)
    unreviewed = all(it.actor == POLICY_ACTOR for it in history)
    return unreviewed and not candidates.is_backed(store, memory.id, str(agent))


def _sure_repeat(findings: Sequence[Finding], twins: Twins) -> Finding | None:
    sure = (it for it in findings if it.gate == "duplicate" and it.sure and not it.candidate_id)
    return next((it for it in sure if twins.may_fold_into(str(it.memory_id))), None)


def _may_fold(submission: Submission) -> bool:
    past = submission.past
    return (
        submission.may_fold and not submission.revises and (past is None or past.status == "active")
    )


def _policy(rule: str, message: str) -> Finding:
    return Finding(gate="policy", rule=rule, message=message)
