"""The two clients. They differ only in how they wait."""

import ssl
import time
from copy import copy
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import httpx

from memsteward._credentials import locate_hub
from memsteward._endpoint import Endpoint
from memsteward._rpcs import memory, personal, working_state
from memsteward._rpcs.declaration import Blocking, NonBlocking
from memsteward._session import Call, Pause, Session, Step
from memsteward.errors import InvalidRequestError

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Agent(Generic[Http]):
    _http_class: type[Http]

    def __init__(
        self,
        url: str,
        key: str,
        token: str | None = None,
        *,
        timeout: float = 30,
        retries: int = 3,
        embed_queries: bool = False,
        http_client: Http | None = None,
    ) -> None:
        """Connect to a gateway or a Supabase project with its anon key and a token.

        The token is an agent's, or a signed-in user's JWT. Without one only public memories can be
        read. `embed_queries` embeds each query on this machine, as a gateway would; on Supabase
        that ranks a little better than the hub's word vectors do.
        An `http_client` that you pass stays yours to close.
        """
        endpoint = Endpoint(url, key, token)
        self._session = Session(endpoint, timeout, retries, embed_queries)
        self._owns_http = http_client is None
        # Loading the system's certificates takes longer than a whole call over plain HTTP.
        plain = endpoint.url.startswith("http:") and endpoint.is_loopback
        self._http: Http = http_client or self._http_class(
            trust_env=not endpoint.is_loopback,
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else True,
        )

    @classmethod
    def from_env(
        cls,
        credentials: str | Path | None = None,
        *,
        timeout: float = 30,
        retries: int = 3,
        embed_queries: bool = False,
    ) -> Self:
        """Connect as the credentials file says, else as the `MEMSTEWARD_*` variables do."""
        found = locate_hub(Path(credentials) if credentials else None)
        return cls(*found, timeout=timeout, retries=retries, embed_queries=embed_queries)

    def for_subject(self, subject: str) -> Self:
        """A client whose calls name this end user. It shares this one's connections."""
        if not isinstance(subject, str) or not subject.strip():
            raise InvalidRequestError("subject must be text, and not empty.")
        bound = copy(self)
        bound._session, bound._owns_http = copy(self._session), False
        bound._session.subject = subject
        return bound

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._session.endpoint.url!r})"

    propose = memory.propose
    receipt = memory.receipt
    search = memory.search
    read = memory.read
    context = memory.context
    related = memory.related
    feedback = memory.feedback
    corrections = memory.corrections
    whoami = memory.whoami

    list = personal.list
    forget = personal.forget
    observe = personal.observe

    wake = working_state.wake
    handoff = working_state.handoff
    checkpoint = working_state.checkpoint
    task_create = working_state.task_create
    task_list = working_state.task_list
    task_read = working_state.task_read
    task_claim = working_state.task_claim
    task_release = working_state.task_release
    task_update = working_state.task_update
    task_close = working_state.task_close


class Client(_Agent[httpx.Client], Blocking):
    """An agent's connection to the hub. Threads may share it."""

    _http_class = httpx.Client

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, call: Call) -> Any:
        steps, outcome = self._session.steps(call), None
        try:
            while True:
                outcome = self._take(steps.send(outcome))
        except StopIteration as finished:
            return finished.value

    def _take(self, step: Step) -> object:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        if not isinstance(step, httpx.Request):
            return step()
        try:
            return self._http.send(step, follow_redirects=False)
        except httpx.RequestError as error:
            return error


class AsyncClient(_Agent[httpx.AsyncClient], NonBlocking):
    """`Client` with awaitable methods."""

    _http_class = httpx.AsyncClient

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _call(self, call: Call) -> Any:
        steps, outcome = self._session.steps(call), None
        try:
            while True:
                outcome = await self._take(steps.send(outcome))
        except StopIteration as finished:
            return finished.value

    async def _take(self, step: Step) -> object:
        import anyio

        if isinstance(step, Pause):
            await anyio.sleep(step.seconds)
            return None
        if not isinstance(step, httpx.Request):
            return await anyio.to_thread.run_sync(step)
        try:
            return await self._http.send(step, follow_redirects=False)
        except httpx.RequestError as error:
            return error
