"""The gates: pure checks of a proposal, by itself and against its neighbours."""

from memsteward_syncd.gates.changes import with_changes
from memsteward_syncd.gates.comparison import Comparer, Neighbour, naming
from memsteward_syncd.gates.inspection import inspect, inspect_text, redact_secrets
from memsteward_syncd.gates.registry import is_risk, screens_work

__all__ = [
    "Comparer",
    "Neighbour",
    "inspect",
    "inspect_text",
    "is_risk",
    "naming",
    "redact_secrets",
    "screens_work",
    "with_changes",
]
