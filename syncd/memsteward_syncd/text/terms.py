"""A text as sentences, each with its place, its words and the terms that carry its meaning."""

from dataclasses import dataclass
from functools import lru_cache

from memsteward_syncd.text.folding import Folded, has_han
from memsteward_syncd.text.sentences import sentence_spans
from memsteward_syncd.text.words import Word, read_words

_LONGEST = 600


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
    sentences, fenced = [], False
    for start, end in sentence_spans(folded.text, clauses=True, longest=_LONGEST):
        piece = folded.text[start:end].rstrip()
        fences = piece.count("```")
        apart = fenced or bool(fences) or piece.startswith(("#", "$ ", "    ", "["))
        fenced ^= fences % 2 == 1
        words = tuple(read_words(piece))
        terms = frozenset(w.term for w in words if w.kind not in ("function", "negation"))
        if terms:
            span = folded.span(start, start + len(piece))
            sentences.append(Sentence(*span, words, terms, has_han(piece), apart))
    return tuple(sentences)


_read_short = lru_cache(maxsize=512)(_read)
_read_long = lru_cache(maxsize=4)(_read)
