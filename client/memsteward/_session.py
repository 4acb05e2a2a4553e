"""What a call consists of, written once as steps that either client carries out."""

import random
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeAlias
from uuid import uuid4

import httpx

from memsteward._endpoint import Endpoint
from memsteward._responses import result_of
from memsteward.errors import EmbeddingError, InvalidRequestError, UnavailableError

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 8.0

# Passing trouble in the hub or in a proxy before it; 544 is Supabase's timeout.
_PASSING = frozenset({408, 502, 503, 504, 520, 521, 522, 523, 524, 544})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


@dataclass(frozen=True)
class Pause:
    seconds: float


# A request is answered with its response or its error, and blocking work with its result.
Step: TypeAlias = httpx.Request | Pause | Callable[[], object]
Steps: TypeAlias = Generator[Step, Any, Any]


@dataclass(frozen=True)
class Call:
    rpc: str
    arguments: Mapping[str, Any]
    idempotent: bool = False
    takes_key: bool = False
    takes_embedding: bool = False
    takes_subject: bool = False


class Session:
    def __init__(self, endpoint: Endpoint, timeout: float, retries: int, embed: bool) -> None:
        self.endpoint = endpoint
        self._timeout = timeout
        self._retries = retries
        self._embed = embed
        self._hub_model: str | None = None
        self.subject: str | None = None

    def steps(self, call: Call) -> Steps:
        arguments = {name: value for name, value in call.arguments.items() if value is not None}
        if self.subject is not None and call.takes_subject:
            if arguments.setdefault("subject", self.subject) != self.subject:
                raise InvalidRequestError("This client acts for another subject.")
            if call.arguments.get("id", "") is None:
                raise InvalidRequestError("id is None. To erase the whole person, leave it out.")
        if call.takes_key:
            arguments.setdefault("idempotency_key", str(uuid4()))
        if self._embed and call.takes_embedding and "embedding" not in arguments:
            return self._with_embedding(call.rpc, arguments)
        return self._exchange(call.rpc, arguments, call.idempotent or call.takes_key)

    def _exchange(self, rpc: str, arguments: Mapping[str, Any], repeatable: bool) -> Steps:
        request = self.endpoint.request(rpc, arguments, self._timeout)
        outcome = yield request
        for attempt in range(self._retries):
            if not _may_retry(outcome, repeatable):
                break
            yield Pause(_backoff(attempt, outcome))
            outcome = yield request
        try:
            return result_of(outcome, self.endpoint.url)
        except UnavailableError as error:
            error.idempotency_key = arguments.get("idempotency_key")
            raise

    def _with_embedding(self, rpc: str, arguments: Mapping[str, Any]) -> Steps:
        # Bad text is refused as such, before a model is loaded for it.
        self.endpoint.request(rpc, arguments, self._timeout)
        if self._hub_model is None:
            identity = yield from self._exchange("memory_whoami", {}, repeatable=True)
            self._hub_model = identity.get("embedding_model")
        if model := self._hub_model:
            embedding = yield partial(_embed, model, str(arguments.get("query", "")))
            arguments = {**arguments, "embedding": embedding, "embedding_model": model}
        return (yield from self._exchange(rpc, arguments, repeatable=True))


def _may_retry(outcome: httpx.Response | httpx.RequestError, repeatable: bool) -> bool:
    if isinstance(outcome, httpx.Response):
        return repeatable and outcome.status_code in _PASSING
    return repeatable or isinstance(outcome, _NEVER_SENT)


def _backoff(attempt: int, outcome: httpx.Response | httpx.RequestError) -> float:
    # Jitter keeps agents that failed together from returning together.
    seconds = FIRST_PAUSE * 2.0 ** min(attempt, 10) * random.uniform(0.75, 1.25)
    if isinstance(outcome, httpx.Response):
        asked = outcome.headers.get("retry-after", "")
        seconds = max(seconds, float(asked) if asked.isdecimal() else 0)
    return min(seconds, LONGEST_PAUSE)


def _embed(model: str, query: str) -> list[float]:
    if find_spec("fastembed") is None:
        raise EmbeddingError(
            "Embedding queries here needs the `embed` extra: install memsteward-client[embed]."
        )

    from memsteward._embedding import DEFAULT_MODEL, ModelError, default_model

    if model != DEFAULT_MODEL:
        raise EmbeddingError(
            f"The hub's model is {model}, and the client can run only {DEFAULT_MODEL}. "
            "Pass `embedding` and `embedding_model` yourself, or search by keyword."
        )
    try:
        vector: list[float] = default_model().embed([query])[0].tolist()
    except ModelError as error:
        raise EmbeddingError(str(error)) from error
    return vector
