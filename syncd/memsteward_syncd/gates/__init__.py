"""The gates: pure checks of a proposal, by itself and against its neighbours."""

from memsteward_syncd.gates.comparison import Neighbour, above_baseline, compare
from memsteward_syncd.gates.inspection import inspect, inspect_text, redact_secrets
from memsteward_syncd.gates.registry import is_risk, screens_work

__all__ = [
    "Neighbour",
    "above_baseline",
    "compare",
    "inspect",
    "inspect_text",
    "is_risk",
    "redact_secrets",
    "screens_work",
]
