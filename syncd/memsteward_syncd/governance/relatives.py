"""What may still tell what an erased text told: its other versions, and its near-copies."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.store import candidates, memories
from memsteward_syncd.store.database import Store
from memsteward_syncd.text.folding import plain_words

Relation = Literal["predecessor", "successor", "near-copy"]

_SHARED_PAIRS = 0.5
_SHARED_WORDS = 0.7


@dataclass(frozen=True)
class Relative:
    id: str
    relation: Relation
    namespace: str
    title: str


def find(store: Store, item_ids: Collection[str]) -> list[Relative]:
    """In every namespace, state and revision. What `erase` takes along anyway is left out."""
    with store.transaction(write=False):
        found: dict[str, Relation] = dict.fromkeys(_predecessors(store, item_ids), "predecessor")
        for item_id in _near_copies(store, {*item_ids, *found}):
            memory = memories.get(store, item_id)
            follows = memory and str(memory.content.supersedes) in item_ids
            found.setdefault(item_id, "successor" if follows else "near-copy")
        subjects = {it.subject for one in item_ids if (it := _content(store, one))}
        along = {it.id for item_id in item_ids for it in _taken_along(store, item_id)}
        return [
            Relative(item.id, relation, item.namespace, title_of(item.content))
            for item_id, relation in found.items()
            if item_id not in item_ids
            and (
                item := memories.get(store, item_id)
                or (None if item_id in along else candidates.get(store, item_id))
            )
            and item.content
            # Another person may well have said the same of themselves.
            and item.content.subject in (None, *subjects)
        ]


def _content(store: Store, item_id: str) -> Proposal | None:
    item = memories.get(store, item_id) or candidates.get(store, item_id)
    return item.content if item else None


def _taken_along(store: Store, item_id: str) -> Iterator[Candidate]:
    yield from (tied := candidates.tied_to(store, item_id))
    for key in filter(None, {*memories.text_keys(store, item_id), *(it.text_key for it in tied)}):
        yield from candidates.sharing_text(store, key)


def _predecessors(store: Store, item_ids: Collection[str]) -> Iterator[str]:
    seen, ahead = set(item_ids), list(item_ids)
    while ahead:
        item_id = ahead.pop()
        named = content.supersedes if (content := _content(store, item_id)) else None
        for earlier in (*memories.superseded_by(store, item_id), *([str(named)] if named else [])):
            if earlier not in seen:
                seen.add(earlier)
                ahead.append(earlier)
                yield earlier


def _near_copies(store: Store, item_ids: Collection[str]) -> Iterator[str]:
    """Texts that hold half of an erased text's phrasing, or say little else in another order."""
    erased = [plain_words(body) for _, body in memories.bodies(store, list(item_ids))]
    words, pairs = [set(it) for it in erased], [set(pairwise(it)) for it in erased]
    holders: defaultdict[object, list[int]] = defaultdict(list)
    for place, features in enumerate(zip(words, pairs, strict=True)):
        for feature in (*features[0], *features[1]):
            holders[feature].append(place)

    def shared(features: set[str] | set[tuple[str, str]]) -> Counter[int]:
        return Counter(place for it in holders.keys() & features for place in holders[it])

    for item_id, body in memories.bodies(store, None):
        own = plain_words(body)
        own_words, own_pairs = set(own), set(pairwise(own))
        if any(
            count >= _SHARED_WORDS * max(len(words[place]), len(own_words))
            for place, count in shared(own_words).items()
        ) or any(
            count >= max(3, _SHARED_PAIRS * min(len(pairs[place]), len(own_pairs)))
            for place, count in shared(own_pairs).items()
        ):
            yield item_id
