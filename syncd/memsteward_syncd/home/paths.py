"""The folder that holds the host's state. Whoever can read it is an operator."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls) -> "Home":
        chosen = os.environ.get("MEMSTEWARD_HOME")
        return cls(Path(chosen).expanduser().resolve() if chosen else user_data_path("memsteward"))

    def create(self) -> "Home":
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.root.stat().st_mode & 0o077:
            self.root.chmod(0o700)
        return self

    def folder(self, name: str) -> Path:
        """An owner-only folder in the home, created on first use."""
        path = self.create().root / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    @property
    def store(self) -> Path:
        return self.root / "store.db"

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def credentials(self) -> Path:
        return self.root / "credentials.toml"

    @property
    def policy(self) -> Path:
        return self.root / "policy.toml"

    def lock(self, name: str) -> Path:
        path = self.folder("run") / f"{name}.lock"
        path.touch(mode=0o600)
        return path


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone from its first byte."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
