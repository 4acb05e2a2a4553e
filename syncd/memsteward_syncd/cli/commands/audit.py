"""Reading and verifying the audit chain."""

from typing import Annotated

import typer

from memsteward_syncd.cli.operating import NamespaceFilter, local_time, moment, open_host
from memsteward_syncd.cli.output import GOVERN, JsonFlag, emit, table
from memsteward_syncd.home.errors import HostError


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    group.command("list")(list_events)
    group.command()(verify)
    app.add_typer(
        group, name="audit", help="Read or verify the audit chain.", rich_help_panel=GOVERN
    )


def list_events(
    item_id: Annotated[str | None, typer.Option("--id", help="A memory's or candidate's.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as memory or memory.edited.")] = None,
    actor: Annotated[str | None, typer.Option(help="The decider or the proposer.")] = None,
    namespace: NamespaceFilter = None,
    since: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List audit events, newest first."""
    from memsteward_syncd.store import audit

    chosen = audit.Filter(action, actor, namespace, item_id, moment(since) if since else None)
    with open_host() as host:
        events = audit.find(host.store, chosen)
    rows = (
        (
            event["seq"],
            local_time(event["at"]),
            event["action"],
            event["actor"],
            event["proposer"] or event["detail"].get("agent"),
            event["memory_id"] or event["candidate_id"] or event["namespace"],
        )
        for event in events
    )
    headers = ("seq", "at", "action", "by", "agent", "id")
    emit(events, as_json, lambda: table(headers, rows, "No events match."))


def verify(as_json: JsonFlag = False) -> None:
    """Check that no event was edited, removed or cut off. Exits with 1 if one was."""
    from memsteward_syncd.sync.anchoring import check_chain

    with open_host() as host:
        check = check_chain(host.store, host.hub)
    if check.fault:
        raise HostError(check.fault)
    anchor = (
        f"not compared with the hub. {check.hub_error}" if check.hub_error else "as in the hub."
    )
    emit(
        {"valid": True, **vars(check)},
        as_json,
        f"The chain of {check.events} events is whole, {anchor}",
    )
