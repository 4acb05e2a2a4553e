"""The console's own listener."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memsteward_syncd.console.app import create_app
from memsteward_syncd.console.sessions import Sessions
from memsteward_syncd.console.settings import ConsoleSettings
from memsteward_syncd.gateway import GatewayServer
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
    sessions = Sessions()
    with closing(_Hosts(home)) as hosts:
        app = create_app(settings, sessions, hosts.borrow)
        server = GatewayServer(app, settings.host, settings.port)
        try:
            server.bind()
        except HostError as error:
            cause = str(error).split(". ")[0].rstrip(".")
            raise HostError(f"{cause}. Change [console] in {home.config}.") from None
        with server:
            yield f"{settings.url or server.url}/sign-in?key={sessions.key}"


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
