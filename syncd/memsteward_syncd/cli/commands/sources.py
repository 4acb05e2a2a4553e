"""Folders that the daemon follows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memsteward_syncd.cli.operating import changing, local_time, open_host
from memsteward_syncd.cli.output import EXCHANGE, JsonFlag, emit, say, table

if TYPE_CHECKING:
    from memsteward_syncd.store.sources import Source


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command()(add)
    group.command("list")(list_sources)
    group.command()(remove)
    group.command()(check)
    app.add_typer(
        group,
        name="source",
        help="Follow folders of notes or transcripts.",
        rich_help_panel=EXCHANGE,
    )


def add(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    namespace: Annotated[str, typer.Option(metavar="T/P")] = "local/default",
    kind: Annotated[
        Literal["notes", "transcripts"] | None, typer.Option(help="Default: by what it holds.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    approve: Annotated[
        bool,
        typer.Option("--approve", help="Approve what it proposes, as `import --approve` does."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have the daemon import a folder's notes, or observe its transcripts, as they change."""
    from memsteward_syncd.exchange.capture import sources

    with changing(create=True) as host:
        source = sources.add(host.steward, folder, namespace, kind=kind, name=name, approve=approve)
    text = (
        f"Added {source.name}: the {source.kind} in {source.path}, into {source.namespace}.\n"
        "The daemon reads it shortly; `memsteward source check` reads it now."
    )
    emit(source.as_json(), as_json, text)


def list_sources(as_json: JsonFlag = False) -> None:
    """List the sources, each with its status."""
    from memsteward_syncd.store import sources

    with open_host() as host:
        _show(sources.every(host.store), as_json)


def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The source's name or its folder.")],
    as_json: JsonFlag = False,
) -> None:
    """Stop following a source. Its memories stay."""
    from memsteward_syncd.exchange.capture import sources

    with changing() as host:
        source = sources.remove(host.steward, name)
    emit(source.as_json(), as_json, f"Removed {source.name}. Its memories stay.")


def check(as_json: JsonFlag = False) -> None:
    """Read what has changed in every source now. Exit 1 if one has an error."""
    from memsteward_syncd.exchange.capture.following import follow_sources
    from memsteward_syncd.store import sources

    with changing() as host:
        follow_sources(host, retry_now=True)
        found = sources.every(host.store)
    _show(found, as_json)
    if any(source.error for source in found):
        raise typer.Exit(1)


def _show(found: list["Source"], as_json: bool) -> None:
    def render() -> None:
        rows = (
            (
                it.name,
                it.kind,
                it.namespace,
                it.status,
                it.proposed,
                local_time(it.checked_at),
                f"{it.path}, for {it.project}" if it.project else it.path,
            )
            for it in found
        )
        headers = ("name", "kind", "namespace", "status", "proposed", "checked", "folder")
        table(headers, rows, "No sources. Add one with `memsteward source add FOLDER`.")
        for source in found:
            command = "import" if source.kind == "notes" else "observe"
            if source.error:
                say(f"{source.name}: {source.error}")
            elif source.failed:
                say(
                    f"{source.name}: {source.failed:,} could not be read. "
                    f"`memsteward {command} --dry-run` on the folder names them."
                )

    emit([source.as_json() for source in found], as_json, render)
