"""SimHashes: texts that share most of their terms differ in few bits."""

from collections.abc import Set
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from memsteward_syncd.text.terms import read_sentences

SKETCH_BYTES = 32
_SENTENCE_LIMIT = 48
_LENGTH_LIMIT = 8_000


def sketch(text: str) -> list[bytes]:
    """One sketch of the whole text, then one for each of its first sentences if it has several."""
    return _sketch(text[:_LENGTH_LIMIT])


@lru_cache(maxsize=4)
def _sketch(text: str) -> list[bytes]:
    sentences = read_sentences(text)
    parts = [sentence.terms for sentence in sentences]
    if len(parts) > 1:
        statements = [it.terms for it in sentences if len(it.terms) >= 3 and not it.apart]
        parts = [frozenset().union(*parts), *statements[:_SENTENCE_LIMIT]]
    return [_simhash(terms) for terms in parts]


def _simhash(terms: Set[str]) -> bytes:
    votes = np.frombuffer(b"".join(map(_votes, terms)), np.int8).reshape(len(terms), -1)
    return np.packbits(votes.sum(axis=0, dtype=np.int32) > 0).tobytes()


@lru_cache(maxsize=10_000)
def _votes(term: str) -> bytes:
    """A fixed random vector for a term. Quantities count half: a conflict changes just those."""
    digest = b"".join(
        blake2b(term.encode(errors="replace"), salt=bytes([part])).digest() for part in range(4)
    )
    return (np.frombuffer(digest, np.int8) // (2 if term[0].isdigit() else 1)).tobytes()
