"""Sessions as the hub's owner, for what the host functions cannot do: schema and logins."""

import hashlib
import hmac
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql

from memsteward_syncd.home.errors import HubRefusedError, HubUnreachableError
from memsteward_syncd.hub.transports.database_url import connection_failure, parse_database_url

Connection = psycopg.Connection[tuple[Any, ...]]

_DEFAULTS = {"application_name": "memsteward", "client_encoding": "UTF8", "connect_timeout": "10"}
# Connection failures, exhausted resources and shutdowns.
_PASSING_FAULTS = ("08", "53", "57")
_SCRAM_ROUNDS = 4096
# What another login may share. The rest is the owner's own, such as a client certificate.
_SHARED_OPTIONS = ("sslmode", "sslrootcert", "channel_binding", "options")


@contextmanager
def owner_session(database_url: str) -> Iterator[Connection]:
    """An autocommit connection that suits a transaction pooler, and fails with one line."""
    options: dict[str, Any] = {**_DEFAULTS, **parse_database_url(database_url)}
    try:
        with psycopg.connect(**options, autocommit=True, prepare_threshold=None) as connection:
            yield connection
    except psycopg.Error as error:
        if error.sqlstate is None:
            raise connection_failure(database_url, error) from None
        message = error.diag.message_primary or ""
        if error.sqlstate.startswith(_PASSING_FAULTS):
            raise HubUnreachableError(f"The hub cannot serve now: {message}") from None
        # P0001 is what our own SQL raises, with the remedy.
        if error.sqlstate != "P0001":
            message = f"The hub's database refused: {message}"
        raise HubRefusedError(message, error.sqlstate) from None


def set_password(connection: Connection, role: str, password: str) -> None:
    """Send a SCRAM verifier, so that no server log can hold the password, a random one of ours.

    Its salt follows from the password. Supavisor caches verifiers, and answers a new salt with
    failed logins and then a block.
    """
    secret = password.encode()
    salt = hmac.digest(secret, role.encode(), "sha256")[:16]
    salted = hashlib.pbkdf2_hmac("sha256", secret, salt, _SCRAM_ROUNDS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    parts = (salt, stored_key, hmac.digest(salted, b"Server Key", "sha256"))
    verifier = "SCRAM-SHA-256${}:{}${}:{}".format(
        _SCRAM_ROUNDS, *(b64encode(part).decode() for part in parts)
    )
    connection.execute(
        sql.SQL("alter role {} login password {}").format(sql.Identifier(role), verifier)
    )


def login_url(connection: Connection, database_url: str, role: str, password: str) -> str:
    """The owner's URL with another login in it."""
    given = parse_database_url(database_url)
    (owner,) = connection.execute("select session_user").fetchall()[0]
    # Supabase's pooler finds the project in a suffix of the user name: postgres.projectref.
    user = connection.info.user
    suffix = user.removeprefix(owner) if user.startswith(f"{owner}.") else ""
    host = connection.info.host
    host = f"[{host}]" if ":" in host else quote(host, safe="")
    shared = {name: given[name] for name in _SHARED_OPTIONS if name in given}
    return (
        f"postgresql://{quote(role + suffix, safe='')}:{quote(password, safe='')}"
        f"@{host}:{connection.info.port}/{quote(connection.info.dbname, safe='')}"
        + (f"?{urlencode(shared, quote_via=quote)}" if shared else "")
    )
