"""Every gate that needs nothing but the text, and what its findings mean for a candidate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memsteward.models import Gate
from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates.injection import find_injections
from memsteward_syncd.gates.personal_data import find_personal_data
from memsteward_syncd.gates.quality import find_junk, find_unverifiable
from memsteward_syncd.gates.risky_advice import find_risky_advice
from memsteward_syncd.gates.rules import Hit
from memsteward_syncd.gates.secrets import find_secrets
from memsteward_syncd.text.folding import Folded


@dataclass(frozen=True)
class TextGate:
    # The name that findings carry. Released SDKs refuse any other than those of `Gate`.
    reported_as: Gate
    find: Callable[[Folded], Iterable[Hit]]
    # The one field that it reads. Otherwise it reads all free text.
    field: str | None = None
    # A person has to see it, even where the operator approved in advance.
    risk: bool = False
    # It also keeps a handoff or a task update from other agents.
    screens_work: bool = False


GATES = {
    "secret": TextGate("secret", find_secrets, risk=True, screens_work=True),
    "personal_data": TextGate("personal_data", find_personal_data, risk=True),
    "injection": TextGate("injection", find_injections, risk=True, screens_work=True),
    "risky_advice": TextGate("policy", find_risky_advice, field="body", risk=True),
    "source": TextGate("source", find_unverifiable, field="source"),
    "quality": TextGate("quality", find_junk, field="body"),
}


def is_risk(finding: Finding) -> bool:
    return any(gate.risk for gate in _reporting(finding))


def screens_work(finding: Finding) -> bool:
    return any(gate.screens_work for gate in _reporting(finding))


def _reporting(finding: Finding) -> list[TextGate]:
    """A gate without a name of its own on the wire is reported as a rule of `policy`."""
    name = finding.rule if finding.gate == "policy" else finding.gate
    return [GATES[name]] if name in GATES else []
