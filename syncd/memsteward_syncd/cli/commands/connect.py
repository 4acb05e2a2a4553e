"""`memsteward connect`: which hub the host uses, and what that hub gets."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memsteward_syncd.cli.operating import open_host, publish
from memsteward_syncd.cli.output import RUN, JsonFlag, emit, note
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.hub.connection import HubSettings
    from memsteward_syncd.operations.connecting import Connection

Url = Annotated[
    str | None,
    typer.Argument(
        help="A database URL, a Supabase project's URL, or `embedded`. "
        "`-` asks for it, which keeps a password out of the shell's history."
    ),
]
SecretKey = Annotated[
    str | None,
    typer.Option(envvar="MEMSTEWARD_SECRET_KEY", help="The project's; asked for if missing."),
]
AnonKey = Annotated[str | None, typer.Option(help="The project's; the host's gateway needs it.")]
MaxSensitivity = Annotated[
    Literal["low", "medium", "high", "restricted"] | None,
    typer.Option(help="Memories above it stay on the host. A new hub's default: medium."),
]
Bodies = Annotated[
    bool | None, typer.Option(help="Send whole bodies. A new hub's default: summaries only.")
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Go on if the old hub is lost, or the new one has another host."),
]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=RUN)(connect)


def connect(
    url: Url = None,
    secret_key: SecretKey = None,
    anon_key: AnonKey = None,
    max_sensitivity: MaxSensitivity = None,
    bodies: Bodies = None,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Move to another hub with all agents and memories. Without a URL, show or set what it gets."""
    from memsteward_syncd.operations import connecting, syncing

    given = {"max_sensitivity": max_sensitivity, "bodies": bodies}
    changes = {name: value for name, value in given.items() if value is not None}
    target = _target(url, secret_key, anon_key)
    if target:
        connecting.connect(Home.locate(), target, changes, force=force, progress=note)
    with open_host() as host:
        if changes and not target:
            connecting.set_publishing(host, changes)
            publish(host)
            syncing.sync(host)
        connection = connecting.describe(host)
    emit(vars(connection), as_json, _summary(connection))


def _target(url: str | None, secret_key: str | None, anon_key: str | None) -> "HubSettings | None":
    from memsteward_syncd.hub.connection import HubSettings
    from memsteward_syncd.operations.connecting import is_project_url, settings_for

    if url == "embedded":
        return HubSettings()
    stored = HubSettings.load(Home.locate())
    if url is None and anon_key:
        if stored.kind != "supabase":
            raise UsageError("--anon-key goes with a project's URL.")
        url = stored.project_url
    if url is None:
        return None
    if url == "-":
        url = _ask("URL")
    if not is_project_url(url):
        return settings_for(url, None, anon_key)
    if url.strip().rstrip("/") == stored.project_url:
        secret_key, anon_key = secret_key or stored.secret_key, anon_key or stored.anon_key
    if not anon_key:
        note("Without --anon-key, agents can use the project's URL but not this host's gateway.")
    return settings_for(url, secret_key or _ask("Secret key"), anon_key)


def _ask(what: str) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(what, hide_input=True, err=True))
    if answer := sys.stdin.readline().strip():
        return answer
    raise UsageError(f"{what} expected on standard input. See `memsteward connect --help`.")


def _summary(connection: "Connection") -> str:
    if connection.hub == "embedded":
        return "The hub is the embedded one, so nothing leaves this machine."
    text = "whole bodies" if connection.bodies else "summaries, not longer bodies (--bodies)"
    return (
        f"The hub is {connection.address}.\n"
        f"It gets titles, metadata, embeddings and {text},\n"
        f"up to sensitivity {connection.max_sensitivity} (--max-sensitivity).\n"
        f"Current memories: {connection.whole} whole, {connection.summary_only} as a summary, "
        f"{connection.kept_on_host} kept on the host, where no agent can read them.\n"
        "Proposals of any sensitivity pass through the hub's inbox."
    )
