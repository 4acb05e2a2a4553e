"""The duplicate and conflict gates: a candidate against the memories nearest to it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates.judges import RULES, Judge, Verdict
from memsteward_syncd.gates.relation import Pair
from memsteward_syncd.gates.requirements import requirements_differ, state_one_limit
from memsteward_syncd.text.terms import Sentence, joined, read_sentences

_FINDINGS_PER_GATE = 3
# These bounds keep the work linear in the length of both texts, and the same in any store.
_PARTNERS = 2
_COMMON_TERM = 12
_READ_OF_FURTHER = 20_000
_MOST_EMBEDDED = 6
_MOST_JUDGED = 4
# Texts of up to so many words are also read as one statement.
_SHORT = 45
# The share of a text's terms that must be in sentences that the other text repeats.
_REPEATED = 0.7
# A pointer to further reading or a ticket, a question, or the words that lead up to a sample.
_STATES_NOTHING = re.compile(
    r"^\W*(?i:see|refer|read more|check ?out)\b|^\W*(?:[\w-]+\s+){0,3}<?https?://\S+$"
    r"|(?<!is )#\d+\W{0,2}$|\]\(|[:?]$"
)
_PRONOUNS = ("it", "they", "he", "she", "this", "that", "它", "他", "她")

_DIFFERENCES = {
    "number": "a number differs",
    "date": "a date or time differs",
    "name": "a name, tool or other value differs",
    "negation": "one denies what the other states",
    "opposite": "one says the opposite of the other",
    "statement": "it says something else on the same point",
}


@dataclass(frozen=True)
class Neighbour:
    id: str
    body: str
    # The cosine of the two embeddings, counted from the model's baseline, if both have one.
    similarity: float | None
    # It is a candidate that awaits review, not a memory.
    waiting: bool


@dataclass(frozen=True)
class Comparer:
    judge: Judge = RULES
    # The similarity of each pair of texts.
    measure: Callable[[Sequence[tuple[str, str]]], Sequence[float | None]] | None = None
    # To an embedding model that reads only English, any two other texts look alike.
    is_multilingual: Callable[[], bool] = bool

    def compare(self, body: str, neighbours: Sequence[Neighbour]) -> list[Finding]:
        """Conflicts, then repeats; at most one for each neighbour. Give the nearest first."""
        ours = _Text(body) if neighbours else None
        if ours is None or not ours.sentences:
            return []
        nearest, *further = neighbours
        read = [nearest, *(replace(it, body=it.body[:_READ_OF_FURTHER]) for it in further)]
        texts = [(it, theirs) for it in read if (theirs := _Text(it.body)).sentences]
        conflicts: dict[str, Finding] = {}
        repeats = {
            it.id: _finding(Verdict("same"), it, ours.whole)
            for it, theirs in texts
            if not ours.is_read_whole_with(theirs) and ours.is_repeated_by(theirs)
        }
        for it, theirs in texts:
            if ours.short and theirs.short and requirements_differ(body, it.body):
                conflicts[it.id] = _finding(Verdict("number"), it, ours.whole)
        for neighbour, pair in self._closest_pairs(ours, texts):
            settled = neighbour.id in conflicts and pair.new is not ours.whole
            verdict = None if settled else self._verdict(pair)
            if verdict and verdict.relation != "same":
                # Replacing a note for one of its sentences would lose the others.
                whole = pair.old.text == neighbour.body.strip()
                sure = verdict._replace(sure=verdict.sure and whole)
                conflicts[neighbour.id] = _finding(sure, neighbour, pair.new)
            elif verdict and pair.new is ours.whole:
                repeats[neighbour.id] = _finding(verdict, neighbour, pair.new)
        others = [found for other, found in repeats.items() if other not in conflicts]
        return [*conflicts.values()][:_FINDINGS_PER_GATE] + others[:_FINDINGS_PER_GATE]

    def measured(self, body: str, neighbours: Sequence[Neighbour]) -> list[Neighbour]:
        """Neighbours that no index has proposed, with their similarity."""
        if not self.measure:
            return list(neighbours)
        cosines = self.measure([(body, it.body) for it in neighbours])
        return [replace(it, similarity=cos) for it, cos in zip(neighbours, cosines, strict=True)]

    def _verdict(self, pair: Pair) -> Verdict | None:
        if state_one_limit(pair.new.text, pair.old.text) and pair.differs_in_no_value():
            return Verdict("same")
        return self.judge.verdict(pair)

    def _closest_pairs(
        self, ours: "_Text", texts: Sequence[tuple[Neighbour, "_Text"]]
    ) -> list[tuple[Neighbour, Pair]]:
        matches = [match for it, theirs in texts for match in ours.matches(it, theirs)]
        parts = sorted((it for it in matches if not it.whole), key=lambda it: -it.shared)
        parts = parts[:_MOST_EMBEDDED]
        if self.measure and parts:
            measured = self.measure([(it.new.text, it.old.text) for it in parts])
            parts = [it._replace(cosine=cos) for it, cos in zip(parts, measured, strict=True)]
        pairs = [
            (it.neighbour, Pair(it.new, it.old, self._cosine(it), it.doubt))
            for it in (*(it for it in matches if it.whole), *parts)
            if Pair.is_worth_reading(it.new, it.old, self._cosine(it))
        ]
        return sorted(pairs, key=lambda it: -it[1].promise())[:_MOST_JUDGED]

    def _cosine(self, match: "_Match") -> float:
        english = match.new.language == match.old.language == "english"
        return match.cosine if match.cosine and (english or self.is_multilingual()) else 0.0


class _Match(NamedTuple):
    neighbour: Neighbour
    new: Sentence
    old: Sentence
    # Both are whole texts, not sentences out of them.
    whole: bool
    cosine: float | None = None
    doubt: float = 0.0

    @property
    def shared(self) -> float:
        ours, theirs = self.new.terms, self.old.terms
        return 2 * len(ours & theirs) / (len(ours) + len(theirs)) - self.doubt


class _Text:
    def __init__(self, body: str) -> None:
        self.sentences = read_sentences(body)
        if self.sentences:
            self.whole = joined(body, self.sentences)
            self.short = len(self.sentences) == 1 or len(self.whole.words) <= _SHORT
        self._places: dict[str, list[int]] = defaultdict(list)

    def is_read_whole_with(self, theirs: "_Text") -> bool:
        return all(text.short and len(text.sentences) <= 3 for text in (self, theirs))

    def matches(self, neighbour: Neighbour, theirs: "_Text") -> Iterator[_Match]:
        counts = len(self.sentences), len(theirs.sentences)
        if self.is_read_whole_with(theirs):
            yield _Match(neighbour, self.whole, theirs.whole, True, neighbour.similarity)
        if counts == (1, 1):
            return
        # Among many sentences some are alike by chance.
        least = 0 if self.short or theirs.short else 0.01
        doubt = max(least, 0.06 * (math.log2(counts[0] * counts[1]) - 4))
        for new, old in self._partners(theirs):
            match = _Match(neighbour, new, old, False, None, doubt)
            if new.words != old.words and match.shared > 0 and self._on_one_topic(new, old, theirs):
                yield match

    def is_repeated_by(self, theirs: "_Text") -> bool:
        repeated = {
            new
            for new, old in self._partners(theirs)
            if len(new.terms - old.terms) <= len(new.terms) / 4
            and Pair.is_worth_reading(new, old, 0)
            and Pair(new, old, 0).relation() == "same"
        }
        size = sum(len(sentence.terms) for sentence in self.sentences)
        return sum(len(sentence.terms) for sentence in repeated) >= _REPEATED * size

    def _partners(self, theirs: "_Text") -> Iterator[tuple[Sentence, Sentence]]:
        """Each of their sentences with those of ours that share the most terms with it."""
        ours = self.sentences
        if not self._places:
            self._by_words = {sentence.words: sentence for sentence in ours}
            for place, sentence in enumerate(ours):
                for term in sentence.terms:
                    self._places[term].append(place)
        # What both texts say word for word cannot be what they disagree about.
        their_words = {sentence.words: sentence for sentence in theirs.sentences}
        for their in their_words.values():
            if twin := self._by_words.get(their.words):
                yield twin, their
                continue
            shared: dict[int, int] = defaultdict(int)
            for term in () if their.apart else their.terms:
                for place in self._places.get(term, ())[:_COMMON_TERM]:
                    shared[place] += 1
            for place in sorted(shared, key=lambda place: (-shared[place], place))[:_PARTNERS]:
                if ours[place].words not in their_words:
                    yield ours[place], their

    def _on_one_topic(self, new: Sentence, old: Sentence, theirs: "_Text") -> bool:
        """A sentence such as "It listens on port 80" takes its subject from its note's opening."""
        if new.apart or any(_STATES_NOTHING.search(it.text) for it in (new, old)):
            return False
        one, other = self.sentences[0].terms, theirs.sentences[0].terms
        if not (self._borrows(new) or theirs._borrows(old)) or one <= other or other <= one:
            return True
        if len(self.sentences) > 1 and len(theirs.sentences) > 1:
            return False
        return bool((one & other) - (new.terms & old.terms))

    def _borrows(self, sentence: Sentence) -> bool:
        """By a pronoun, or by saying as little as "Fixes #12" does."""
        said = sum(word.kind in ("plain", "inflected") for word in sentence.words)
        later = sentence is not self.sentences[0] and sentence.language == "english"
        terse = later and said <= 2 and len(sentence.words) <= 5
        return sentence.words[0].term in _PRONOUNS or (terse and sentence.words[0].term != "the")


def _finding(verdict: Verdict, neighbour: Neighbour, about: Sentence) -> Finding:
    same = verdict.relation == "same"
    found = Finding(
        gate="duplicate" if same else "conflict",
        message="",
        rule="paraphrase" if same else verdict.relation,
        field="body",
        start=about.start,
        end=about.end,
        sure=verdict.sure or None,
    )
    return naming(found, neighbour)


def naming(finding: Finding, neighbour: Neighbour) -> Finding:
    """A conflict or repeat, worded for what its neighbour is now."""
    other = "a candidate that awaits review" if neighbour.waiting else "an existing memory"
    if finding.gate == "duplicate":
        message = f"The body says the same as {other}, in other words."
    else:
        message = f"The body seems to contradict {other}: {_DIFFERENCES[str(finding.rule)]}."
    # A waiting candidate's id is the one that its memory will have.
    named = {"memory_id": neighbour.id, "candidate_id": neighbour.id if neighbour.waiting else None}
    return finding.model_copy(update={"message": message, **named})
