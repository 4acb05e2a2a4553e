"""Rules whose holds reviewers nearly always approve, and how to stop being asked."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from memsteward_syncd.domain.proposal import SENSITIVITIES, Finding
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance.policy import Rules
from memsteward_syncd.governance.policy_file import ALLOWABLE
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.store import candidates

_LOOKING_BACK = timedelta(days=30)
_FEWEST, _SHARE = 8, 0.9


@dataclass(frozen=True)
class Relaxation:
    namespace: str
    rule: str
    approved: int
    decided: int
    command: str


def relaxations(steward: Steward) -> list[Relaxation]:
    """Only for what the policy in force would still hold, and never for a risk or a conflict."""
    policy = steward.policy()
    holds: defaultdict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for candidate in candidates.reviewed_since(steward.store, clock.now() - _LOOKING_BACK):
        for rule in set(map(_rule, candidate.findings)):
            holds[candidate.namespace, rule].append(candidate)
    found = []
    for (namespace, rule), decided in sorted(holds.items(), key=lambda it: -len(it[1])):
        approved = [it for it in decided if it.status != "rejected"]
        enough = len(decided) >= _FEWEST and len(approved) >= _SHARE * len(decided)
        if enough and (change := _change(rule, approved, policy.rules(namespace))):
            command = f"memsteward policy {change} --namespace {namespace}"
            found.append(Relaxation(namespace, rule, len(approved), len(decided), command))
    return found


def _rule(finding: Finding) -> str:
    return str(finding.rule) if finding.gate == "policy" else finding.gate


def _change(rule: str, approved: list[Candidate], rules: Rules) -> str | None:
    if not rules.auto_approve:
        return "use governed-auto" if rule == "auto_approve" else None
    if rule in ("personal_data", "source", "quality", "duplicate"):
        return None if rule in rules.tolerated_gates else f"allow gate={rule}"
    contents = [it.content for it in approved if it.content]
    still_held = [it for it in contents if any(hold.rule == rule for hold in rules.holds(it, None))]
    if rule in ("kinds", "supersedes") and still_held and rules.preset == "governed-auto":
        return "use team"
    name = next((name for name, setting in ALLOWABLE.items() if setting == rule), None)
    values = sorted({getattr(it, name) for it in still_held}) if name else []
    # There is one bound on sensitivity, and it is raised a step at a time.
    if name == "sensitivity":
        values = sorted(values, key=SENSITIVITIES.index)[:1]
    return f"allow {' '.join(f'{name}={value}' for value in values)}" if values else None
