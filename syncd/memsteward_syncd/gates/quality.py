"""The source and quality gates: what nobody could check, and what is not worth remembering."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.text.folding import HAN, Folded

_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:'[a-z]+)?")
_TURN = re.compile(
    r"^[ >*-]{0,4}(?:[\[(]?[\d:/ -]{4,20}(?:[ap]m)?[\])]? ?)?"
    r"(?:<(?P<nick>[\w.-]{2,20})>(?= )|(?P<name>[^\W\d][\w .]{0,19}?)\*{0,2}"
    r"(?: ?[\[(][\d: apm]{4,11}[\])])?:)"
    r"(?=[^\n]{2})",
    re.MULTILINE,
)
_SHORT = 200


def find_unverifiable(source: Folded) -> Iterator[Hit]:
    book = rule_book("quality")
    words = " ".join(_WORD.findall(source.lower))
    if not words:
        yield book.hit("missing", 0, len(source.text))
    elif len(words) < _SHORT and not any(_WORD.finditer(book.part("vague").sub("", source.lower))):
        yield book.hit("unverifiable", 0, len(source.text))


def find_junk(body: Folded) -> Iterator[Hit]:
    lower = body.lower.strip()
    name = _chatter(lower) if len(lower) < _SHORT else None
    if not name and (":" in lower or "\n" in lower):
        name = _raw_output(lower)
    if name:
        yield rule_book("quality").hit(name, 0, len(body.text))


def _chatter(lower: str) -> str | None:
    book = rule_book("quality")
    words = _WORD.findall(lower)
    if not words or (len(words) == 1 and words[0].isalpha() and len(words[0]) <= 8):
        return "empty"
    if book.part("question").fullmatch(lower):
        return "question"
    if book.part("passing").match(lower) and not book.part("lasting").search(lower):
        return "chatter"
    if book.part("status").search(lower) and not book.part("general").search(lower):
        return "status"
    if book.part("pleasantries").search(lower):
        rest = _WORD.findall(book.part("small_talk").sub(" ", lower))
        if len(rest) <= min(2, len(words) // 4):
            return "chatter"
    return None


def _raw_output(lower: str) -> str | None:
    book = rule_book("quality")
    # A note may quote a dialogue or an error in a code block.
    prose = "".join(lower.split("```")[::2])
    roles = [found["role"] for found in book.part("role_turn").finditer(prose)]
    if not book.lists["machine_roles"].isdisjoint(roles) and len(set(roles)) > 1:
        return "transcript"
    lines = [line for line in prose.splitlines() if line.strip()]
    if len(lines) < 3:
        return None
    speakers = [turn["nick"] or turn["name"] for turn in _TURN.finditer(prose)]
    returning = sum(count for count in Counter(speakers).values() if count > 1)
    changes = sum(one != other for one, other in pairwise(speakers))
    spoken = len(book.part("spoken").findall(prose))
    if len(speakers) >= 0.6 * len(lines) and returning >= 2 and changes >= 2 and spoken >= 2:
        return "transcript"
    logged = sum(book.part("log_line").match(line) is not None for line in lines)
    return "log" if logged >= 0.7 * len(lines) else None
