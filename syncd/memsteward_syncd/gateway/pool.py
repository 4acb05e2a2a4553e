"""Connections that act as one role, whether the hub is reached directly or through a pooler."""

import asyncio
import logging
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import asyncpg

from memsteward_syncd.gateway.errors import ApiError, hub_unavailable
from memsteward_syncd.hub.transports.database_url import parse_database_url

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_WAIT_SECONDS = 10
_ANSWER_SECONDS = 65
# The libpq parameters that asyncpg knows; it would send any other to the server as a setting.
_PARAMETERS = (
    *("host", "port", "user", "password", "dbname", "passfile", "target_session_attrs"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslpassword", "sslnegotiation"),
)
# PostgREST applies the time limit of the role that it becomes; SET ROLE alone does not.
_PROBE = """
select pg_backend_pid(), coalesce((
    select substr(setting, 19) from pg_roles, unnest(rolconfig) setting
    where rolname = $1 and starts_with(setting, 'statement_timeout=')), '8s')
"""


class RolePool:
    """A direct connection takes on its role once, so a statement costs one round trip.

    Behind a pooler, a session and its prepared statements are only ours for one transaction,
    so each statement gets its own, and sets the role for that long.
    """

    def __init__(self, database_url: str, role: str, size: int) -> None:
        self._database_url = database_url
        self._role = role
        self._size = size
        self._pool: asyncpg.Pool | None = None
        self._behind_pooler: bool | None = None
        self._settings: list[str] = []
        self._down = False
        self.login_refused = False

    async def fetch_row(self, statement: str, *parameters: str) -> Any:
        """Raises the statement's own PostgresError, or ApiError when the hub cannot be asked."""
        pool = await self._opened()
        try:
            async with pool.acquire(timeout=_WAIT_SECONDS) as connection:
                return await self._fetch_on(connection, statement, parameters)
        except TimeoutError:
            raise ApiError(504, "PGRST003", "Timed out waiting for a hub connection") from None
        except (asyncpg.InterfaceError, asyncpg.InternalClientError):
            raise self._unavailable(ConnectionError("the connection was lost")) from None

    async def close(self) -> None:
        """Calls under way get a moment to finish."""
        with suppress(TimeoutError):
            await asyncio.wait_for((await self._opened()).close(), _CONNECT_SECONDS)

    async def _opened(self) -> asyncpg.Pool:
        # A pool belongs to the event loop that it is made on, which is not the constructor's.
        if self._pool is None:
            self._pool = asyncpg.create_pool(
                min_size=0,
                max_size=self._size,
                max_inactive_connection_lifetime=0,
                connect=self._new_connection,
                # The default reset would cost a round trip, and undo the connection's settings.
                reset=lambda _: asyncio.sleep(0),
            )
        return await self._pool

    async def _fetch_on(self, connection: Any, statement: str, parameters: tuple[str, ...]) -> Any:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                if not self._behind_pooler:
                    return await connection.fetchrow(statement, *parameters)
                await connection.execute(
                    "begin;" + "".join(f"set local {s};" for s in self._settings)
                )
                row = await connection.fetchrow(statement, *parameters)
                await connection.execute("commit")
                return row
        except asyncpg.PostgresError as error:
            if getattr(error, "severity_en", None) != "ERROR":
                raise self._unavailable(error) from None
            if connection.is_in_transaction():
                await connection.execute("rollback")
            raise
        except OSError as error:
            connection.terminate()
            raise self._unavailable(error) from None

    async def _new_connection(self, *_: object, **__: object) -> asyncpg.Connection:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                if self._behind_pooler is None:
                    await self._probe()
                connection = await self._connect(prepare=not self._behind_pooler)
                if not self._behind_pooler:
                    await connection.execute("".join(f"set {s};" for s in self._settings))
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            self.login_refused = isinstance(error, asyncpg.InvalidAuthorizationSpecificationError)
            raise self._unavailable(error) from None
        self._down = self.login_refused = False
        return connection

    async def _probe(self) -> None:
        connection = await self._connect(prepare=False)
        try:
            async with connection.transaction():
                [(server_pid, time_limit)] = await connection.fetch(_PROBE, self._role)
            quoted_limit = time_limit.replace("'", "''")
            self._settings = [
                f"role {self._role}",
                f"statement_timeout = '{quoted_limit}'",
                "timezone = 'UTC'",
            ]
            # A pooler greets its clients with a process id of its own making.
            self._behind_pooler = server_pid != connection.get_server_pid()
        finally:
            connection.terminate()

    async def _connect(self, prepare: bool) -> asyncpg.Connection:
        parts = parse_database_url(self._database_url)
        known = {name: parts[name] for name in _PARAMETERS if name in parts}
        # asyncpg reads a port only beside its host.
        port = [int(port) for port in known.pop("port", "5432").split(",")]
        hosts = known.pop("host").split(",") if "host" in known else None
        return await asyncpg.connect(
            f"postgresql://?{urlencode(known)}",
            host=hosts,
            port=port,
            statement_cache_size=256 if prepare else 0,
            max_cached_statement_lifetime=0,
            server_settings={"application_name": "memsteward-gateway"},
        )

    def _unavailable(self, error: Exception) -> ApiError:
        if not self._down:
            cause = (str(error).splitlines() or [type(error).__name__])[0]
            log.warning("The gateway cannot reach the hub: %s", cause)
        self._down = True
        return hub_unavailable()
