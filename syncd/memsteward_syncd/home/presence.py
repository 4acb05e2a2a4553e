"""Whether a daemon serves this home, and where. Only a held lock counts: files outlive a crash."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.errors import HostError


class Presence(BaseModel):
    pid: int
    # None while it starts.
    url: str | None = None
    anon_key: str | None = None
    console_url: str | None = None
    metrics_url: str | None = None


def find(home: Home) -> Presence | None:
    if not _file(home).exists():
        return None
    try:
        # Under the guard, so that one prober is not taken for a daemon by another.
        with _lock(home, "presence"), _lock(home, "daemon").acquire(timeout=0):
            return None
    except Timeout:
        try:
            return Presence.model_validate_json(_file(home).read_bytes())
        except FileNotFoundError:
            return None


@contextmanager
def claim(home: Home, pid: int) -> Iterator[None]:
    """Be this home's one daemon."""
    lock = _lock(home, "daemon")
    with _lock(home, "presence"):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise HostError(
                f"Memsteward is already running for {home.root}. See `memsteward status`."
            ) from None
        announce(home, Presence(pid=pid))
    try:
        yield
    finally:
        _file(home).unlink(missing_ok=True)
        lock.release()


def wait_until_gone(home: Home, *, seconds: float) -> bool:
    try:
        with _lock(home, "daemon").acquire(timeout=seconds):
            return True
    except Timeout:
        return False


def announce(home: Home, presence: Presence) -> None:
    write_private(_file(home), presence.model_dump_json())


def _file(home: Home) -> Path:
    return home.root / "run" / "daemon.json"


def _lock(home: Home, name: str) -> FileLock:
    return FileLock(home.lock(name), mode=0o600, thread_local=False)
