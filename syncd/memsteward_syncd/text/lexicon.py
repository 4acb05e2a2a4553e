"""What the word lists in this folder say about a word. Entries are matched by their stems."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

from memsteward_syncd.text.folding import HAN

_PIECE = re.compile(f"[{HAN}]|[^{HAN}_-]+")
_STEMMER = SnowballStemmer("english")


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    # Stemming `useful` to `use`, or `production` to `product`, would merge unrelated words.
    if not word.isascii() or not word.isalpha() or len(word) > 30 or word in _unstemmed():
        return word
    return str(_STEMMER.stem_word(word))


@cache
def word_lists(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


@cache
def _unstemmed() -> frozenset[str]:
    return frozenset(word_lists("grammar")["unstemmed"].split())


class Lexicon:
    """A term is a stem, a phrase's stems joined by `_`, or the first of a group of synonyms."""

    def __init__(self) -> None:
        grammar, meanings = word_lists("grammar"), word_lists("meanings")
        self.phrases: dict[tuple[str, ...], str] = {}
        self.longest: dict[str, int] = {}
        groups = meanings["synonyms"].strip().splitlines()
        self.common = {self._join(line.split()) for line in groups}
        self.alternatives: dict[str, set[str]] = defaultdict(set)
        for name, members in meanings["alternatives"].items():
            for member in members.split():
                self.alternatives[self._join(member.split("="))].add(name)
        self.opposites: dict[str, set[str]] = defaultdict(set)
        for line in meanings["opposites"].strip().splitlines():
            one, other = (self._terms(side) for side in line.split("|"))
            for term in one:
                self.opposites[term] |= other
            for term in other:
                self.opposites[term] |= one
        self.units = {
            term: (dimension, float(size))
            for dimension, sizes in grammar["units"].items()
            for size, names in sizes.items()
            for term in self._terms(names)
        }
        self.numerals = {
            term: float(value)
            for value, names in grammar["numerals"].items()
            for term in self._terms(names)
        }
        self.fixed_quantities = {
            term: (dimension, float(value))
            for dimension, values in grammar["quantities"].items()
            for value, names in values.items()
            for term in self._terms(names)
        }
        classes = grammar["classes"] | word_lists("roles")
        self.classes = {name: self._terms(words) for name, words in classes.items()}

    def _terms(self, entries: str) -> frozenset[str]:
        return frozenset(self._join([entry]) for entry in entries.split())

    def _join(self, entries: Iterable[str]) -> str:
        """Register entries as one term, which is returned."""
        term = ""
        for entry in entries:
            stems = tuple(stem(piece) for piece in _PIECE.findall(entry))
            term = term or self.phrases.get(stems) or "_".join(stems)
            self.phrases.setdefault(stems, term)
            self.longest[stems[0]] = max(self.longest.get(stems[0], 1), len(stems))
        return term


@cache
def lexicon() -> Lexicon:
    return Lexicon()
