"""A text as sentences, each with its place, its words and the terms that carry its meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from memsteward_syncd.text.folding import Folded, has_han
from memsteward_syncd.text.languages import is_english, read_other_words
from memsteward_syncd.text.sentences import sentence_spans
from memsteward_syncd.text.words import Word, read_words

_LONGEST = 600

Language = Literal["english", "chinese", "other"]


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    text: str
    start: int
    end: int
    words: tuple[Word, ...]
    terms: frozenset[str]
    language: Language
    # It is a heading or lies in a block of code.
    apart: bool


def read_sentences(text: str) -> tuple[Sentence, ...]:
    # A candidate is read to find its neighbours, to compare it, and to index it.
    return _read_short(text) if len(text) <= 2_000 else _read_long(text)


def joined(text: str, sentences: Sequence[Sentence]) -> Sentence:
    """A text's sentences as one."""
    first, last = sentences[0], sentences[-1]
    if first is last:
        return first
    languages = {sentence.language for sentence in sentences} - {"english"}
    return Sentence(
        text[first.start : last.end],
        first.start,
        last.end,
        tuple(word for sentence in sentences for word in sentence.words),
        frozenset().union(*(sentence.terms for sentence in sentences)),
        min(languages) if languages else "english",
        any(sentence.apart for sentence in sentences),
    )


def _read(text: str) -> tuple[Sentence, ...]:
    folded = Folded(text)
    usual: Language = "english" if has_han(text) or is_english(text) else "other"
    sentences, fenced = [], False
    for begin, stop in sentence_spans(folded.text, clauses=True, longest=_LONGEST):
        piece = folded.text[begin:stop].rstrip()
        fences = piece.count("```")
        apart = fenced or bool(fences) or piece.startswith(("#", "$ ", "    ", "["))
        fenced ^= fences % 2 == 1
        start, end = folded.span(begin, begin + len(piece))
        language = "chinese" if has_han(piece) else usual
        # Folding turns Cyrillic and Greek letters into Latin ones, so others are read as written.
        words = read_other_words(text[start:end]) if language == "other" else read_words(piece)
        terms = frozenset(w.term for w in words if w.kind not in ("function", "negation"))
        if terms:
            sentences.append(
                Sentence(text[start:end], start, end, tuple(words), terms, language, apart)
            )
    return tuple(sentences)


_read_short = lru_cache(maxsize=512)(_read)
_read_long = lru_cache(maxsize=4)(_read)
