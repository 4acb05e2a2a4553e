"""Namespaces, and counts of what they hold."""

import os
from typing import Annotated

import typer

from memsteward_syncd.cli.operating import NamespaceFilter, changing, open_host, publish
from memsteward_syncd.cli.output import ACCESS, OPERATE, JsonFlag, emit, table
from memsteward_syncd.home.errors import UsageError

Name = Annotated[str, typer.Argument(metavar="T/P")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command("list")(list_namespaces)
    group.command("open")(open_namespace)
    group.command("close")(close_namespace)
    group.command()(users)
    app.add_typer(
        group, name="namespace", help="List, open or close namespaces.", rich_help_panel=ACCESS
    )
    app.command(rich_help_panel=OPERATE)(stats)


def list_namespaces(as_json: JsonFlag = False) -> None:
    """List namespaces with their agents."""
    from memsteward_syncd.operations.statistics import namespace_summaries

    with open_host() as host:
        found = namespace_summaries(host.store)
    rows = (
        (
            it["name"],
            "open" if it["open"] else "closed",
            it["memories"]["current"],
            it["candidates"]["pending"],
            ", ".join(it["agents"]),
            it["issuer"] or "",
        )
        for it in found
    )
    headers = ("name", "without a token", "memories", "to review", "agents", "users of")
    emit(found, as_json, lambda: table(headers, rows, "No namespaces yet."))


def open_namespace(name: Name, as_json: JsonFlag = False) -> None:
    """Accept proposals without a token. Each is reviewed."""
    _set_open(name, True, as_json)


def close_namespace(name: Name, as_json: JsonFlag = False) -> None:
    """Refuse proposals that come with neither a token nor a sign-in."""
    _set_open(name, False, as_json)


def users(
    name: Name,
    issuer: Annotated[
        str | None,
        typer.Option(metavar="ISS", help="The JWTs' `iss`: https://PROJECT.supabase.co/auth/v1."),
    ] = None,
    jwks_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Its public keys. Default: ISS/.well-known/jwks.json."),
    ] = None,
    secret_from: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Holds its shared secret instead.")
    ] = None,
    audience: Annotated[
        str | None, typer.Option(metavar="AUD", help="The JWTs' `aud`. Default: authenticated.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="Let no user in any more.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let an issuer's signed-in users in, each to a private memory.

    The key serves the gateway. On Supabase, the project checks the JWTs.
    """
    from memsteward_syncd.operations.users import admit_users

    if (issuer is not None) == none:
        raise UsageError("Give either --issuer or --none.")
    if jwks_url and secret_from:
        raise UsageError("Give --jwks-url or --secret-from, not both.")
    secret = os.environ.get(secret_from, "").strip() if secret_from else None
    if secret == "":
        raise UsageError("The variable that --secret-from names is empty or not exported.")
    with open_host(create=True) as host:
        namespace = admit_users(host, name, issuer, jwks_url, secret, audience)
        publish(host)
    whom = f"the users of {namespace.issuer}" if namespace.issuer else "no signed-in user"
    emit(namespace, as_json, f"{name} now lets in {whom}.")


def stats(namespace: NamespaceFilter = None, as_json: JsonFlag = False) -> None:
    """Count memories, candidates and gate findings."""
    from memsteward_syncd.operations.statistics import overview
    from memsteward_syncd.store import agents

    with open_host() as host:
        if namespace:
            agents.require_namespace(host.store, namespace)
        counts = overview(host.store, namespace)
    lines = []
    for topic, totals in counts.items():
        parts = ", ".join(f"{total} {name}" for name, total in totals.items())
        lines.append(f"{topic.capitalize():<11} {parts or 'none'}")
    emit(counts, as_json, "\n".join(lines))


def _set_open(name: str, is_open: bool, as_json: bool) -> None:
    from memsteward_syncd.governance.agents import set_open

    with changing() as host:
        namespace = set_open(host.steward, name, is_open)
    takes = "accepts" if is_open else "refuses"
    emit(namespace, as_json, f"{name} now {takes} proposals without a token.")
