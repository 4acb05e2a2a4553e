"""What tells two claims apart.

Words of one sort (two ports, two weekdays, two databases) form a contrast. Whatever else only one
claim has stays unexplained: it is either rewording or a different point.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Literal, NamedTuple

from memsteward_syncd.gates.claim import Claim, Run, role, sorts_of
from memsteward_syncd.text.lexicon import lexicon
from memsteward_syncd.text.words import Word

_DATES = {"clock", "day", "month", "year", "weekday", "daytime", "season", "quarter"}
_NEGATING_PREFIXES = ("un", "non", "in", "im", "dis", "ir", "il")


class Contrast(NamedTuple):
    kind: Literal["number", "date", "name", "opposite"]
    words: tuple[Word, ...]
    # The claims are about different things, or both can hold.
    compatible: bool = False
    # Nothing says that the words are of one sort, except that both are names.
    guessed: bool = False


def weight(terms: Iterable[str]) -> float:
    """A Chinese character that is no known word is about half of one."""
    light = role("light")
    return sum(
        0.3 if term in light else 0.5 if len(term) == 1 and not term.isascii() else 1
        for term in terms
    )


def same_frame(one: Run, other: Run) -> bool:
    return (one.before, one.after) == (other.before, other.after)


class Difference:
    def __init__(self, one: Claim, other: Claim, cosine: float) -> None:
        self.one, self.other, self.cosine = one, other, cosine
        self.shared = one.terms & other.terms
        self._runs = one.runs(self.shared), other.runs(self.shared)
        # The unexplained words of each claim, with the run that each stands in.
        self.left, self.right = (
            {word: run for run in runs for word in run.words} for runs in self._runs
        )
        self.contrasts: list[Contrast] = []
        for contrast in (self._of_one_sort, self._of_names):
            for ours, theirs in product(self.left, self.right):
                if ours in self.left and theirs in self.right:
                    self._explain(contrast(ours, theirs))
        for our_run, their_run in self.open_runs():
            self._explain(self._of_values(our_run, their_run))
        for word in (*self.left, *self.right):
            self._explain(self._of_a_repeated_word(word))

    def unexplained(self) -> tuple[float, float]:
        return weight(w.term for w in self.left), weight(w.term for w in self.right)

    def overlap(self) -> float:
        """Dice's coefficient of the two claims, leaving out their contrasts."""
        shared = weight(self.shared)
        return 2 * shared / (2 * shared + sum(self.unexplained()) or 1)

    def open_runs(self) -> Iterator[tuple[Run, Run]]:
        """Each pair of runs that still have a word of substance."""
        ours, theirs = (
            {run.start: run for word, run in words.items() if word.term not in role("light")}
            for words in (self.left, self.right)
        )
        return product(ours.values(), theirs.values())

    def run_of(self, word: Word) -> Run:
        """Where a word that only one claim has stands."""
        return next(run for runs in self._runs for run in runs if word in run.words)

    def adds(self, terms: Iterable[str]) -> bool:
        """Whether both claims use one of these as a verb that takes many values."""
        return not role("additive").isdisjoint(self.shared.intersection(terms))

    def _explain(self, contrast: Contrast | None) -> None:
        if contrast:
            self.contrasts.append(contrast)
            for word in contrast.words:
                self.left.pop(word, None)
                self.right.pop(word, None)

    def _of_one_sort(self, ours: Word, theirs: Word) -> Contrast | None:
        if ours.kind == theirs.kind == "quantity":
            return self._of_quantities(ours, theirs)
        our_run, their_run = self.left[ours], self.right[theirs]
        if _are_opposites(ours.term, theirs.term):
            modifiers = our_run.modifies and their_run.modifies
            return Contrast("opposite", (ours, theirs), modifiers and _select(our_run, their_run))
        sorts = sorts_of(ours) & sorts_of(theirs)
        if sorts & _DATES:
            subjects = our_run.place == their_run.place == "subject"
            return Contrast("date", (ours, theirs), subjects and len(self.left) > 1)
        if sorts:
            compatible = "environment" in sorts or self._both_can_hold(our_run, their_run)
            return Contrast("name", (ours, theirs), compatible)
        return None

    def _of_quantities(self, ours: Word, theirs: Word) -> Contrast | None:
        if ours.dimension != theirs.dimension:
            bare, clock = sorted((ours, theirs), key=lambda word: word.dimension)
            hours = (bare.dimension, clock.dimension) == ("", "clock") and bare.value <= 24
            # "At 10" and "at noon".
            differ = hours and (bare.value * 60 - clock.value) % 720 and self.cosine >= 0.75
            return Contrast("date", (ours, theirs)) if differ else None
        counted = {self.one.term_after(ours), self.other.term_after(theirs)}
        # "4 cores" and "3 replicas" count different things, unless both are rates.
        unlike = all(counted) and not counted & self.shared and self.cosine < 0.8
        if (
            unlike
            and not ours.dimension
            and not any(term.endswith(" period") for term in self.shared)
        ):
            return None
        our_run, their_run = self.left[ours], self.right[theirs]
        versions = _is_version(ours, our_run), _is_version(theirs, their_run)
        if versions in ((True, False), (False, True)) and any(counted - self.shared):
            return None  # 12 nodes, Kubernetes 1.31
        dated = ours.dimension in _DATES
        # As in "server 2 has 8 GB" and "in 2024 it was $4 million".
        selects_a_figure = any(
            word.kind == "quantity" and word != ours and not (dated and word.dimension in _DATES)
            for run in self._runs[0]
            for word in run.words
        )
        if self.one.is_label(ours) and self.other.is_label(theirs):
            compatible = selects_a_figure or our_run.place == their_run.place == "subject"
        else:
            compatible = selects_a_figure and dated and _select(our_run, their_run)
        return Contrast("date" if dated else "number", (ours, theirs), compatible)

    def _of_names(self, ours: Word, theirs: Word) -> Contrast | None:
        our_run, their_run = self.left[ours], self.right[theirs]
        if not ours.kind == theirs.kind == "name" or _differ_in_sort(ours, theirs):
            return None
        if (our_run.place == "subject") != (their_run.place == "subject") and self.cosine < 0.7:
            return None
        compatible = self._both_can_hold(our_run, their_run)
        return Contrast("name", (ours, theirs), compatible, guessed=True)

    def _of_values(self, ours: Run, theirs: Run) -> Contrast | None:
        """Ordinary words contrast only where a statement has room for one value."""
        one = [word for word in ours.words if word in self.left]
        other = [word for word in theirs.words if word in self.right]
        if not one or not other or any(word.kind == "quantity" for word in one + other):
            return None
        rest = sum(self.unexplained()) - weight(word.term for word in one + other)
        if rest > 1.3 or not self._one_slot(ours, theirs):
            return None
        # Sessions can move from a cache to a database, but a service can use both.
        if _differ_in_sort(one[0], other[0]) and (rest or ours.place != "value"):
            return None
        return Contrast("name", (*one, *other), guessed=True)

    def _of_a_repeated_word(self, word: Word) -> Contrast | None:
        """As in "raising it raised latency" and "raising it cut latency"."""
        other = self.other if word in self.left else self.one
        opposites = self.shared.intersection(lexicon().opposites.get(word.term, ()))
        repeated = any(other.order.count(term) > 1 for term in opposites)
        return Contrast("opposite", (word,)) if repeated else None

    def _one_slot(self, ours: Run, theirs: Run) -> bool:
        places = {ours.place, theirs.place}
        named = any(word.kind == "name" or sorts_of(word) for word in ours.words + theirs.words)
        single = len(ours.words) == len(theirs.words) == 1
        if ours.before == "prefer":  # Someone can prefer dark mode and short answers.
            return single and ours.after == theirs.after
        if places == {"value"}:
            return named or same_frame(ours, theirs) or "own" in self.shared or self.cosine < 0.85
        if "subject" in places and len(places) == 2:  # "X updates it" and "it is updated by Y"
            passive, run = (self.one, ours) if theirs.place == "subject" else (self.other, theirs)
            return named and passive.order[run.start - 1] == "by"
        chosen = ours.before == "use" and places <= {"rest", "value"} and same_frame(ours, theirs)
        return chosen and (single or bool(ours.after)) and self.cosine < 0.9

    def _both_can_hold(self, ours: Run, theirs: Run) -> bool:
        also = "also" in self.one.order or "also" in self.other.order
        listed = ours.place == "rest" and self.adds(self.one.order[: ours.start])
        return also or listed or _select(ours, theirs)


def _is_version(number: Word, run: Run) -> bool:
    """It follows the name of a tool that the other claim does not mention."""
    before = run.words[: run.words.index(number)][-1:]
    return not number.dimension and any(word.kind == "name" or sorts_of(word) for word in before)


def _select(one: Run, other: Run) -> bool:
    """Both say what their claim is about."""
    return {one.place, other.place} <= {"subject", "qualifier"}


def _differ_in_sort(one: Word, other: Word) -> bool:
    return bool(sorts_of(one) and sorts_of(other)) and not sorts_of(one) & sorts_of(other)


def _are_opposites(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    negated = len(short) > 3 and long.endswith(short) and long[: -len(short)] in _NEGATING_PREFIXES
    return negated or other in lexicon().opposites.get(one, ())
