"""The console's own listener."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from starlette.types import ASGIApp

from memsteward_syncd.console import address
from memsteward_syncd.console.app import create_app
from memsteward_syncd.console.sessions import Sessions
from memsteward_syncd.console.settings import ConsoleSettings
from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.governance import reviewers
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host

_IDLE_HOSTS = 2


@contextmanager
def serve_console(home: Home) -> Iterator[str | None]:
    """Serve for as long as the block lasts. Yields the sign-in link, or None when it is off."""
    settings = ConsoleSettings.load(home)
    if not settings.enabled:
        yield None
        return
    sessions = Sessions(home)
    with closing(_Hosts(home)) as hosts:
        app = create_app(settings, sessions, hosts.borrow)
        with _bound(app, settings, home) as server:
            yield address.sign_in_link(settings.url or server.url, sessions.key)


def _bound(app: ASGIApp, settings: ConsoleSettings, home: Home) -> GatewayServer:
    kept = 0 if settings.port else address.kept_port(home)
    server = GatewayServer(app, settings.host, settings.port or kept)
    remedy = f"Change [console] in {home.config}."
    try:
        server.bind(remedy)
    except HostError as error:
        if not kept:
            raise HostError(f"{str(error).split('. ')[0].rstrip('.')}. {remedy}") from None
        server = GatewayServer(app, settings.host, 0)
        server.bind(remedy)
        if reviewers.every(home):
            logging.getLogger(__name__).warning(
                "Reviewers' links name port %d, which is in use. The console took %d for now.",
                kept,
                server.port,
            )
            return server
    if not settings.port:
        address.keep_port(home, server.port)
    return server


class _Hosts:
    """Each request has a Host to itself, so that one which waits for the hub holds up no other."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._idle: list[Host] = []
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[Host]:
        with self._lock:
            host = self._idle.pop() if self._idle else None
        host = host or Host(self._home)
        try:
            yield host
        finally:
            with self._lock:
                self._idle.append(host)
                if len(self._idle) > _IDLE_HOSTS:
                    self._idle.pop(0).close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
