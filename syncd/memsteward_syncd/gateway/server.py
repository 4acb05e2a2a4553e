"""Runs an app on a port, in a thread."""

import errno
import socket
import threading
import time
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from memsteward_syncd.gateway.connections import BoundedProtocol, make_room
from memsteward_syncd.home.errors import HostError

_OTHER_PORT = "Choose another with --port."
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class GatewayServer:
    def __init__(self, app: ASGIApp, host: str = "127.0.0.1", port: int = 0) -> None:
        self.host = host
        self.port = port
        self._socket: socket.socket | None = None
        self._thread: threading.Thread | None = None
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                lifespan="on",
                http=BoundedProtocol,
                ws="none",
                # A URL may hold a key or the console's sign-in code.
                access_log=False,
                log_config=None,
                log_level="warning",
                server_header=False,
                # Longer than clients keep an idle connection, so that none closes under a POST.
                timeout_keep_alive=130,
                timeout_graceful_shutdown=3,
            )
        )

    @property
    def url(self) -> str:
        """Where this machine reaches the server; with port 0, known once it is bound."""
        host = _LOOPBACK_OF.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def bind(self, remedy: str = _OTHER_PORT) -> socket.socket:
        """Take the port now, to fail before slower work. `start` does so if nobody has."""
        if self._socket is None:
            self._socket = listen(self.host, self.port, remedy)
            self.port = self._socket.getsockname()[1]
        return self._socket

    def start(self) -> Self:
        make_room()
        self._thread = threading.Thread(
            target=self._server.run, args=([self.bind()],), name="gateway", daemon=True
        )
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                self.stop()
                raise HostError("The gateway failed while starting; the log above has the cause.")
            time.sleep(0.005)
        return self

    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def stop(self) -> None:
        self._server.should_exit = True
        if self._thread is not None:
            self._thread.join(timeout=10)
        if self._socket is not None:
            self._socket.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def listen(host: str, port: int, remedy: str = _OTHER_PORT) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not 0 <= port <= 65535:
        raise HostError(f"Port {port} is not between 0 and 65535.")
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HostError(f"Port {port} on {host} is in use. {remedy}") from None
        raise HostError(f"Cannot listen on {host} port {port}: {error.strerror}") from None
