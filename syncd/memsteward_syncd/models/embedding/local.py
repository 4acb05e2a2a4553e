"""Providers that run on the host's own processor: the default model, or one in a folder."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memsteward.hosting import (
    DEFAULT_DIMENSIONS,
    ModelError,
    OnnxModel,
    Pooling,
    default_model,
    quick_default_model,
)
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.models.embedding.embedder import Embedder, Encoded

log = logging.getLogger(__name__)

_WEIGHTS = ("onnx/model.onnx", "model.onnx")


@dataclass(frozen=True)
class OnnxEncoder:
    onnx: OnnxModel

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        try:
            return self.onnx.embed(texts)
        except ModelError as error:
            raise EmbeddingError(str(error)) from error

    def vocabulary(self) -> list[str]:
        try:
            return self.onnx.vocabulary()
        except ModelError as error:
            raise EmbeddingError(str(error)) from error


def default_embedder() -> Embedder:
    encoder = OnnxEncoder(default_model())
    return Encoded(
        encoder,
        encoder.onnx.name,
        DEFAULT_DIMENSIONS,
        quick_encode=lambda texts: _quick_encoder()(texts),
        vocabulary=encoder.vocabulary,
    )


@cache
def _quick_encoder() -> OnnxEncoder:
    """A host without a network may hold the full weights alone."""
    encoder = OnnxEncoder(quick_default_model())
    try:
        encoder(["ready"])
    except EmbeddingError as error:
        log.info("Embedding queries with the full weights: %s", error)
        return OnnxEncoder(default_model())
    return encoder


def folder_encoder(folder: Path, digest: str) -> OnnxEncoder:
    """Loads on first use, and only while the folder holds the files that had this digest."""

    def locate() -> Path:
        if folder_digest(folder) != digest:
            raise EmbeddingError("its files have changed. Run `memsteward embedding use` again.")
        return folder

    weights = _weights(folder) or _WEIGHTS[0]
    return OnnxEncoder(OnnxModel(str(folder), locate, weights=weights, pooling=_pooling(folder)))


def folder_digest(folder: Path) -> str:
    """Of all that decides the vectors, so that two models never share a name."""
    weights = _weights(folder)
    if weights is None:
        raise EmbeddingError(f"{folder} holds no {' or '.join(_WEIGHTS)}.")
    digest = hashlib.sha256(_pooling(folder).encode())
    for name in (weights, "tokenizer.json"):
        try:
            with (folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise EmbeddingError(f"{folder / name}: {error.strerror}.") from None
    return digest.hexdigest()


def _weights(folder: Path) -> str | None:
    return next((name for name in _WEIGHTS if (folder / name).is_file()), None)


def _pooling(folder: Path) -> Pooling:
    """As sentence-transformers records it. Without a record, the mean, which most models use."""
    try:
        recorded = json.loads((folder / "1_Pooling" / "config.json").read_bytes())
    except (OSError, ValueError):
        return "mean"
    return (
        "cls" if isinstance(recorded, dict) and recorded.get("pooling_mode_cls_token") else "mean"
    )
