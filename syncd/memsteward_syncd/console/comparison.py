"""A card with what only the console shows: diffs, and which decisions apply."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance.cards import Card
from memsteward_syncd.text.diff import Piece, word_diff

# Unchanged text that is kept on each side of a change.
_CONTEXT = 160
# Twenty cards of the longest texts would take the queue many seconds to compare.
_BRIEF = 8_000


@dataclass(frozen=True)
class Comparison:
    other: Memory | Candidate
    # target, supersedes, successor, conflict or duplicate
    relation: str
    # Empty when the card shows that very text; None when it is left to the card's own page.
    diff: Sequence[Piece] | None
    can_replace: bool

    @property
    def is_memory(self) -> bool:
        return isinstance(self.other, Memory)


def comparisons(card: Card, *, brief: bool = False) -> list[Comparison]:
    candidate, found = card.candidate, []
    for other in card.related:
        if card.content is None or other.content is None:
            continue
        relation = _relation(card, other.id)
        old, new = other.content.body, card.content.body
        if relation == "successor":
            old, new = new, old
        is_active = isinstance(other, Memory) and other.status == "active"
        replaceable = candidate.action == "add" and other.namespace == candidate.namespace
        diff: Sequence[Piece] | None = None
        if relation == "target" and old == new:
            diff = ()
        elif not brief or len(old) + len(new) <= _BRIEF:
            diff = condensed_diff(old, new)
        found.append(Comparison(other, relation, diff, is_active and replaceable))
    return found


def condensed_diff(old: str, new: str) -> list[Piece]:
    return [
        Piece("same", f"{piece.text[:_CONTEXT]} […] {piece.text[-_CONTEXT:]}")
        if piece.change == "same" and len(piece.text) > 3 * _CONTEXT
        else piece
        for piece in word_diff(old, new)
    ]


def _relation(card: Card, other_id: str) -> str:
    candidate = card.candidate
    if other_id == candidate.target_id:
        return "target"
    if candidate.action == "merge" and other_id == candidate.twin_id:
        return "successor"
    if card.content and other_id == str(card.content.supersedes):
        return "supersedes"
    gates = {finding.gate for finding in candidate.findings if finding.memory_id == other_id}
    return next((gate for gate in ("conflict", "duplicate") if gate in gates), "related")
