"""What changed between two texts, word by word, and character by character in Chinese."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from memsteward_syncd.text.folding import HAN
from memsteward_syncd.text.sentences import sentence_spans

_WORD = re.compile(rf"[^\W{HAN}]+|\s+|.", re.DOTALL)
# Matching can take cubic time. After this many steps, what is left is shown as replaced whole.
_BUDGET = 3_000_000


class Piece(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


class _Matcher(SequenceMatcher[str]):
    def __init__(self) -> None:
        super().__init__(str.isspace, autojunk=False)
        self._budget = _BUDGET
        self._costs = [0]

    def start(self, old: list[str], new: list[str]) -> None:
        self.set_seqs(old, new)
        counts = Counter(word for word in new if not word.isspace())
        self._costs = [0, *accumulate(1 + counts[word] for word in old)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._costs[-1 if ahi is None else ahi] - self._costs[alo]
        if cost > self._budget:
            return Match(alo, blo, 0)
        self._budget -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def word_diff(old: str, new: str) -> list[Piece]:
    """The pieces that are not `added` join to `old`; those that are not `removed`, to `new`."""
    pieces: list[Piece] = []
    matcher = _Matcher()
    olds, news = ([text[start:end] for start, end in sentence_spans(text)] for text in (old, new))
    for before, after in _stretches(olds, news, _Matcher()):
        words = _WORD.findall(before), _WORD.findall(after)
        for removed, added in _stretches(*words, matcher) if before != after else [(before, after)]:
            if removed == added:
                pieces.append(Piece("same", removed))
            else:
                pieces += [Piece("removed", removed), Piece("added", added)]
    return [
        Piece(change, "".join(piece.text for piece in group))
        for change, group in groupby((p for p in pieces if p.text), key=lambda p: p.change)
    ]


def _stretches(old: list[str], new: list[str], matcher: _Matcher) -> Iterator[tuple[str, str]]:
    """Both texts in step: each pair is either equal or a replacement."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    yield ("".join(old[:head]),) * 2
    done_before = done_after = 0
    matcher.start(before, after)
    for at_before, at_after, size in matcher.get_matching_blocks():
        same = "".join(before[at_before : at_before + size])
        # A lone space between two changes would cut one replacement into many.
        if same.strip():
            yield "".join(before[done_before:at_before]), "".join(after[done_after:at_after])
            yield same, same
            done_before, done_after = at_before + size, at_after + size
    yield "".join(before[done_before:]), "".join(after[done_after:])
    yield ("".join(old[len(old) - tail :]),) * 2


def _common(old: list[str], new: list[str]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
