"""Named sign-ins to the console."""

from typing import Annotated

import typer

from memsteward_syncd.cli.operating import local_time, open_host
from memsteward_syncd.cli.output import ACCESS, JsonFlag, emit, note, table

Name = Annotated[str, typer.Argument(metavar="NAME")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command()(add)
    group.command("list")(list_reviewers)
    group.command()(remove)
    app.add_typer(
        group, name="reviewer", help="Manage who reviews in the console.", rich_help_panel=ACCESS
    )


def add(
    name: Name,
    namespace: Annotated[
        list[str] | None,
        typer.Option(metavar="T/P", help="May be repeated, or be `T/*`. Default: all."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a reviewer, and print their sign-in link once."""
    from memsteward_syncd.console.address import console_origin, sign_in_link
    from memsteward_syncd.governance import reviewers

    with open_host(create=True) as host:
        origin = console_origin(host.home)
        link = sign_in_link(origin, reviewers.add(host.steward, host.home, name, namespace or ()))
    emit({"name": name, "console_url": link}, as_json, link)
    if not as_json:
        note(f"Give this link to {name} alone. It works until you remove them.")


def list_reviewers(as_json: JsonFlag = False) -> None:
    """List reviewers with their namespaces."""
    from memsteward_syncd.governance import reviewers
    from memsteward_syncd.home import Home

    found = reviewers.every(Home.locate())
    rows = ((it.name, ", ".join(it.namespaces) or "all", local_time(it.added_at)) for it in found)
    emit(
        [it.model_dump(mode="json", exclude={"key_hash"}) for it in found],
        as_json,
        lambda: table(("name", "namespaces", "added"), rows, "No reviewers yet."),
    )


def remove(name: Name, as_json: JsonFlag = False) -> None:
    """Remove a reviewer. Their link and their open tabs stop working at once."""
    from memsteward_syncd.governance import reviewers

    with open_host() as host:
        reviewers.remove(host.steward, host.home, name)
    emit({"name": name, "removed": True}, as_json, f"Removed the reviewer {name}.")
