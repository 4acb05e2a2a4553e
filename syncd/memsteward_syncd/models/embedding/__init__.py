"""Turns text into vectors, with the provider that the operator chose."""

from memsteward_syncd.models.embedding.embedder import Embedder, embedding_text
from memsteward_syncd.models.embedding.local import default_embedder
from memsteward_syncd.models.embedding.settings import EmbeddingSettings, load_embedder

__all__ = ["Embedder", "EmbeddingSettings", "default_embedder", "embedding_text", "load_embedder"]
