"""Finds the Postgres programs, fetching them on first use."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.hub.embedded.places import binaries_folder

POSTGRES_MAJOR = 17
CHANNEL = "conda-forge"
# Written last, so that an interrupted download is never taken for a finished one.
COMPLETE_MARKER = ".complete"

Progress = Callable[[str], None]


def ensure_binaries(
    progress: Progress,
    major: int = POSTGRES_MAJOR,
    channel: str = CHANNEL,
    cache: Path | None = None,
) -> Path:
    """The `bin` folder of Postgres with pgvector."""
    prefix = (cache or binaries_folder()) / str(major)
    if not is_installed(prefix):
        progress(f"Fetching Postgres {major} and pgvector into {prefix} (once only) ...")
        _download(prefix, major, channel, progress)
    return prefix / "bin"


def is_installed(prefix: Path) -> bool:
    return (prefix / COMPLETE_MARKER).exists() and (prefix / "bin" / "postgres").exists()


def _download(prefix: Path, major: int, channel: str, progress: Progress) -> None:
    # A process of its own gets its own umask and event loop, and returns the solver's memory.
    module = f"{__package__}.download"
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(prefix), str(major), channel],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        umask=0o022,
    ) as download:
        assert download.stdout is not None
        cause = "the download was interrupted"
        for line in download.stdout:
            if line.startswith("progress "):
                progress(line.removeprefix("progress ").rstrip())
            elif line.strip():
                cause = line.strip()
    if not is_installed(prefix):
        raise HostError(
            f"Postgres {major} could not be fetched: {cause}. Check the network and try again, "
            "or set MEMSTEWARD_DATABASE_URL to a Postgres with pgvector."
        )
