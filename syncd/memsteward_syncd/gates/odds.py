"""A second opinion on two short texts, from a small model that was fitted to labelled pairs.

The rules are right where wording is close, and brittle where it is not. The model weighs their
ruling together with all the signs that they go by. It reads no words, only `evidence`.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from memsteward_syncd.gates.claim import read_claim
from memsteward_syncd.gates.difference import weight
from memsteward_syncd.gates.evidence import evidence
from memsteward_syncd.gates.forest import forest
from memsteward_syncd.gates.relation import Pair, Relation
from memsteward_syncd.text.terms import Sentence

# The model has seen no longer texts, and no less alike ones. The rules alone judge those.
_MOST_SENTENCES = 3
_MOST_TERMS = 40
_LEAST_COSINE = 0.3
_LEAST_SHARED_IN_CHINESE = 1
_HELD_FROM = 0.45
# In doubt it is a conflict: a reviewer who is told of a repeat may discard a correction.
_CONFLICT_FROM = 0.6


class Verdict(NamedTuple):
    relation: Relation
    # The sentence of the new text that it rests on.
    sentence: Sentence


def reconsider(
    ours: Sequence[Sentence],
    theirs: Sequence[Sentence],
    cosine: float | None,
    ruling: Verdict | None,
) -> Verdict | None:
    """The verdict that stands, given that of the rules."""
    found = _closest(ours, theirs, cosine, ruling)
    if found is None:
        return ruling
    sentence, pair = found
    ruled = ruling.relation if ruling else None
    odds = forest().odds(evidence(pair, ours, theirs, ruled))
    if odds["conflict"] + odds["duplicate"] < _HELD_FROM:
        return None
    if odds["conflict"] < _CONFLICT_FROM * odds["duplicate"]:
        return Verdict("same", sentence)
    return Verdict(ruled if ruled and ruled != "same" else _what_differs(pair), sentence)


def _what_differs(pair: Pair) -> Relation:
    if pair.contrasts:
        return pair.contrasts[0].kind
    return "negation" if pair.signs()["denied"] else "statement"


def _closest(
    ours: Sequence[Sentence],
    theirs: Sequence[Sentence],
    cosine: float | None,
    ruling: Verdict | None,
) -> tuple[Sentence, Pair] | None:
    """The two sentences that the texts most likely differ in, if the model can judge them."""
    both = (*ours, *theirs)
    chinese = all(sentence.chinese for sentence in both)
    if any(sentence.apart for sentence in both) or any(
        len(text) > _MOST_SENTENCES or sum(len(it.terms) for it in text) > _MOST_TERMS
        for text in (ours, theirs)
    ):
        return None
    if not chinese and (cosine or 0) < _LEAST_COSINE:
        return None
    # What both texts say word for word cannot be what they disagree about.
    repeated = {it.words for it in ours} & {it.words for it in theirs}
    suspects = [ruling.sentence] if ruling and ruling.relation != "same" else ours
    pairs = [it for it in product(suspects, theirs) if not repeated & {it[0].words, it[1].words}]
    if not pairs:
        return None
    our, their = max(pairs, key=lambda it: _closeness(*it))
    if chinese and weight(our.terms & their.terms) < _LEAST_SHARED_IN_CHINESE:
        return None
    return our, Pair(read_claim(our), read_claim(their), cosine or 0, chinese)


def _closeness(one: Sentence, other: Sentence) -> float:
    return weight(one.terms & other.terms) / (20 + len(one.terms | other.terms))
