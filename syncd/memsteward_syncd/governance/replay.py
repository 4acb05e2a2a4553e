"""What another policy would have done with past candidates."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.records import ANONYMOUS, AUTO_PER_DAY
from memsteward_syncd.governance.intake import stands_alone
from memsteward_syncd.governance.policy import POLICY_RULES, Policy, Standing
from memsteward_syncd.store import agents, candidates
from memsteward_syncd.store.database import Store


@dataclass(frozen=True)
class Replayed:
    id: str
    title: str
    namespace: str
    agent: str
    was: str
    would_be: str
    # What a reviewer made of it, if it was held.
    status: str
    reasons: list[str]


def replay(store: Store, policy: Policy, since: datetime) -> Iterator[Replayed]:
    """Gate findings stand as they were made; rules and daily caps are applied anew."""
    caps = {agent.name: agent.auto_per_day for agent in agents.every(store)}
    approvals: defaultdict[str, deque[datetime]] = defaultdict(deque)
    for candidate in candidates.proposed_since(store, since):
        if candidate.content is None:
            continue
        recent = approvals[candidate.subject or candidate.proposer]
        while recent and recent[0] <= candidate.submitted_at - timedelta(days=1):
            recent.popleft()
        replaced = candidate.content.supersedes
        own = stands_alone(store, replaced, candidate.agent, before=candidate.submitted_at)
        cap = caps.get(candidate.agent, 0) if candidate.agent else AUTO_PER_DAY
        standing = Standing(cap, len(recent), own) if candidate.proposer != ANONYMOUS else None
        rules = policy.rules(candidate.namespace, candidate.subject)
        findings = [
            finding
            for finding in candidate.findings
            if finding.gate != "policy" or finding.rule not in POLICY_RULES
            if not (rules.own_corrections and finding.memory_id == str(replaced))
        ] + rules.holds(candidate.content, standing)
        if approved := rules.approves(findings):
            recent.append(candidate.submitted_at)
        yield Replayed(
            id=candidate.id,
            title=title_of(candidate.content),
            namespace=candidate.namespace,
            agent=candidate.proposer,
            was="approved" if candidate.automatic else "held",
            would_be="approved" if approved else "held",
            status=candidate.status,
            reasons=[it.message for it in findings if not rules.tolerates(it)],
        )
