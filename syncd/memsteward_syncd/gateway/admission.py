"""Who may spend the gateway's time, and in which order."""

import asyncio
import hashlib
import json
import time
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Callable, Hashable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field

from memsteward_syncd.domain.limits import ReadLimits
from memsteward_syncd.gateway.backend import Backend, Reply
from memsteward_syncd.gateway.errors import ApiError

_WAIT_SECONDS = 10
_REMEMBERED_CALLERS = 20_000
_CHECKS_AT_ONCE = 2
_UPLOADS_AT_ONCE = 2
# For this long after a call, its caller is expected back.
_EXPECTED_SECONDS = 10
_PAUSE_PER_REFUSAL = 0.02
_LONGEST_PAUSE = 5


@dataclass(frozen=True)
class Caller:
    credential: bytes
    agent: str | None = None
    for_users: bool = False
    # A signed-in user's.
    subject: str | None = None


class RefusedError(ApiError):
    """The hub's own answer to a credential that it does not accept."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.status, "", "")
        self._reply = reply

    def reply(self) -> Reply:
        return self._reply


class Admission:
    """It only orders work: the hub still checks every call."""

    def __init__(self, backend: Backend, limits: Callable[[], ReadLimits]) -> None:
        self._backend = backend
        self._limits = limits
        self._known: OrderedDict[bytes, Caller] = OrderedDict()
        self._checks = asyncio.Semaphore(_CHECKS_AT_ONCE)
        self._calls, self._uploads = _Queues("calls"), _Queues("uploads")
        self._refusing = 0

    async def identify(self, headers: Mapping[str, str]) -> Caller:
        """Asks the hub about a credential once, and again only after it was refused."""
        if not headers:
            return Caller(b"")
        credential = hashlib.sha256(json.dumps(headers, sort_keys=True).encode()).digest()
        if credential not in self._known:
            async with self._checks:
                if credential not in self._known:
                    self._known[credential] = await self._ask(credential, headers)
                    if len(self._known) > _REMEMBERED_CALLERS:
                        self._known.popitem(last=False)
        self._known.move_to_end(credential)
        return self._known[credential]

    @asynccontextmanager
    async def call(self, caller: Caller, subject: object) -> AsyncIterator[None]:
        """One of the caller's places, which are as many as the hub gives it."""
        user = subject if caller.for_users and isinstance(subject, str) else caller.subject
        limits = self._limits()
        places = limits.reads_at_once if caller.subject else limits.of(caller.agent)
        async with self._calls.place((caller.agent, user), places):
            yield

    def upload(self, caller: Caller) -> AbstractAsyncContextManager[None]:
        return self._uploads.place((caller.agent, caller.subject), _UPLOADS_AT_ONCE)

    def forget(self, caller: Caller) -> None:
        self._known.pop(caller.credential, None)

    async def pause(self) -> None:
        """Before a refusal. A single one goes at once, and a flood of them slows itself down."""
        self._refusing += 1
        try:
            await asyncio.sleep(min(self._refusing * _PAUSE_PER_REFUSAL, _LONGEST_PAUSE))
        finally:
            self._refusing -= 1

    async def _ask(self, credential: bytes, headers: Mapping[str, str]) -> Caller:
        try:
            reply = await self._backend.call("memory_whoami", {}, headers)
        except ApiError as error:
            reply = error.reply()
        # Without the function, the call itself says best what the hub lacks.
        if reply.status == 404:
            return Caller(credential)
        if reply.status != 200:
            raise RefusedError(reply)
        identity = json.loads(reply.body)
        return Caller(
            credential, identity["agent"], bool(identity.get("for_users")), identity.get("subject")
        )


@dataclass
class _Queue:
    places: int
    running: int = 0
    waiting: deque[asyncio.Future[None]] = field(default_factory=deque)


class _Queues:
    """One queue for each caller. While others are about, one that wants more than its places
    gets a quarter of them, so that a flood cannot fill the machine."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._queues: dict[Hashable, _Queue] = {}
        self._latest: dict[Hashable, float] = {}

    @asynccontextmanager
    async def place(self, caller: Hashable, places: int) -> AsyncIterator[None]:
        queue = self._queues.setdefault(caller, _Queue(places))
        queue.places = places
        self._note(caller)
        queue.waiting.append(turn := asyncio.get_running_loop().create_future())
        self._advance(caller, queue)
        try:
            if not turn.done():
                await asyncio.wait([turn], timeout=_WAIT_SECONDS)
            if not turn.done():
                raise self._too_many(places)
            yield
        finally:
            if turn.done():
                queue.running -= 1
            else:
                queue.waiting.remove(turn)
            self._advance(caller, queue)

    def _note(self, caller: Hashable) -> None:
        """Two callers are enough to tell whether there is another."""
        self._latest.pop(caller, None)
        self._latest[caller] = time.monotonic()
        if len(self._latest) > 2:
            del self._latest[next(iter(self._latest))]

    def _advance(self, caller: Hashable, queue: _Queue) -> None:
        allowed, since = queue.places, time.monotonic() - _EXPECTED_SECONDS
        if queue.running + len(queue.waiting) > allowed and any(
            other != caller and at > since for other, at in self._latest.items()
        ):
            allowed = max(1, allowed // 4)
        while queue.waiting and queue.running < allowed:
            queue.waiting.popleft().set_result(None)
            queue.running += 1
        if not queue.running:
            del self._queues[caller]

    def _too_many(self, places: int) -> ApiError:
        return ApiError(
            429,
            "PT429",
            f"Over the limit of {places} {self._what} at once.",
            hint="Wait for an answer before the next call.",
            headers=[("retry-after", "1")],
        )
