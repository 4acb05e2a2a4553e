"""Turns text into vectors, with the provider that the operator chose."""

from memsteward_syncd.models.embedding.embedder import (
    Embedder,
    embedding_text,
    for_queries,
    passage_texts,
)
from memsteward_syncd.models.embedding.local import default_embedder
from memsteward_syncd.models.embedding.settings import EmbeddingSettings, load_embedder

__all__ = [
    "Embedder",
    "EmbeddingSettings",
    "default_embedder",
    "embedding_text",
    "for_queries",
    "load_embedder",
    "passage_texts",
]
