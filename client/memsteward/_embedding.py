"""Runs an ONNX sentence model in this process. The host and the SDK share it, so that a query
and a memory are always embedded the same way. Heavy imports wait until the first use."""

import os
import threading
import time
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_DIMENSIONS = 384

_DEFAULT_WEIGHTS = "onnx/model.onnx"
# The same weights in eight bits. They take under half the time, and rank as well when only the
# query goes through them.
_QUICK_WEIGHTS = "onnx/model_quantized.onnx"
_DEFAULT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
# The length at which the model's authors cut its input. Attention's cost is quadratic in it.
_DEFAULT_MAX_TOKENS = 256
# The tokenizer reads all of a text before it cuts it. Hardly a token is longer than this.
_CHARACTERS_PER_TOKEN = 16
_BATCH_CHARACTERS = 3_000
_MAX_WORKERS = 8
_RETRY_SECONDS = 30.0

Pooling = Literal["mean", "cls"]


class ModelError(Exception):
    """The model could not be fetched, loaded or run."""


class OnnxModel:
    """Thread-safe. `locate` gives the model's folder, and is first called on first use."""

    def __init__(
        self,
        name: str,
        locate: Callable[[], Path],
        *,
        weights: str,
        pooling: Pooling = "mean",
        max_tokens: int = 512,
    ) -> None:
        self.name = name
        self._locate = locate
        self._weights = weights
        self._pooling = pooling
        self._max_tokens = max_tokens
        self._lock = threading.Lock()
        self._loaded: TextEmbedding | None = None
        self._failure: tuple[float, str] | None = None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit row for each of at least one text, in the order given."""
        model = self._model()
        limit = self._max_tokens * _CHARACTERS_PER_TOKEN
        # The tokenizer refuses half a surrogate pair.
        texts = [text[:limit].encode("utf-8", "replace").decode() for text in texts]
        batches = _batches_by_length(texts)

        def run(batch: list[int]) -> NDArray[np.float32]:
            rows = model.embed([texts[place] for place in batch], batch_size=len(batch))
            return np.array(list(rows), dtype=np.float32)

        try:
            if len(batches) == 1:
                parts = [run(batches[0])]
            else:
                with ThreadPoolExecutor(min(_cores(), _MAX_WORKERS), "embed") as workers:
                    parts = list(workers.map(run, batches))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise ModelError(f"The model {self.name} failed: {_first_line(error)}") from error
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))]

    def vocabulary(self) -> list[str]:
        """The words that are one token each, in small letters and in the tokenizer's order."""
        tokenizer = self._model().model.tokenizer  # type: ignore[attr-defined]
        pieces = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        lowered = dict.fromkeys(piece.strip().lower() for piece in pieces)
        # Tokenizers mark a word's start in different ways, but all cut up what is no whole word.
        one_more = len(tokenizer.encode("a")) + 1
        return [
            word
            for word in lowered
            if len(word) > 1 and _is_word(word) and len(tokenizer.encode(f"a {word}")) == one_more
        ]

    def _model(self) -> "TextEmbedding":
        with self._lock:
            if self._loaded is None:
                # Without the pause, every search would wait for a download that has just failed.
                if self._failure and time.monotonic() - self._failure[0] < _RETRY_SECONDS:
                    raise ModelError(self._failure[1])
                try:
                    self._loaded = self._load()
                except Exception as error:  # The hub client, tokenizer and runtime share no base.
                    message = f"The model {self.name} could not be loaded: {_first_line(error)}"
                    self._failure = (time.monotonic(), message)
                    raise ModelError(message) from error
            return self._loaded

    def _load(self) -> "TextEmbedding":
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        folder = self._locate()

        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        # fastembed's registry lasts as long as the process, and refuses a name it has seen.
        alias = f"memsteward/{uuid4().hex}"
        TextEmbedding.add_custom_model(
            alias,
            pooling=PoolingType[self._pooling.upper()],
            normalization=True,
            sources=ModelSource(hf=alias),
            dim=0,
            model_file=self._weights,
        )
        # ONNX Runtime's own worker threads spin between calls, which starves a Postgres on the
        # same machine. So each call runs on one thread, and `embed` runs batches side by side.
        model = TextEmbedding(
            alias,
            cache_dir=str(folder),
            specific_model_path=str(folder),
            threads=1,
            providers=["CPUExecutionProvider"],
        )
        tokenizer = model.model.tokenizer  # type: ignore[attr-defined]
        tokenizer.enable_truncation(min(self._max_tokens, tokenizer.truncation["max_length"]))
        return model


@cache
def default_model() -> OnnxModel:
    return OnnxModel(
        DEFAULT_MODEL,
        default_model_folder,
        weights=_DEFAULT_WEIGHTS,
        max_tokens=_DEFAULT_MAX_TOKENS,
    )


@cache
def quick_default_model() -> OnnxModel:
    return OnnxModel(
        DEFAULT_MODEL,
        partial(default_model_folder, _QUICK_WEIGHTS),
        weights=_QUICK_WEIGHTS,
        max_tokens=_DEFAULT_MAX_TOKENS,
    )


def default_model_folder(weights: str = _DEFAULT_WEIGHTS) -> Path:
    """The default model's files. Only the first call for this user reaches the network."""
    cache_folder = user_cache_path("memsteward") / "models"
    for snapshot in sorted(cache_folder.glob(f"*--{DEFAULT_MODEL.replace('/', '--')}/snapshots/*")):
        if all((snapshot / name).is_file() for name in (*_DEFAULT_FILES, weights)):
            return snapshot

    from huggingface_hub import hf_hub_download

    # The weights come last: they take longest, and the folder counts as whole once they are in.
    for name in (*_DEFAULT_FILES, weights):
        path = Path(hf_hub_download(DEFAULT_MODEL, name, cache_dir=cache_folder))
    return path.parent.parent


def _is_word(text: str) -> bool:
    """Letters, and the marks that many scripts write their vowels with."""
    return text.isalpha() or all(unicodedata.category(sign)[0] in "LM" for sign in text)


def _batches_by_length(texts: Sequence[str]) -> list[list[int]]:
    """Places of texts of like length: a batch is padded to its longest text."""
    batches: list[list[int]] = [[]]
    for place in sorted(range(len(texts)), key=lambda place: len(texts[place])):
        if batches[-1] and (len(batches[-1]) + 1) * (len(texts[place]) + 8) > _BATCH_CHARACTERS:
            batches.append([])
        batches[-1].append(place)
    return batches


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
