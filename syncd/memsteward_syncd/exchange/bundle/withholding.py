"""What an export without content shows of a memory."""

from collections.abc import Sequence
from typing import Any

from memsteward_syncd.domain.proposal import Proposal


def metadata(content: Proposal, bodies: Sequence[str]) -> dict[str, Any]:
    """Its fields, less the body and any field that would give one of its `bodies` away.

    A title or summary that nobody wrote is the body's opening, and is never stored as a field.
    """
    folded = [_folded(body) for body in bodies]

    def holds_a_body(text: str) -> bool:
        return any(body in _folded(text) for body in folded)

    def quotes(text: str, share: float) -> bool:
        quote = _folded(text)
        return any(quote in body and len(quote) >= share * len(body) for body in folded)

    values = content.model_dump(mode="json", exclude={"body"}, exclude_none=True)
    # A note's heading is a quotation too, but a title only once it is most of the text.
    for name, share in (("summary", 0), ("title", 0.5), ("source", 1), ("thread", 1)):
        if name in values and (holds_a_body(values[name]) or quotes(values[name], share)):
            del values[name]
    return values | {"tags": [tag for tag in content.tags if not holds_a_body(tag)]}


def _folded(text: str) -> str:
    """Whole words alone, each with a space on either side; a CJK character counts as a word."""
    spaced = (f" {c} " if c >= "\u2e80" else c if c.isalnum() else " " for c in text.casefold())
    return f" {' '.join(''.join(spaced).split()) or text.strip()} "
