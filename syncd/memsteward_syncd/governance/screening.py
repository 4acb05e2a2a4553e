"""The gates, applied to what an operator types."""

import re
from collections.abc import Mapping
from typing import Any

from memsteward_syncd import gates
from memsteward_syncd.domain.proposal import SOURCE_LIMIT, Proposal
from memsteward_syncd.governance import revisions
from memsteward_syncd.home.errors import HostError

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


class FindingsError(HostError):
    """An edit brings in something that the operator must accept explicitly."""


def edited(content: Proposal, changes: Mapping[str, Any], *, accept_findings: bool) -> Proposal:
    """Apply an edit. A secret is refused; new personal data or injection has to be accepted."""
    result = revisions.changed(content, changes)
    if result.subject != content.subject:
        raise HostError("Nothing was changed. A memory stays with its subject.")
    findings = gates.inspect(result)
    if secrets := [finding.message for finding in findings if finding.gate == "secret"]:
        raise HostError(f"Nothing was changed. {secrets[0]}")
    known = {(finding.gate, finding.rule) for finding in gates.inspect(content)}
    risky = [
        finding.message
        for finding in findings
        if gates.is_risk(finding) and (finding.gate, finding.rule) not in known
    ]
    if risky and not accept_findings:
        raise FindingsError(f"Nothing was changed. {risky[0]} Use --accept-findings to keep it.")
    return result


def remark(text: str) -> str:
    """A reviewer's reason, which the proposer's receipt repeats."""
    if not text.strip() or len(text) > SOURCE_LIMIT or _UNPRINTABLE.search(text):
        raise HostError(f"The reason must be 1 to {SOURCE_LIMIT:,} printable characters.")
    return gates.redact_secrets(text.strip())
