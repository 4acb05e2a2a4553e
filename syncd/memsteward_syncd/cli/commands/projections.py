"""A namespace as Markdown notes, for Obsidian or a repository."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memsteward_syncd.cli.operating import changing, local_time, open_host
from memsteward_syncd.cli.output import EXCHANGE, JsonFlag, emit, note, say, table
from memsteward_syncd.home.errors import HostError, UsageError

if TYPE_CHECKING:
    from memsteward_syncd.exchange.projection.refresh import Outcome

FolderArgument = Annotated[Path, typer.Argument(metavar="FOLDER")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command()(add)
    group.command("list")(list_projections)
    group.command("refresh")(refresh_projections)
    group.command()(resolve)
    group.command()(remove)
    app.add_typer(
        group,
        name="projection",
        help="Keep a namespace as Markdown notes, for Obsidian or a repository.",
        rich_help_panel=EXCHANGE,
    )


def add(
    path: FolderArgument,
    namespace: Annotated[str, typer.Option(metavar="T/P")] = "local/default",
    scope: Annotated[
        list[str] | None,
        typer.Option(help="A scope to show; repeat it for more. Default: all but private."),
    ] = None,
    max_sensitivity: Literal["low", "medium", "high", "restricted"] = "low",
    follow: Annotated[bool, typer.Option(help="Have the daemon keep it current.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Write the projection into a folder, or change what that folder shows."""
    from memsteward_syncd.exchange.importing.feed import require_namespace
    from memsteward_syncd.exchange.projection import folders, refresh
    from memsteward_syncd.store import agents

    require_namespace(namespace)
    scopes = [it for it in ("private", *folders.DEFAULT_SCOPES) if it in (scope or ())]
    if set(scope or ()) - set(scopes):
        raise UsageError("--scope must be private, project, shared or public.")
    with changing() as host:
        agents.require_namespace(host.store, namespace)
        folder = folders.add(
            host.store,
            path,
            namespace,
            scopes=scopes or folders.DEFAULT_SCOPES,
            max_sensitivity=max_sensitivity,
            follow=follow,
        )
        outcome = refresh.refresh(host.steward, folder)
    emit(outcome.as_json(), as_json, lambda: _show(outcome))


def list_projections(as_json: JsonFlag = False) -> None:
    """List the projections, each as its last refresh left it."""
    from memsteward_syncd.store import projections

    with open_host() as host:
        found = projections.every(host.store)

    def render() -> None:
        headers = ("folder", "namespace", "up to", "notes", "conflicts", "refreshed", "error")
        rows = (
            (
                *(it.path, it.namespace, it.max_sensitivity, it.notes, it.conflicts),
                *(local_time(it.refreshed_at), it.error),
            )
            for it in found
        )
        table(headers, rows, "No projections. Add one with `memsteward projection add FOLDER`.")

    emit([folder.as_json() for folder in found], as_json, render)


def refresh_projections(
    path: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="Default: all.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send edits to review and rewrite what has changed, now."""
    from memsteward_syncd.exchange.projection import folders, refresh
    from memsteward_syncd.store import projections

    outcomes, errors = [], []
    with changing() as host:
        for folder in (
            [folders.holding(host.store, path)] if path else projections.every(host.store)
        ):
            try:
                outcomes.append(refresh.refresh(host.steward, folder))
            except HostError as error:
                errors.append(str(error))
    if errors:
        raise HostError("\n".join(errors))
    if not outcomes:
        note("No projections. Add one with `memsteward projection add FOLDER`.")
    emit([outcome.as_json() for outcome in outcomes], as_json, lambda: _show(*outcomes))


def resolve(
    path: Annotated[Path, typer.Argument(metavar="NOTE", help="The edited note's file.")],
    keep: Annotated[
        Literal["theirs", "ours", "both"],
        typer.Option(
            help="theirs: propose the note as the memory's next revision. ours: drop the edit. "
            "both: keep the memory, and propose the note as a new one."
        ),
    ],
    approve: Annotated[bool, typer.Option("--approve", help="Approve what it proposes.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Settle a note that is in conflict, or whose edit was rejected."""
    from memsteward_syncd.exchange.projection import choices

    with changing() as host:
        candidate = choices.resolve(host.steward, path, keep, approve=approve)
    if candidate and candidate.status == "rejected":
        reasons = " ".join(finding.message for finding in candidate.findings)
        raise HostError(f"The edit was rejected, and the note is as it was. {reasons}")
    result = {
        "kept": keep,
        "candidate_id": candidate and candidate.id,
        "status": candidate and candidate.status,
    }
    text = f"Candidate {candidate.id} is {candidate.status}." if candidate else "Dropped the edit."
    emit(result, as_json, text)


def remove(
    path: FolderArgument,
    keep_files: Annotated[
        bool, typer.Option("--keep-files", help="Leave them. `forget` no longer reaches them.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete a projection's files, except those that a person edited, and stop keeping it."""
    from memsteward_syncd.exchange.projection import choices, folders

    with changing() as host:
        folder = folders.holding(host.store, path)
        kept = choices.remove(host.steward, folder, keep_files=keep_files)
    lines = [f"Removed the projection in {folder.path}.", *(f"Left {name}." for name in kept)]
    emit({"path": folder.path, "kept": kept}, as_json, "\n".join(lines))


def _show(*outcomes: "Outcome") -> None:
    for outcome in outcomes:
        folder = outcome.folder
        say(
            f"{folder.path}: {outcome.notes:,} notes of {folder.namespace}, up to "
            f"{folder.max_sensitivity}. Wrote {outcome.written:,} files and removed "
            f"{outcome.removed:,}."
        )
        for it in outcome.attention:
            say(f"  {it.standing.state}: {it.file}. {it.standing.message}")
        if any(it.standing.state in ("conflict", "rejected") for it in outcome.attention):
            say("Next: `memsteward projection resolve NOTE --keep theirs|ours|both`.")
