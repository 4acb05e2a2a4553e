"""SQL logins that read one tenant's rows of the reporting views."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime

from memsteward_syncd.domain.proposal import NAME_PATTERN
from memsteward_syncd.home.errors import NotFoundError, UsageError
from memsteward_syncd.hub.owner import login_url, owner_session, set_password


@dataclass(frozen=True)
class Reporter:
    name: str
    tenant: str
    login: str
    created_at: datetime


def _check_name(what: str, name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise UsageError(f"{what} must be 1 to 64 letters, digits, '.', '_' or '-'.")


def add_reporter(database_url: str, name: str, tenant: str) -> str:
    """Create the login and return its URL. The password is stored nowhere else."""
    _check_name("A reporter's name", name)
    _check_name("A tenant, the part of a namespace before the slash,", tenant)
    password = secrets.token_urlsafe(32)
    with owner_session(database_url) as connection, connection.transaction():
        [(login,)] = connection.execute("select memsteward.add_reporter(%s, %s)", [name, tenant])
        set_password(connection, login, password)
        return login_url(connection, database_url, login, password)


def remove_reporter(database_url: str, name: str) -> None:
    _check_name("A reporter's name", name)
    with owner_session(database_url) as connection:
        [(removed,)] = connection.execute("select memsteward.remove_reporter(%s)", [name])
    if not removed:
        raise NotFoundError(f"There is no reporter {name}.")


def list_reporters(database_url: str) -> list[Reporter]:
    with owner_session(database_url) as connection:
        rows = connection.execute(
            "select name, tenant, login, created_at from memsteward.reporters order by name"
        )
        return [Reporter(*row) for row in rows]
