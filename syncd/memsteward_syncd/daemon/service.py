"""A systemd unit that keeps `memsteward up` running."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError, UsageError

_MARK = "# Written by `memsteward service install`"
_SYSTEM_UNITS = Path("/etc/systemd/system")


@dataclass(frozen=True)
class Service:
    """Root gets a system unit; anyone else a unit of their own user."""

    name: str
    folder: Path
    system: bool

    @classmethod
    def named(cls, name: str, folder: Path | None = None) -> "Service":
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
            raise UsageError("--name takes 1 to 64 letters, digits, '.', '_' or '-'.")
        system = os.geteuid() == 0
        usual = _SYSTEM_UNITS if system else user_config_path("systemd") / "user"
        return cls(name.removesuffix(".service"), folder or usual, system)

    @property
    def path(self) -> Path:
        return self.folder / f"{self.name}.service"

    def unit(self, home: Home, up_options: Sequence[str]) -> str:
        # ExecStart's first word allows fewer characters than its others, hence `env`.
        command = [sys.executable, "-P", "-m", "memsteward_syncd", "up", *up_options]
        words = " ".join(_quote(word).replace("$", "$$") for word in command)
        network = "Wants=network-online.target\nAfter=network-online.target\n"
        return f"""{_MARK}, format 1. Adjust it with `systemctl edit`.
[Unit]
Description=Memsteward host
{network if self.system else ""}StartLimitIntervalSec=0

[Service]
ExecStart=/usr/bin/env {words}
Environment={_quote(f"MEMSTEWARD_HOME={home.root.absolute()}")}
# Whoever reads the console's link in the journal would be an operator.
Environment=MEMSTEWARD_HIDE_LINK=1
Restart=always
RestartSec=5
# Signal the daemon alone: it stops the embedded hub once its own work is safe.
KillMode=mixed
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy={"multi-user.target" if self.system else "default.target"}
"""

    def install(self, unit: str) -> list[str]:
        """Write the unit, and return the commands that start it now and at every boot."""
        self._refuse_foreign_unit()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.path.write_text(unit, "utf-8")
        self.path.chmod(0o644)
        steps = [self._systemctl("daemon-reload"), self._systemctl(f"enable --now {self.name}")]
        return steps if self.system else [*steps, "loginctl enable-linger"]

    def _systemctl(self, words: str) -> str:
        return f"systemctl {words}" if self.system else f"systemctl --user {words}"

    def _refuse_foreign_unit(self) -> None:
        if self.path.exists() and not self.path.read_bytes().startswith(_MARK.encode()):
            raise HostError(f"{self.path} was not written by Memsteward. Choose another --name.")


def _quote(word: str) -> str:
    escaped = "".join(
        chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\' else f"\\x{byte:02x}"
        for byte in os.fsencode(word)
    )
    return f'"{escaped.replace("%", "%%")}"'
