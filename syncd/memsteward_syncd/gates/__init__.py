"""The gates: pure checks of a proposal, by itself and against its neighbours."""

from memsteward_syncd.gates.changes import judge_changes, with_changes
from memsteward_syncd.gates.comparison import Comparer, Neighbour, naming
from memsteward_syncd.gates.inspection import inspect, inspect_text, redact_secrets
from memsteward_syncd.gates.registry import is_risk, screens_work
from memsteward_syncd.gates.risky_advice import judge_advice

__all__ = [
    "Comparer",
    "Neighbour",
    "inspect",
    "inspect_text",
    "is_risk",
    "judge_advice",
    "judge_changes",
    "naming",
    "redact_secrets",
    "screens_work",
    "with_changes",
]
