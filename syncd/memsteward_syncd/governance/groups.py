"""Waiting candidates that are so alike that one decision may suit them all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.text.terms import read_sentences

_SHARED_TERMS = 0.5
_OPENING_CHARACTERS = 500


def alike(waiting: Iterable[Candidate]) -> list[list[Candidate]]:
    """Groups of two or more, the largest first. Each keeps the order in which they were given."""
    groups: list[list[Candidate]] = []
    sizes: list[int] = []
    # The groups whose first member holds a term, and the group of each text that one repeats.
    by_term = defaultdict[tuple[str, str], list[int]](list)
    by_twin: dict[str, int] = {}
    for candidate in waiting:
        if candidate.action != "add" or candidate.content is None:
            continue
        terms = [(candidate.namespace, term) for term in _terms(candidate.content.body)]
        repeated = (it.memory_id for it in candidate.findings if it.gate == "duplicate")
        twins = [candidate.id, *filter(None, repeated)]
        shared = Counter(group for term in terms for group in by_term[term])
        close = (
            group
            for group, count in shared.most_common(5)
            if count >= max(2, _SHARED_TERMS * (len(terms) + sizes[group] - count))
        )
        place = next((by_twin[it] for it in twins if it in by_twin), next(close, len(groups)))
        if place == len(groups):
            groups.append([])
            sizes.append(len(terms))
            for term in terms:
                by_term[term].append(place)
        groups[place].append(candidate)
        by_twin |= dict.fromkeys(twins, place)
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)


def _terms(body: str) -> set[str]:
    """Without figures: the reports of one script differ in little else."""
    sentences = read_sentences(re.sub(r"\d+", "", body[:_OPENING_CHARACTERS]))
    return {term for sentence in sentences for term in sentence.terms}
