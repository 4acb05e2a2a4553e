"""The duplicate and conflict gates: a candidate against the memories nearest to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates.odds import Verdict, reconsider
from memsteward_syncd.gates.relation import Relation, relate
from memsteward_syncd.text.terms import Sentence, read_sentences

_FINDINGS_PER_GATE = 3
# These bounds keep the work linear in the length of both texts.
_PARTNERS = 2
_COMMON_TERM = 12
_READ_OF_FURTHER = 20_000
# The share of a text's terms that must be in sentences that the other text repeats.
_REPEATED = 0.7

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
    # The cosine of the two embeddings, if both have one; see `above_baseline`.
    similarity: float | None
    # It is a candidate that awaits review, not a memory.
    waiting: bool


def above_baseline(cosine: float | None, baseline: float) -> float | None:
    """Some models give unrelated texts a high cosine. The gates expect 0 for those."""
    return None if cosine is None else (cosine - baseline) / (1 - baseline)


def compare(body: str, neighbours: Sequence[Neighbour]) -> list[Finding]:
    """Conflicts, then paraphrases; at most one for each neighbour. Give the nearest first."""
    if not neighbours:
        return []
    sentences = read_sentences(body)
    places: dict[str, list[int]] = defaultdict(list)
    for place, sentence in enumerate(sentences):
        for term in sentence.terms:
            places[term].append(place)
    nearest, *further = neighbours
    read = [nearest, *(replace(it, body=it.body[:_READ_OF_FURTHER]) for it in further)]
    findings = [finding for it in read if (finding := _judge(sentences, places, it))]
    conflicts = [finding for finding in findings if finding.gate == "conflict"]
    duplicates = [finding for finding in findings if finding.gate == "duplicate"]
    return conflicts[:_FINDINGS_PER_GATE] + duplicates[:_FINDINGS_PER_GATE]


def _judge(
    ours: Sequence[Sentence], places: dict[str, list[int]], neighbour: Neighbour
) -> Finding | None:
    theirs = read_sentences(neighbour.body)
    if not ours or not theirs:
        return None
    # The default model reads no Chinese: to it, any two Chinese texts look alike.
    chinese = any(sentence.chinese for sentence in (*ours, *theirs))
    similarity = None if chinese else neighbour.similarity
    verdict = reconsider(ours, theirs, similarity, _by_rules(ours, places, theirs, similarity))
    if verdict is None:
        return None
    relation, sentence = verdict
    first, last = (ours[0], ours[-1]) if relation == "same" else (sentence, sentence)
    return _finding(relation, neighbour, first.start, last.end)


def _by_rules(
    ours: Sequence[Sentence],
    places: dict[str, list[int]],
    theirs: Sequence[Sentence],
    similarity: float | None,
) -> Verdict | None:
    single = len(ours) == len(theirs) == 1
    strict = len(ours) > 1 and len(theirs) > 1
    repeated: set[Sentence] = set()
    for our, their in _pairs(ours, places, theirs):
        translated = our.chinese != their.chinese
        relation = relate(our, their, similarity if single else None, strict or translated)
        if relation == "same":
            repeated.add(our)
        elif relation and (single or _can_conflict(our, ours, their, theirs)):
            return Verdict(relation, our)
    size = sum(len(sentence.terms) for sentence in ours)
    if sum(len(sentence.terms) for sentence in repeated) >= _REPEATED * size or (
        not single and _retells(ours, theirs, similarity)
    ):
        return Verdict("same", ours[0])
    return None


def _pairs(
    ours: Sequence[Sentence], places: dict[str, list[int]], theirs: Sequence[Sentence]
) -> Iterator[tuple[Sentence, Sentence]]:
    """Each of their sentences with those of ours that share the most terms with it."""
    if len(ours) == len(theirs) == 1:
        yield ours[0], theirs[0]
        return
    # What both texts say word for word cannot be what they disagree about.
    our_words, their_words = ({s.words: s for s in text} for text in (ours, theirs))
    for their in their_words.values():
        if twin := our_words.get(their.words):
            yield twin, their
            continue
        shared: dict[int, int] = defaultdict(int)
        for term in their.terms:
            for place in places.get(term, ())[:_COMMON_TERM]:
                shared[place] += 1
        for place in sorted(shared, key=lambda place: (-shared[place], place))[:_PARTNERS]:
            if shared[place] >= 2 and not their.apart and ours[place].words not in their_words:
                yield ours[place], their


def _can_conflict(
    our: Sentence, ours: Sequence[Sentence], their: Sentence, theirs: Sequence[Sentence]
) -> bool:
    """A sentence such as "It listens on port 80" takes its subject from its note's opening."""
    if our.apart or their.apart:
        return False
    one, other = ours[0].terms, theirs[0].terms
    if len(ours) == 1 or len(theirs) == 1:
        opening, whole = (one, other) if len(ours) > 1 else (other, one)
        named = bool((opening - (our.terms & their.terms)) & whole)
        return named or not (_borrows(our) or _borrows(their))
    if one <= other or other <= one or our is ours[0]:
        return True
    return not _borrows(our) and (len(our.terms) > 4 or not one & other)


def _borrows(sentence: Sentence) -> bool:
    return sentence.words[0].term in ("it", "they", "he", "she", "它", "他", "她")


def _retells(ours: Sequence[Sentence], theirs: Sequence[Sentence], cosine: float | None) -> bool:
    """The same content, cut into sentences differently."""
    one, other = (frozenset().union(*(s.terms for s in text)) for text in (ours, theirs))
    if any(term[0].isdigit() for term in one - other):
        return False
    overlap = 2 * len(one & other) / (len(one) + len(other))
    return overlap >= 0.8 or (cosine is not None and cosine >= 0.82 and cosine + overlap >= 1.4)


def _finding(relation: Relation, neighbour: Neighbour, start: int, end: int) -> Finding:
    other = "a candidate that awaits review" if neighbour.waiting else "an existing memory"
    same = relation == "same"
    return Finding(
        gate="duplicate" if same else "conflict",
        message=f"The body says the same as {other}, in other words."
        if same
        else f"The body seems to contradict {other}: {_DIFFERENCES[relation]}.",
        memory_id=None if neighbour.waiting else neighbour.id,
        candidate_id=neighbour.id if neighbour.waiting else None,
        rule="paraphrase" if same else relation,
        field="body",
        start=start,
        end=end,
    )
