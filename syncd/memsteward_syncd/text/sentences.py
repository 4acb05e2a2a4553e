"""A text as sentences, each with its place, its words and the terms that carry its meaning."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memsteward_syncd.text.folding import Folded, has_han
from memsteward_syncd.text.words import Word, read_words

_LONGEST = 600
_END = re.compile(
    r"[.!?](?<!\b[a-z].)(?<!\b(?:Mr|Ms|Dr|vs|St).)(?<!\b(?:Mrs|etc).)[\"')*]{0,3}\s|[。;]"
    r"|[!?](?<=[^\x00-\x7f].)|\n(?![a-z])"
)


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    start: int
    end: int
    words: tuple[Word, ...]
    terms: frozenset[str]
    chinese: bool
    # It is a heading or lies in a block of code.
    apart: bool


def read_sentences(text: str) -> tuple[Sentence, ...]:
    # A candidate is read to find its neighbours, to compare it, and to index it.
    return _read_short(text) if len(text) <= 2_000 else _read_long(text)


def _read(text: str) -> tuple[Sentence, ...]:
    folded = Folded(text)
    sentences, begin, fenced = [], 0, False
    for stop in [*(found.end() for found in _END.finditer(folded.text)), len(folded.text)]:
        for start in range(begin, stop, _LONGEST):
            piece = folded.text[start : min(start + _LONGEST, stop)].rstrip()
            fences = piece.count("```")
            apart = fenced or bool(fences) or piece.startswith(("#", "$ ", "    ", "["))
            fenced ^= fences % 2 == 1
            words = tuple(read_words(piece))
            terms = frozenset(w.term for w in words if w.kind not in ("function", "negation"))
            if terms:
                span = folded.span(start, start + len(piece))
                sentences.append(Sentence(*span, words, terms, has_han(piece), apart))
        begin = stop
    return tuple(sentences)


_read_short = lru_cache(maxsize=512)(_read)
_read_long = lru_cache(maxsize=4)(_read)
