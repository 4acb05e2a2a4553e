"""A backend that follows the host to another hub, so that `connect` needs no restart."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import Any

from memsteward_syncd.gateway.backend import Backend, Reply
from memsteward_syncd.gateway.database import DatabaseBackend
from memsteward_syncd.gateway.errors import ApiError, hub_unavailable
from memsteward_syncd.gateway.project import ProjectBackend
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.issuers import Issuers
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.connection import HubConnection, Stamp, file_stamp

log = logging.getLogger(__name__)

_RENEW_SECONDS = 2


class HomeBackend:
    """Serves whichever hub the home names now. Building it raises if that hub cannot be served."""

    def __init__(self, home: Home, gateway_password: str) -> None:
        self._home = home
        self._gateway_password = gateway_password
        # The embedded hub's file changes with its port.
        self._watched = (home.credentials, home.root / "hub" / "hub.json")
        self._switching = asyncio.Lock()
        self._seen = self._stamps()
        self._renew_at = 0.0
        self._backend = self._build()

    async def call(self, name: str, arguments: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        return await (await self._current()).call(name, arguments, headers)

    async def takes_embedding(self, name: str) -> bool:
        return await (await self._current()).takes_embedding(name)

    async def is_reachable(self) -> bool:
        try:
            return await (await self._current()).is_reachable()
        except ApiError:
            return False

    async def close(self) -> None:
        if self._backend:
            await self._backend.close()

    async def _current(self) -> Backend:
        if self._is_outdated():
            async with self._switching:
                if self._is_outdated():
                    stamps, self._renew_at = self._stamps(), time.monotonic() + _RENEW_SECONDS
                    await self._switch()
                    self._seen = stamps
        if self._backend is None:
            raise ApiError(
                503,
                "PGRST000",
                "This gateway lacks the project's anon key.",
                hint="The operator stores it with `memsteward connect --anon-key KEY`.",
            )
        return self._backend

    def _is_outdated(self) -> bool:
        # A hub that was made anew lacks the gateway's login, which building creates.
        shut_out = isinstance(self._backend, DatabaseBackend) and self._backend.login_refused
        return (shut_out and time.monotonic() >= self._renew_at) or self._stamps() != self._seen

    async def _switch(self) -> None:
        try:
            backend = await asyncio.to_thread(self._build)
        except HostError as error:
            log.warning("The gateway cannot follow the hub's new settings: %s", error)
            raise hub_unavailable() from None
        previous, self._backend = self._backend, backend
        if previous:
            await previous.close()

    def _build(self) -> Backend | None:
        hub = HubConnection(self._home)
        settings = hub.settings
        if settings.kind != "supabase":
            login = schema.ensure_gateway_login(hub.owner_url(), self._gateway_password)
            if not (issuers := Issuers.load(self._home).issuers):
                return DatabaseBackend(login)

            from memsteward_syncd.gateway.sign_ins import SignInBackend

            users = schema.ensure_gateway_login(
                hub.owner_url(), self._gateway_password, "authenticated"
            )
            return SignInBackend(login, users, issuers)
        if settings.project_url and settings.anon_key:
            return ProjectBackend(settings.project_url, settings.anon_key)
        return None

    def _stamps(self) -> list[Stamp]:
        return [file_stamp(path) for path in self._watched]
