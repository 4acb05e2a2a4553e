"""Ranked search of the host's own store, which also holds what no agent can read."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from os.path import commonprefix

from memsteward_syncd.domain.proposal import space_of
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.store import memories
from memsteward_syncd.store.database import Store
from memsteward_syncd.text.lexicon import stem, word_lists

MOST_RESULTS = 500
_MOST_TERMS = 12
_QUERY_CHARACTERS = 1_000
_NEAREST = 20
# Each one's vectors are loaded to find its nearest.
_MOST_NAMESPACES = 20
_LEAST_SHARE = 0.45
_LEAST_SIMILARITY = 0.4
_ASKING = {"how", "what", "when", "where", "which", "who", "why", "does", "can", "should"}
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_\u3040-\u9fff]+")


def search(
    steward: Steward, query: str, chosen: memories.Filter, namespaces: list[str]
) -> list[Memory]:
    """By the share of the query's words that a memory holds, rare ones first, and by meaning."""
    store, terms = steward.store, _terms(query)
    shares = _shares(store, terms, chosen)
    # Only a memory with every term can hold the whole query, and each scan reads the store.
    whole = [it for it, share in shares.items() if math.isclose(share, 1)] if terms else None
    verbatim = memories.find(store, replace(chosen, text=query, ids=whole), limit=MOST_RESULTS)
    shares |= {memory.id: 1.1 for memory in verbatim}
    similarities: dict[str, float] = {}
    with suppress(EmbeddingError):
        embedder = steward.embedder()
        vector, model = embedder.embed_query(query), embedder.model
        for namespace in [chosen.namespace] if chosen.namespace else namespaces[:_MOST_NAMESPACES]:
            space = space_of(namespace, chosen.subject)
            nearest = store.neighbours.nearest(space, query, vector, model, _NEAREST)
            similarities |= {it: near for it, near in nearest if near and near > 0}
    scores = {
        it: shares.get(it, 0) + 2 * similarities.get(it, 0)
        for it in shares | similarities
        if shares.get(it, 0) >= _LEAST_SHARE or similarities.get(it, 0) >= _LEAST_SIMILARITY
    }
    best = sorted(scores, key=lambda it: (-scores[it], it))[: 4 * MOST_RESULTS]
    found = memories.find(store, replace(chosen, ids=best))
    return sorted(found, key=lambda memory: -scores[memory.id])[:MOST_RESULTS]


def _terms(query: str) -> list[str]:
    empty = _ASKING.union(word_lists("grammar")["classes"]["functions"].split())
    words = [
        word for word in _WORD.findall(query.casefold()[:_QUERY_CHARACTERS]) if word not in empty
    ]
    # What a word and its stem have in common is in the text whichever form it has.
    stems = [commonprefix([it, stem(it)]) for it in words if len(it.encode()) > 1]  # noqa: RUF071
    return list(dict.fromkeys(stems))[:_MOST_TERMS]


def _shares(store: Store, terms: list[str], chosen: memories.Filter) -> dict[str, float]:
    holders = [memories.holding(store, term, chosen.namespace, chosen.subject) for term in terms]
    most = max(map(len, holders), default=0)
    weights = [1 + math.log(1 + most / len(ids)) / 2 if ids else 1 for ids in holders]
    shares: dict[str, float] = {}
    for ids, weight in zip(holders, weights, strict=True):
        for memory_id in ids:
            shares[memory_id] = shares.get(memory_id, 0) + weight / sum(weights)
    return shares
