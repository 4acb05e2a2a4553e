"""Changing a memory, and taking the change back."""

from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli import edits
from memsteward_syncd.cli.operating import IdArgument, changing
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, note
from memsteward_syncd.home.errors import UsageError

if TYPE_CHECKING:
    from memsteward_syncd.domain.records import Memory


def register(app: typer.Typer) -> None:
    for command in (edit, supersede, deprecate, archive, reinstate, rollback):
        app.command(rich_help_panel=GOVERN)(command)


def edit(
    memory_id: IdArgument,
    body: edits.BodyOption = None,
    title: edits.TitleOption = None,
    summary: edits.SummaryOption = None,
    assignments: edits.SetOption = None,
    accept_findings: edits.AcceptOption = False,
    as_json: JsonFlag = False,
) -> None:
    """Correct a memory. It gets a new revision, and its readers a correction."""
    from memsteward_syncd.governance import lifecycle, rechecking

    if not (changes := edits.collect(assignments, body=body, title=title, summary=summary)):
        raise UsageError("Give --body, --title, --summary or --set.")
    with changing() as host:
        memory = lifecycle.edit(host.steward, memory_id, changes, accept_findings=accept_findings)
        for finding in rechecking.conflicts(host.steward, memory, memory.content) if body else ():
            replace = f"memsteward supersede {finding.memory_id} {memory.id}"
            note(f"{finding.message} Both stay current. To end the conflict: {replace}")
    _show(memory, as_json)


def supersede(
    old_id: Annotated[str, typer.Argument(metavar="OLD_ID")],
    new_id: Annotated[str, typer.Argument(metavar="NEW_ID")],
    as_json: JsonFlag = False,
) -> None:
    """Let one memory replace another, whose validity ends now."""
    from memsteward_syncd.governance import lifecycle

    with changing() as host:
        memory = lifecycle.supersede(host.steward, old_id, new_id)
    _show(memory, as_json)


def deprecate(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Mark a memory as no longer true. Only a search of an earlier time finds it."""
    from memsteward_syncd.governance import lifecycle

    with changing() as host:
        memory = lifecycle.deprecate(host.steward, memory_id)
    _show(memory, as_json)


def archive(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Withdraw a memory from the hub. The host keeps it."""
    from memsteward_syncd.governance import lifecycle

    with changing() as host:
        memory = lifecycle.archive(host.steward, memory_id)
    _show(memory, as_json)


def reinstate(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Restore an archived, deprecated or superseded memory."""
    from memsteward_syncd.governance import lifecycle

    with changing() as host:
        memory = lifecycle.reinstate(host.steward, memory_id)
    _show(memory, as_json)


def rollback(memory_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Undo a memory's last change; what it superseded is current again. Repeat to go further."""
    from memsteward_syncd.governance import lifecycle

    with changing() as host:
        memory = lifecycle.rollback(host.steward, memory_id)
    _show(memory, as_json)


def _show(memory: "Memory", as_json: bool) -> None:
    text = f"{memory.id} is {memory.status}, at revision {memory.revision}: {memory.title}"
    emit(memory.as_json(), as_json, text)
