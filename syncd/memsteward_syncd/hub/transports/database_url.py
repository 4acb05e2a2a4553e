"""Reads a database URL without ever repeating its password."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memsteward_syncd.home.errors import HostError, HubRefusedError, HubUnreachableError

_TURNED_AWAY = re.compile(
    "authentication failed|no password supplied|does not exist|no such (user|database)"
    r"|(tenant|user)\b.* not found|pg_hba.conf",
    re.IGNORECASE,
)


def parse_database_url(url: str) -> dict[str, str]:
    """libpq's parameters. Its own errors quote the URL, so none of them is passed on."""
    try:
        parts = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.ProgrammingError, UnicodeError):
        parts = {}
    # An unescaped @ or / moves the rest of a password into the host, port or database.
    misread = "@" in parts.get("host", "") + parts.get("dbname", "")
    if not parts or misread or not re.fullmatch("[0-9,]*", parts.get("port", "")):
        raise HostError(
            "The database URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "and percent-encode any @, /, %, ? or # in the password."
        )
    return parts


def describe_database(url: str) -> str:
    """`host:port/name`, which is safe to print."""
    parts = parse_database_url(url)
    name = parts.get("dbname", parts.get("user", ""))
    return f"{parts.get('host', 'localhost')}:{parts.get('port', '5432')}/{name}"


def connection_failure(url: str, error: psycopg.Error) -> HostError:
    first_line = (str(error).strip().splitlines() or ["no answer"])[0]
    cause = re.split("failed: +(?:FATAL: +|ERROR: +)?", first_line, maxsplit=2)[-1]
    place = describe_database(url)
    if _TURNED_AWAY.search(first_line):
        return HubRefusedError(f"The hub at {place} refused the login: {cause}", "28000")
    return HubUnreachableError(f"The hub at {place} is unreachable: {cause}")
