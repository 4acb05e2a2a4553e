"""Where browsers reach the console. Reviewers keep their links, so a port once taken is kept."""

from contextlib import suppress
from pathlib import Path

from memsteward_syncd.console.settings import ConsoleSettings
from memsteward_syncd.gateway.server import listen
from memsteward_syncd.home import Home, presence, write_private
from memsteward_syncd.home.errors import HostError


def console_origin(home: Home) -> str:
    """Also while the daemon is stopped."""
    settings = ConsoleSettings.load(home)
    if not settings.enabled:
        raise HostError(f"The console is turned off under [console] in {home.config}.")
    if (daemon := presence.find(home)) and daemon.console_url:
        return daemon.console_url.partition("/sign-in")[0]
    if not (port := settings.port or kept_port(home)):
        with listen(settings.host, 0) as free:
            keep_port(home, port := free.getsockname()[1])
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return settings.url or f"http://{f'[{name}]' if ':' in name else name}:{port}"


def sign_in_link(origin: str, key: str) -> str:
    return f"{origin}/sign-in?key={key}"


def kept_port(home: Home) -> int:
    with suppress(FileNotFoundError, ValueError):
        return int(_file(home).read_text("ascii"))
    return 0


def keep_port(home: Home, port: int) -> None:
    write_private(_file(home), f"{port}\n")


def _file(home: Home) -> Path:
    return home.create().root / "console-port"
