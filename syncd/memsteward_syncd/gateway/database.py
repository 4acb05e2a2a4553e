"""A backend that calls the RPCs in Postgres, as PostgREST would."""

import asyncio
import json
import logging
import time
from collections.abc import Mapping
from typing import Any, Literal

import asyncpg
from pydantic_core import to_json

from memsteward_syncd.gateway.backend import AGENT_RPC_PREFIX, SIGN_IN_HEADER, Reply
from memsteward_syncd.gateway.catalog import CATALOG_QUERY, Function, read_catalog
from memsteward_syncd.gateway.errors import ApiError, from_sqlstate, unknown_function
from memsteward_syncd.gateway.pool import RolePool

log = logging.getLogger(__name__)

_UNDEFINED_FUNCTION = "42883"
_DATA_EXCEPTION = "22"
_EMBEDDING_ARGUMENTS = {"query", "embedding", "embedding_model"}


class DatabaseBackend:
    """Serves the functions of `public` that start with `prefix` and that `role` may call.

    It connects on first use, so a gateway can start while its hub is down.
    """

    def __init__(
        self,
        database_url: str,
        *,
        connections: int = 8,
        role: Literal["anon", "authenticated", "service_role"] = "anon",
        prefix: str = AGENT_RPC_PREFIX,
        max_rows: int | None = None,
    ) -> None:
        self._pool = RolePool(database_url, role, connections)
        self._role = role
        self._prefix = prefix
        self._max_rows = max_rows
        self._functions: dict[str, Function] = {}
        self._listed_at = float("-inf")
        self._listing = asyncio.Lock()

    @property
    def login_refused(self) -> bool:
        return self._pool.login_refused

    async def call(self, name: str, arguments: dict[str, Any], headers: Mapping[str, str]) -> Reply:
        return await self.call_as({}, name, arguments, headers)

    async def call_as(
        self,
        claims: dict[str, str],
        name: str,
        arguments: dict[str, Any],
        headers: Mapping[str, str],
    ) -> Reply:
        function = self._functions.get(name)
        if function is None or not function.fits(arguments):
            function = await self._look_up(name)
            if not function.fits(arguments):
                raise function.misfit(arguments)
        function.check_shapes(arguments)
        try:
            result, status, extra_headers = await self._pool.fetch_row(
                function.statement(arguments, self._max_rows),
                _json(arguments),
                json.dumps({key: text for key, text in headers.items() if key != SIGN_IN_HEADER}),
                f"/rpc/{name}",
                json.dumps(claims | {"role": self._role}),
            )
        except asyncpg.PostgresError as error:
            raise await self._explain(error, function, arguments) from None
        if function.returns_void:
            return Reply(int(status or 204), b"", _header_pairs(extra_headers))
        return Reply(int(status or 200), (result or "null").encode(), _header_pairs(extra_headers))

    async def takes_embedding(self, name: str) -> bool:
        function = self._functions.get(name) or await self._look_up(name)
        return function.types.keys() >= _EMBEDDING_ARGUMENTS

    async def is_reachable(self) -> bool:
        try:
            await self._pool.fetch_row("select 1")
        except (ApiError, asyncpg.PostgresError):
            return False
        return True

    async def close(self) -> None:
        await self._pool.close()

    async def _look_up(self, name: str) -> Function:
        """Read the catalog again before saying no: the hub may have been upgraded."""
        if not name.startswith(self._prefix):
            raise unknown_function(name)
        asked_at = time.monotonic()
        async with self._listing:
            # Those who waited for the lock share the answer of the first that follows their call.
            if self._listed_at < asked_at:
                started_at = time.monotonic()
                try:
                    (listing,) = await self._pool.fetch_row(CATALOG_QUERY, self._prefix)
                except asyncpg.PostgresError as error:
                    raise self._api_error(error) from None
                self._functions, self._listed_at = read_catalog(listing), started_at
        if name not in self._functions:
            raise unknown_function(name)
        return self._functions[name]

    async def _explain(
        self, error: asyncpg.PostgresError, function: Function, arguments: dict[str, Any]
    ) -> ApiError:
        code = str(error.sqlstate)
        if code == _UNDEFINED_FUNCTION:
            current = await self._look_up(function.name)
            if not current.fits(arguments):
                return current.misfit(arguments)
        # Postgres does not say which argument it could not read, so ask about each.
        if code.startswith(_DATA_EXCEPTION):
            for name, value in arguments.items():
                if value is None or function.types[name] == "text":
                    continue
                try:
                    await self._pool.fetch_row(function.conversion(name), _json({name: value}))
                except asyncpg.PostgresError:
                    return function.wrong_type(name, code)
        return self._api_error(error)

    def _api_error(self, error: asyncpg.PostgresError) -> ApiError:
        fields = error.as_dict()
        failure = from_sqlstate(
            str(error.sqlstate),
            fields.get("message", ""),
            fields.get("detail"),
            fields.get("hint"),
            anonymous=self._role == "anon",
        )
        if failure.status >= 500:
            # The code alone: a message can quote a memory.
            log.warning("An RPC failed in the hub with SQLSTATE %s", error.sqlstate)
        return failure


def _json(arguments: dict[str, Any]) -> str:
    return to_json(arguments, inf_nan_mode="strings").decode()


def _header_pairs(setting: str | None) -> list[tuple[str, str]]:
    return [pair for header in json.loads(setting) for pair in header.items()] if setting else []
