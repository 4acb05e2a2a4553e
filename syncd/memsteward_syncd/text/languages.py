"""Telling English from other languages, and reading the words of those others."""

import re
from functools import cache

from memsteward_syncd.text.lexicon import word_lists
from memsteward_syncd.text.words import Word, read_words

_WORD = re.compile(r"(?<![\w`./-])[^\W\d_]++(?![\w`/-]|\.\w)")
_TOKEN = re.compile(r"(?<![\w.)-])[-−]?\d[\d:.]{0,15}|[^\s,;:.!?¿¡()\"'«»„“”’]+")
_STEM_LETTERS = 6
_SAMPLE = 2_000


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(word_lists("languages")[name].split())


def is_english(text: str) -> bool:
    """By its small words and its letters. A text that shows no language counts as English."""
    english = other = 0
    for word in _WORD.findall(text[:_SAMPLE]):
        lower = word.lower()
        english += lower in _listed("english")
        # An accent in a name says nothing about the sentence; another script does.
        unusual = not word.isascii() and (word == lower or max(word) > "\u024f")
        other += unusual or lower in _listed("functions") or lower in _listed("negations")
    return other <= english


def read_other_words(sentence: str) -> list[Word]:
    """With no stemmer or lexicon for the language, a word's first letters stand for it."""
    words: list[Word] = []
    for token in _TOKEN.findall(sentence):
        lower = token.lower()
        if token.lstrip("-−")[:1].isdecimal():
            words += read_words(token.replace("−", "-"))
        elif lower in _listed("negations") | _listed("shared_negations"):
            words.append(Word("not", "negation"))
        elif lower in _listed("functions"):
            words.append(Word(lower, "function"))
        elif words and token != lower:
            words.append(Word(lower, "name"))
        else:
            words.append(Word(lower[:_STEM_LETTERS], "plain"))
    return words
