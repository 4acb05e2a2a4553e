"""The provider for servers that speak OpenAI's embeddings API, such as Ollama or vLLM."""

from collections.abc import Sequence
from functools import cached_property

import httpx
import numpy as np
from numpy.typing import NDArray

from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.home.http import http_client

_BATCH = 64
_MOST_CHARACTERS = 8_000
# A text this short is within any model's limit, so a refusal has another cause.
_FEWEST_CHARACTERS = 250
_TOO_LARGE = (400, 413, 422)
_ADVICE = {
    401: "Check the key.",
    403: "Check the key.",
    404: "Check the URL, which mostly ends in /v1, and the model's name.",
    429: "It is over its rate or quota.",
}


class EndpointEncoder:
    """Errors never quote the server's answer, which may repeat the key or a memory."""

    def __init__(self, url: str, model: str, key: str | None) -> None:
        self._url = f"{url.rstrip('/').removesuffix('/embeddings')}/embeddings"
        self._model = model
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The API refuses an empty text, and JSON cannot carry half a surrogate pair.
        texts = [t[:_MOST_CHARACTERS].encode("utf-8", "replace").decode() or " " for t in texts]
        rows: list[object] = []
        for start in range(0, len(texts), _BATCH):
            rows += self._rows(texts[start : start + _BATCH])
        try:
            vectors = np.array(rows, dtype=np.float32)
        except (TypeError, ValueError):
            raise self._malformed() from None
        if vectors.ndim != 2 or not vectors.size:
            raise self._malformed()
        return vectors

    @cached_property
    def _http(self) -> httpx.Client:
        return http_client(httpx.Client, self._url, seconds=60, headers=self._headers)

    def _rows(self, texts: Sequence[str]) -> list[object]:
        request = {"model": self._model, "input": texts, "encoding_format": "float"}
        try:
            response = self._http.post(self._url, json=request)
        except httpx.HTTPError as error:
            raise EmbeddingError(f"{self._url} did not answer ({type(error).__name__}).") from None
        # Servers limit a batch and a text differently, and do not say how in a common form.
        if response.status_code in _TOO_LARGE:
            if half := len(texts) // 2:
                return self._rows(texts[:half]) + self._rows(texts[half:])
            if len(texts[0]) > _FEWEST_CHARACTERS:
                return self._rows([texts[0][: len(texts[0]) // 2]])
        if response.status_code != 200:
            advice = _ADVICE.get(response.status_code, "")
            raise EmbeddingError(f"{self._url} answered {response.status_code}. {advice}".strip())
        try:
            data = response.json()["data"]
            by_place = {row.get("index", place): row["embedding"] for place, row in enumerate(data)}
            return [by_place[place] for place in range(len(texts))]
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._malformed() from None

    def _malformed(self) -> EmbeddingError:
        return EmbeddingError(f"{self._url} did not answer with one vector for each text.")
