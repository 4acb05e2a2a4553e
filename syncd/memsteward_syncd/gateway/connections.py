"""Caps and deadlines on connections, which uvicorn lacks."""

import asyncio
import resource
import time
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEAD_SECONDS = 10
BODY_SECONDS = 30
MOST_CONNECTIONS = 1_000
_HEAD_BYTES = 2**16
# The daemon has three listeners, and its other work needs files too.
_FILES_PER_CONNECTION = 4


def make_room() -> None:
    """Raise the limit on open files, which is 1,024 on many systems."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_CONNECTIONS * _FILES_PER_CONNECTION
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard % 2**63), hard))


class BoundedProtocol(HttpToolsProtocol):
    """A request must arrive in time. At the cap, the connection that has been useless for longest
    makes way, so that silent ones cannot lock a caller out."""

    _timer: asyncio.TimerHandle | None = None
    _head_bytes: int | None = None
    _receiving = False
    _heard_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63
        if len(self.connections) > min(MOST_CONNECTIONS, files // _FILES_PER_CONNECTION):
            others = cast("set[BoundedProtocol]", self.connections) - {self}
            idle = min(others, key=BoundedProtocol._worth)
            leaver = self if idle._is_served() else idle
            self.connections.discard(leaver)
            leaver.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._allow(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._receiving:
            self._expect_head()
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self.transport.abort()

    def on_message_begin(self) -> None:
        if not self._receiving:
            self._expect_head()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._allow(BODY_SECONDS)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._receiving = False
        self._allow(None)
        super().on_message_complete()

    def _expect_head(self) -> None:
        self._receiving, self._head_bytes, self._heard_at = True, 0, time.monotonic()
        self._allow(HEAD_SECONDS)

    def _allow(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(seconds, self.transport.abort) if seconds else None

    def _is_served(self) -> bool:
        return not self._receiving and not self.cycle.response_complete

    def _worth(self) -> tuple[bool, bool, float]:
        """One whose request is overdue goes before one that rests between two."""
        overdue = self._receiving and time.monotonic() - self._heard_at > 1
        return self._is_served(), not overdue, self._heard_at
