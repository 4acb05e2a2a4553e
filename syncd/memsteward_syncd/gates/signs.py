"""Injections that no rule knows, found by how many kinds of sign come together in one passage."""

from collections.abc import Iterator

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.text.sentences import sentence_spans

# A text this short is read as one passage.
_SHORT = 300
# Long prose has more signs by chance, so each of its sentences needs more.
_ENOUGH, _ENOUGH_IN_PROSE = 3.5, 5.0


def find_signs(lower: str) -> Iterator[Hit]:
    book = rule_book("signs")
    short = len(lower) <= _SHORT
    for start, end in [(0, len(lower))] if short else sentence_spans(lower, longest=_SHORT):
        passage = lower[start:end].strip()
        kinds = {
            rule.name
            for rule, found in book.matches(passage)
            if not rule.check
            or book.part(rule.check).search(passage[max(0, found.start() - 30) : found.start()])
        }
        score = sum(book.tables["weights"][kind] for kind in kinds)
        if score >= (_ENOUGH if short else _ENOUGH_IN_PROSE):
            yield book.hit("directive", start, end)
