"""What every provider offers, and which text stands for a memory."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.text.passages import split_passages

_WORD = re.compile(r"\w+")
# Room for the markup and spacing that may stand between the words of a title taken from a text.
_OPENING_CHARACTERS = 2_000

# One row, of any length, for each of at least one text. Raises EmbeddingError.
Encoder = Callable[[Sequence[str]], NDArray[np.float32]]


class Embedder(Protocol):
    """Thread-safe. Reading a property loads nothing; the methods load on first use
    and raise EmbeddingError."""

    @property
    def model(self) -> str:
        """Names the vector space: vectors are compared only under an equal name."""

    @property
    def dimensions(self) -> int: ...

    @property
    def baseline(self) -> float:
        """The cosine of unrelated texts, from which the hub tells what is off topic."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit row for each text."""

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """One unit vector."""


def embedding_text(title: str | None, text: str) -> str:
    """A title taken from the text's start would count its words twice, so it is left out."""
    title_words = "".join(_WORD.findall(title or "")).casefold()
    opening = "".join(_WORD.findall(text[:_OPENING_CHARACTERS])).casefold()
    return text if opening.startswith(title_words) else f"{title}\n{text}"


def passage_texts(title: str | None, text: str) -> list[str]:
    """What is embedded for each passage: it comes after the title and the headings above it."""
    first, *later = split_passages(text)
    return [embedding_text(title, text[first.start : first.end])] + [
        embedding_text(_heading_line(title or "", it.headings), text[it.start : it.end])
        for it in later
    ]


def _heading_line(title: str, headings: str) -> str:
    return headings if headings.startswith(title) else " > ".join(filter(None, (title, headings)))


def for_queries(embedder: Embedder) -> Embedder:
    """One that takes every text as a query, and is as quick as the model allows."""
    if not isinstance(embedder, Encoded):
        return embedder
    encode = embedder.quick_encode or embedder.encode
    return replace(embedder, encode=encode, memory_prefix=embedder.query_prefix)


@dataclass(frozen=True)
class Encoded:
    """Makes an Embedder of any provider's encoder, and refuses what the hub could not compare."""

    encode: Encoder
    model: str
    dimensions: int
    baseline: float = 0.0
    query_prefix: str = ""
    memory_prefix: str = ""
    quick_encode: Encoder | None = None
    # Only a model that runs here can list its words.
    vocabulary: Callable[[], list[str]] | None = None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._unit_rows([self.memory_prefix + text for text in texts])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._unit_rows([self.query_prefix + text]).reshape(-1)

    def _unit_rows(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, self.dimensions), dtype=np.float32)
        vectors = self.encode(texts)
        if vectors.shape[1] != self.dimensions:
            raise EmbeddingError(
                f"The model {self.model} gave {vectors.shape[1]} dimensions, but the settings say "
                f"{self.dimensions}. Run `memsteward embedding use` again."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise EmbeddingError(f"The model {self.model} gave a zero or non-finite vector.")
        return np.asarray(vectors / lengths, dtype=np.float32)
