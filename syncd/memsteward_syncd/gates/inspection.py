"""The gates that need nothing but the proposal."""

from collections.abc import Iterable
from functools import lru_cache

from memsteward.models import Gate
from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.gates.injection import find_injections
from memsteward_syncd.gates.personal_data import find_personal_data
from memsteward_syncd.gates.quality import find_junk, find_unverifiable
from memsteward_syncd.gates.rules import Hit
from memsteward_syncd.gates.secrets import find_secrets
from memsteward_syncd.text.folding import Folded

REDACTED = "[redacted]"
_FINDINGS_PER_GATE = 5


def inspect(proposal: Proposal) -> list[Finding]:
    """Findings of the secret, personal_data, injection, source and quality gates."""
    findings = [
        finding for field, text in proposal.text_fields() for finding in inspect_text(text, field)
    ]
    source, body = Folded(proposal.source), Folded(proposal.body)
    findings += _findings("source", "source", source, find_unverifiable(source))
    findings += _findings("quality", "body", body, find_junk(body))
    return findings


def inspect_text(text: str, field: str) -> list[Finding]:
    """Findings of the secret, personal_data and injection gates. Spans count code points."""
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


def _inspect(text: str, field: str) -> tuple[Finding, ...]:
    folded = Folded(text)
    return (
        *_findings("secret", field, folded, find_secrets(folded)),
        *_findings("personal_data", field, folded, find_personal_data(folded)),
        *_findings("injection", field, folded, find_injections(folded)),
    )


_inspect_remembered = lru_cache(maxsize=256)(_inspect)


def _findings(gate: Gate, field: str, text: Folded, hits: Iterable[Hit]) -> list[Finding]:
    """The first few hits that do not overlap."""
    spans: list[tuple[int, int]] = []
    findings = []
    for hit in hits:
        start, end = (hit.start, hit.end) if hit.in_original else text.span(hit.start, hit.end)
        if any(start < other_end and other_start < end for other_start, other_end in spans):
            continue
        spans.append((start, end))
        subject = f"An entry of {field}" if field.endswith("s") else f"The {field}"
        message = f"{subject} {hit.says}."
        findings.append(
            Finding(gate=gate, message=message, rule=hit.rule, field=field, start=start, end=end)
        )
        if len(findings) == _FINDINGS_PER_GATE:
            break
    return findings
