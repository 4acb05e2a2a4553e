"""The gates: pure checks of a proposal, by itself and against its neighbours."""

from memsteward_syncd.gates.comparison import Neighbour, above_baseline, compare
from memsteward_syncd.gates.inspection import inspect, inspect_text, redact_secrets

__all__ = ["Neighbour", "above_baseline", "compare", "inspect", "inspect_text", "redact_secrets"]
