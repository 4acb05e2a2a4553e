"""The hub's database: its schema and its URL."""

from contextlib import closing
from typing import Annotated

import typer

from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit, note

Reinstall = Annotated[
    bool,
    typer.Option(
        "--reinstall", help="Restore functions, policies and grants even if the schema is current."
    ),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command()(migrate)
    group.command()(url)
    group.command()(sql)
    app.add_typer(
        group,
        name="db",
        help="Install the hub's schema, or print its URL.",
        rich_help_panel=OPERATE,
    )


def migrate(reinstall: Reinstall = False, as_json: JsonFlag = False) -> None:
    """Install or upgrade the hub's schema, and mend its rights. Safe to run again."""
    from memsteward_syncd.home import Home
    from memsteward_syncd.hub import schema
    from memsteward_syncd.hub.connection import HubConnection
    from memsteward_syncd.operations.recovery import rights

    changed = schema.migrate(_owner_url(), reinstall=reinstall)
    with closing(HubConnection(Home.locate())) as hub:
        changed = changed or rights.mend(hub)
    state = "is now" if changed else "was already"
    emit(
        {"schema_version": schema.SCHEMA_VERSION, "changed": changed},
        as_json,
        f"The hub {state} at schema version {schema.SCHEMA_VERSION}.",
    )


def url(as_json: JsonFlag = False) -> None:
    """Print the connection URL of the hub's owner, password included."""
    database_url = _owner_url()
    emit({"database_url": database_url}, as_json, database_url)


def sql(as_json: JsonFlag = False) -> None:
    """Print the script that installs or upgrades the hub, for a SQL editor or a migration."""
    import sys

    from memsteward_syncd.hub import schema

    script = schema.install_script()
    if as_json:
        emit({"schema_version": schema.SCHEMA_VERSION, "sql": script}, as_json, "")
    else:
        # As bytes: the script must reach its file unchanged, whatever the locale.
        sys.stdout.buffer.write(script.encode())
        sys.stdout.flush()


def _owner_url() -> str:
    from memsteward_syncd.home import Home
    from memsteward_syncd.hub.connection import HubConnection

    return HubConnection(Home.locate(), progress=note).owner_url()
