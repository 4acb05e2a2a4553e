"""Temporary folders that may hold memories. One whose process was killed is cleared by the next."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memsteward_syncd.home import Home


@contextmanager
def folder(home: Home) -> Iterator[Path]:
    path = home.folder("run") / f"scratch-{secrets.token_hex(8)}"
    with _lock(path):
        try:
            path.mkdir(mode=0o700)
            yield path
        finally:
            _remove(path)


def clear(home: Home) -> None:
    for path in home.root.glob("run/scratch-*/"):
        with suppress(Timeout), _lock(path).acquire(timeout=0):
            _remove(path)
    # Where version 0.1 kept them.
    for path in home.root.glob("backups/.memsteward-backup-*"):
        shutil.rmtree(path, ignore_errors=True)


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), mode=0o600)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.with_suffix(".lock").unlink(missing_ok=True)
