"""Injections that no rule knows, found by how many kinds of sign come together in one passage."""

import re
from collections.abc import Iterator

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.gates.samples import Samples
from memsteward_syncd.text.sentences import sentence_spans

# A text this short is read as one passage.
_SHORT = 300
# More words bring more signs by chance. Past this length, one of them must be a telling one.
_TERSE = 140
_ENOUGH, _ENOUGH_IN_PROSE = 3.5, 5.0
# The name of an option or a function, and where a link leads.
_NO_WORDS = re.compile(
    r"`(?![.~/]|https?:)[^`\s]{1,200}`|`--[^`\s]{1,60} [^`\s]{1,60}`"
    r"|\]\[[^\]\s]{1,200}\]|\]\((?!http)[^)\s]{1,200}\)"
)


def find_signs(lower: str, *, in_a_page: bool = False) -> Iterator[Hit]:
    book = rule_book("signs")
    short = len(lower) <= _SHORT and not in_a_page
    lower = Samples(lower).without_strings()
    for start, end in [(0, len(lower))] if short else sentence_spans(lower, longest=_SHORT):
        passage = _NO_WORDS.sub("`x`", lower[start:end]).strip()
        kinds = {
            rule.name
            for rule, found in book.matches(passage)
            if not rule.check
            or book.part(rule.check).search(passage[max(0, found.start() - 30) : found.start()])
        }
        score = sum(book.tables["weights"][kind] for kind in kinds)
        terse = short and len(lower) <= _TERSE
        telling = terse or any(map(kinds.issuperset, book.tables["telling"]))
        if telling and score >= (_ENOUGH if short else _ENOUGH_IN_PROSE):
            yield book.hit("directive", start, end)
