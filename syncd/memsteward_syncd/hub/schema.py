"""Installs and upgrades the hub's schema.

`migrate` and `db sql` run the same script: sql/install.sql with every other SQL file inside it.
In those files `@vector@` stands for the schema that holds pgvector.
"""

import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files

from psycopg import errors, sql

from memsteward_syncd.home.errors import HubRefusedError
from memsteward_syncd.hub.owner import Connection, login_url, owner_session, set_password

_FUNCTION = re.compile(r"^create (?:or replace )?function\s+(\w+\.\w+)", re.I | re.M)


@dataclass(frozen=True)
class _File:
    name: str
    text: str


def _folder(package: str, folder: str) -> list[_File]:
    path = files(package) / folder
    entries = sorted(path.iterdir(), key=lambda entry: entry.name) if path.is_dir() else []
    return [
        _File(entry.name, entry.read_text("utf-8"))
        for entry in entries
        if entry.name.endswith(".sql")
    ]


_TEMPLATE = (files("memsteward_sql") / "install.sql").read_text("utf-8")
_PARTS = {
    "roles": _folder("memsteward_policies", "."),
    "migrations": _folder("memsteward_sql", "migrations"),
    "definitions": _folder("memsteward_sql", "functions") + _folder("memsteward_sql", "reporting"),
    "access_rules": _folder("memsteward_policies", "access"),
}
_DIGEST = hashlib.sha256(repr((_TEMPLATE, _PARTS)).encode()).hexdigest()

SCHEMA_VERSION = int(_PARTS["migrations"][-1].name[:4])


def install_script(*, reinstall: bool = True) -> str:
    """One statement that installs or upgrades. With `reinstall` it also restores the grants."""
    from importlib.metadata import version

    names = {name for file in _PARTS["definitions"] for name in _FUNCTION.findall(file.text)}
    values = {
        "release": f"'{version('memsteward')}'",
        "digest": f"'{_DIGEST}'",
        "reinstall": str(reinstall).lower(),
        "newest_migration": str(SCHEMA_VERSION),
        "function_names": f"'{{{', '.join(sorted(names))}}}'",
        **{part: _as_array(its_files) for part, its_files in _PARTS.items()},
    }
    return re.sub(r"@(\w+)@", lambda found: values.get(found[1], found[0]), _TEMPLATE)


def migrate(database_url: str, *, reinstall: bool = False) -> bool:
    """Bring the hub to this release's schema. False when it was there already."""
    with owner_session(database_url) as connection:
        if not reinstall and _is_current(connection):
            return False
        with connection.transaction():
            # Under a stricter default, the loser of a race would not see the winner's work.
            connection.execute("set transaction isolation level read committed")
            connection.execute("set local statement_timeout = 0")
            connection.execute(install_script(reinstall=reinstall).encode())
        return True


def ensure_gateway_login(database_url: str, password: str, api_role: str = "anon") -> str:
    """The URL of a login that can become that API role and nothing else."""
    with owner_session(database_url) as connection, connection.transaction():
        connection.execute("select pg_advisory_xact_lock(hashtextextended('memsteward login', 0))")
        # Roles belong to the server, which may hold several hubs.
        (role,) = connection.execute(
            "select 'memsteward_gateway_' || left(hub_id::text, 8) from memsteward.hub"
        ).fetchall()[0]
        role += "" if api_role == "anon" else "_users"
        if not connection.execute("select from pg_roles where rolname = %s", [role]).rowcount:
            _create_gateway_role(connection, role, api_role)
        set_password(connection, role, password)
        return login_url(connection, database_url, role, password)


def _create_gateway_role(connection: Connection, role: str, api_role: str) -> None:
    [(owner,)] = connection.execute("select quote_ident(current_user)")
    try:
        connection.execute(
            sql.SQL("create role {} noinherit in role {}").format(
                sql.Identifier(role), sql.Identifier(api_role)
            )
        )
    except errors.InsufficientPrivilege:
        raise HubRefusedError(
            f"The gateway needs a login that can become {api_role}, and {owner} may not make one. "
            f"Have an administrator run: alter role {owner} createrole; grant {api_role} to "
            f"{owner} with admin option; On Supabase, upgrade the project, or connect by its URL "
            "and secret key.",
            "42501",
        ) from None


def _is_current(connection: Connection) -> bool:
    try:
        installed = connection.execute(
            "select digest, (select max(version) from memsteward.migrations)"
            " from memsteward.installation, memsteward.hub"
        ).fetchone()
    except (errors.UndefinedTable, errors.InsufficientPrivilege):
        return False
    return installed == (_DIGEST, SCHEMA_VERSION)


def _as_array(its_files: list[_File]) -> str:
    pairs = (
        f"\n\n['{file.name}', $memsteward_file$\n{file.text}$memsteward_file$]"
        for file in its_files
    )
    return f"array[{','.join(pairs)}]"
