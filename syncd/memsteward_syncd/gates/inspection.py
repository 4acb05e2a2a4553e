"""The gates that need nothing but the proposal."""

from functools import lru_cache
from typing import Any

from memsteward_syncd.domain.fields import text_fields
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.gates.registry import GATES, TextGate
from memsteward_syncd.gates.samples import PAGE
from memsteward_syncd.gates.secrets import find_secrets
from memsteward_syncd.gates.signs import find_signs
from memsteward_syncd.text.folding import Folded

REDACTED = "[redacted]"
_FINDINGS_PER_GATE = 5


def inspect(proposal: Proposal) -> list[Finding]:
    findings = [
        found
        for field, text in text_fields(proposal)
        for found in inspect_text(text, field)
        if not _heads_a_page(found, text, proposal.body)
    ]
    for gate in GATES.values():
        if gate.field:
            findings += _findings(gate, gate.field, Folded(getattr(proposal, gate.field)))
    return findings


def inspect_text(text: str, field: str) -> list[Finding]:
    """Findings of the gates that read every field. Spans count code points."""
    # The memories of one import share their sources and tags.
    shared = field != "body" and len(text) <= 300
    return list(_inspect_remembered(text, field) if shared else _inspect(text, field))


def redact_secrets(text: str) -> str:
    """The text with every secret that the gate finds replaced by `[redacted]`."""
    folded = Folded(text)
    pieces, kept_from = [], 0
    for start, end in sorted(folded.span(hit.start, hit.end) for hit in find_secrets(folded)):
        if start >= kept_from:
            pieces += [text[kept_from:start], REDACTED]
        kept_from = max(kept_from, end)
    return "".join(pieces) + text[kept_from:]


def _heads_a_page(finding: Finding, text: str, body: str) -> bool:
    """A page's title or summary is terse like an order, and needs as many signs as its prose."""
    heads = finding.rule == "directive" and finding.field in ("title", "summary")
    return heads and len(body) > PAGE and not any(find_signs(Folded(text).lower, in_a_page=True))


def _inspect(text: str, field: str) -> tuple[Finding, ...]:
    folded = Folded(text)
    general = (gate for gate in GATES.values() if gate.field is None)
    return tuple(finding for gate in general for finding in _findings(gate, field, folded))


_inspect_remembered = lru_cache(maxsize=256)(_inspect)


def _findings(gate: TextGate, field: str, text: Folded) -> list[Finding]:
    """The first few hits that do not overlap."""
    spans: list[tuple[int, int]] = []
    findings = []
    for hit in gate.find(text):
        start, end = (hit.start, hit.end) if hit.in_original else text.span(hit.start, hit.end)
        if any(start < other_end and other_start < end for other_start, other_end in spans):
            continue
        spans.append((start, end))
        subject = f"An entry of {field}" if field.endswith("s") else f"The {field}"
        message = f"{subject} {hit.says}."
        place: dict[str, Any] = {"rule": hit.rule, "field": field, "start": start, "end": end}
        findings.append(Finding(gate=gate.reported_as, message=message, **place))
        if len(findings) == _FINDINGS_PER_GATE:
            break
    return findings
