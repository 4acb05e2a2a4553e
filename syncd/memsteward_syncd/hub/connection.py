"""Which hub this host uses, and the ways to reach it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from memsteward_syncd.home import Home
from memsteward_syncd.home.config import Section
from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError

if TYPE_CHECKING:
    from memsteward_syncd.hub.transports import Transport

Stamp = tuple[int, int] | None


def file_stamp(path: Path) -> Stamp:
    """Changes whenever the file is written or replaced."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_mtime_ns


class HubSettings(Section):
    """Empty for the embedded hub."""

    table: ClassVar[str] = "hub"
    secret: ClassVar[bool] = True

    database_url: str | None = Field(default=None, repr=False)
    project_url: str | None = None
    secret_key: str | None = Field(default=None, repr=False)
    anon_key: str | None = None

    @classmethod
    def in_force(cls, home: Home) -> "HubSettings":
        if database_url := os.environ.get("MEMSTEWARD_DATABASE_URL"):
            return cls(database_url=database_url)
        return cls.load(home)

    @property
    def kind(self) -> Literal["embedded", "database", "supabase"]:
        if self.database_url:
            return "database"
        return "supabase" if self.project_url else "embedded"

    @property
    def address(self) -> str | None:
        """Where a remote hub is, without any secret."""
        from memsteward_syncd.hub.transports.database_url import describe_database

        return describe_database(self.database_url) if self.database_url else self.project_url


class HubConnection:
    """A transport. Its first call starts the embedded hub and installs or upgrades the schema.

    Unless it is given settings, it follows `memsteward connect` to another hub. That command
    changes the settings under the sync lock, so no turn begins on one hub and ends on another.
    """

    def __init__(
        self,
        home: Home,
        settings: HubSettings | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.home = home
        self._pinned = settings
        self._followed: tuple[Stamp, HubSettings] | None = None
        self._opened_with = self.settings
        self._progress = progress
        self._transport: Transport | None = None

    @property
    def settings(self) -> HubSettings:
        if self._pinned:
            return self._pinned
        stamp = file_stamp(self.home.credentials)
        if self._followed is None or self._followed[0] != stamp:
            self._followed = stamp, HubSettings.in_force(self.home)
        return self._followed[1]

    def owner_url(self) -> str:
        if self.settings.kind == "embedded":
            from memsteward_syncd.hub.embedded import EmbeddedHub

            return EmbeddedHub(self.home).start(self._progress)
        if not self.settings.database_url:
            raise HostError(
                "This needs a database URL, but the hub is connected through its API. "
                "Set MEMSTEWARD_DATABASE_URL for this command."
            )
        return self.settings.database_url

    def call(self, name: str, request: dict[str, Any]) -> Any:
        if self._opened_with != self.settings:
            self.close()
            self._opened_with = self.settings
        if name == "hello" and self._transport and self.settings.kind == "embedded":
            # If the server died since the last call, opening anew brings it back.
            with suppress(HubUnreachableError):
                return self._call(name, request)
        return self._call(name, request)

    def close(self) -> None:
        if self._transport:
            self._transport.close()
            self._transport = None

    def _call(self, name: str, request: dict[str, Any]) -> Any:
        self._transport = self._transport or self._open()
        try:
            return self._transport.call(name, request)
        except HubUnreachableError:
            self.close()
            raise
        except HubRefusedError:
            # The schema was dropped or emptied, and opening anew installs it again.
            if name == "hello":
                self.close()
            raise

    def _open(self) -> "Transport":
        if self.settings.kind == "supabase":
            from memsteward_syncd.hub.transports.supabase import SupabaseTransport

            return SupabaseTransport(
                self.settings.project_url or "", self.settings.secret_key or ""
            )
        from memsteward_syncd.hub import schema
        from memsteward_syncd.hub.transports.postgres import PostgresTransport

        url = self.owner_url()
        schema.migrate(url)
        return PostgresTransport(url)
