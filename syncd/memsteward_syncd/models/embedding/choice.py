"""Tries the provider that the operator names, and saves it only if it works."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from memsteward_syncd.home import Home
from memsteward_syncd.home.config import describe_invalid, read_toml
from memsteward_syncd.home.errors import EmbeddingError, UsageError
from memsteward_syncd.models.embedding.embedder import Embedder
from memsteward_syncd.models.embedding.local import folder_digest
from memsteward_syncd.models.embedding.settings import (
    MOST_DIMENSIONS,
    EmbeddingKey,
    EmbeddingSettings,
)

# No question here has to do with any statement, so their mean cosine is the model's baseline.
_QUESTIONS = (
    "How far away is the moon?",
    "Who sang at the wedding?",
    "best soil for growing roses",
    "Why did the parliament dissolve?",
)
_STATEMENTS = (
    "The build cache is cleared every Sunday.",
    "Invoices go out on the first of the month.",
    "Her brother prefers window seats on trains.",
    "Add the garlic once the onions are soft.",
    "The referee stopped the match after an injury.",
    "Passwords need at least twelve characters.",
)


def choose(
    home: Home,
    source: str,
    *,
    model: str | None = None,
    key: str | None = None,
    query_prefix: str | None = None,
    memory_prefix: str | None = None,
) -> Embedder:
    """`source` is `default`, an endpoint's URL or a model's folder."""
    is_endpoint = "://" in source
    if is_endpoint != (model is not None) or (key and not is_endpoint):
        raise UsageError("An endpoint's URL needs --model; --model and a key go with nothing else.")
    if source == "default" and (query_prefix or memory_prefix):
        raise UsageError("The default model takes no prefixes.")
    # The true number of dimensions is measured below.
    given = {"query_prefix": query_prefix, "memory_prefix": memory_prefix, "dimensions": 1}
    try:
        if source == "default":
            settings = EmbeddingSettings()
        elif is_endpoint:
            endpoint = {"provider": "openai", "url": source.rstrip("/"), "model": model}
            settings = EmbeddingSettings.model_validate(given | endpoint)
        else:
            folder = Path(source).expanduser().resolve()
            files = {"provider": "folder", "folder": str(folder), "digest": folder_digest(folder)}
            settings = EmbeddingSettings.model_validate(given | files)
        stored = EmbeddingKey.load(home)
        if key or stored.url != settings.url:
            stored = EmbeddingKey(key=key, url=settings.url if key else None)
    except ValidationError as error:
        raise UsageError(describe_invalid(error)) from None
    settings = _measured(settings, stored.key)
    stored.save(home)
    kept = read_toml(home.config).get(settings.table, {}).get("word_vectors")
    settings.model_copy(update={"word_vectors": False if kept is False else None}).save(home)
    return settings.embedder(stored.key)


def _measured(settings: EmbeddingSettings, key: str | None) -> EmbeddingSettings:
    if settings.provider == "default":
        settings.embedder().embed_query(_QUESTIONS[0])
        return settings
    dimensions = settings.encoder(key)(_QUESTIONS[:1]).shape[1]
    if dimensions > MOST_DIMENSIONS:
        raise EmbeddingError(
            f"The model has {dimensions} dimensions; the limit is {MOST_DIMENSIONS}."
        )
    settings = settings.model_copy(update={"dimensions": dimensions})
    embedder = settings.embedder(key)
    questions = np.array([embedder.embed_query(question) for question in _QUESTIONS])
    baseline = round(float((questions @ embedder.embed(_STATEMENTS).T).mean()), 3)
    if baseline > 0.99:
        raise EmbeddingError("The model gives unrelated texts the same vector.")
    return settings.model_copy(update={"baseline": baseline})
