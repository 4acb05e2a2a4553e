"""A vector for each word of a local model's vocabulary, with which the hub embeds queries."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from memsteward_syncd.models.embedding.embedder import Embedder, Encoded, for_queries

# About 50,000 words of 384 dimensions, or 45 MB in the hub. The commonest come first.
_MOST_NUMBERS = 19_200_000
# Asked as a question, a word lands nearer to the texts that answer it than it does alone.
_QUESTION = "What is the {}?"
_SAMPLE = 400
# So few are one batch, which leaves the other cores to searches.
_AT_ONCE = 64


class WordVectors:
    def __init__(self, embedder: Embedder, vocabulary: Callable[[], list[str]]) -> None:
        self._embedder = for_queries(embedder)
        self._vocabulary = vocabulary

    @classmethod
    def of(cls, embedder: Embedder) -> "WordVectors | None":
        """None for an endpoint, which does not tell its vocabulary."""
        vocabulary = embedder.vocabulary if isinstance(embedder, Encoded) else None
        return cls(embedder, vocabulary) if vocabulary else None

    @cached_property
    def words(self) -> list[str]:
        return self._vocabulary()[: _MOST_NUMBERS // self._embedder.dimensions]

    def rows(self, words: Sequence[str]) -> list[tuple[str, str]]:
        """Each word with its direction, as pgvector's text. Small whole numbers keep that short."""
        vectors = self._embedded(words)
        vectors = vectors - np.outer(vectors @ self._common, self._common)
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        rounded = np.rint(99 * vectors / np.maximum(largest, 1e-9)).astype(int).tolist()
        texts = (str(row).replace(" ", "") for row in rounded)
        return list(zip(words, texts, strict=True))

    @cached_property
    def _common(self) -> NDArray[np.float32]:
        """The direction that all the questions share, which says nothing about any word."""
        mean = self._embedded(self.words[:: max(len(self.words) // _SAMPLE, 1)]).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def _embedded(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Kept in the user's cache, so that another hub or home costs no embedding."""
        questions = [_QUESTION.format(word) for word in words]
        name = hashlib.sha256(repr((self._embedder.model, questions)).encode()).hexdigest()[:32]
        path = user_cache_path("memsteward") / "words" / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path), dtype=np.float32)
        batches = (questions[at : at + _AT_ONCE] for at in range(0, len(questions), _AT_ONCE))
        vectors = np.concatenate([self._embedder.embed(it) for it in batches]).astype(np.float16)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(draft := path.with_name(f"{uuid4().hex}.npy"), vectors)
            draft.replace(path)
        return vectors.astype(np.float32)
