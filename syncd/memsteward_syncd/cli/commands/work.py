"""The operator's view of handoffs and tasks: what the gates hold, to release or to drop."""

from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import (
    IdArgument,
    NamespaceFilter,
    changing,
    confirm,
    local_time,
    open_host,
)
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit

if TYPE_CHECKING:
    from memsteward_syncd.store.work import WorkEvent


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command("list")(list_texts)
    for command in (release, drop):
        group.command()(command)
    app.add_typer(
        group, name="work", help="Release or drop held handoffs and tasks.", rich_help_panel=GOVERN
    )


def list_texts(
    everything: Annotated[bool, typer.Option("--all", help="Also those that passed.")] = False,
    namespace: NamespaceFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """List the texts of handoffs, checkpoints and tasks that are held from other agents."""
    from memsteward_syncd.governance import working_state

    with open_host() as host:
        events = working_state.texts(host.store, held_only=not everything, namespace=namespace)
    listed = "\n\n".join(map(_describe, events))
    empty = "No handoffs or tasks." if everything else "Nothing is held."
    emit([event.as_json() for event in events], as_json, listed or empty)


def release(item_id: IdArgument, as_json: JsonFlag = False) -> None:
    """Show other agents one held text, or all those of a handoff or task."""
    from memsteward_syncd.governance import working_state

    with changing() as host:
        released = [event.id for event in working_state.release(host.steward, item_id)]
    emit({"released": released}, as_json, f"Texts released: {len(released)}.")


def drop(
    item_id: IdArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase one text, or all those of a handoff or task, from the host and the hub."""
    from memsteward_syncd.governance import working_state
    from memsteward_syncd.operations import syncing

    confirm(f"Erase the text of {item_id} for good?", yes=yes, as_json=as_json)
    with changing() as host:
        dropped = [event.id for event in working_state.drop(host.steward, item_id)]
        syncing.finish_erasure(host)
    emit({"dropped": dropped}, as_json, f"Texts erased: {len(dropped)}.")


def _describe(event: "WorkEvent") -> str:
    lines = [
        f"{event.id}  {event.screening}  {event.namespace}  {event.agent}  {local_time(event.at)}",
        f"  {event.type} {event.item_id}, revision {event.revision}",
    ]
    lines += [f"  - {finding.gate}: {finding.message}" for finding in event.findings]
    for name, value in (event.fields or {}).items():
        for text in [value] if isinstance(value, str) else value:
            lines += [f"  > {line}" for line in f"{name}: {text}".splitlines()]
    return "\n".join(lines)
