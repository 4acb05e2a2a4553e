"""One sync, for cron or by hand."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import open_host
from memsteward_syncd.cli.output import RUN, JsonFlag, emit, note
from memsteward_syncd.home.errors import HostError

if TYPE_CHECKING:
    from memsteward_syncd.host import Host


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=RUN)(sync)


def sync(
    repair: Annotated[
        bool, typer.Option("--repair", help="Also compare every row, and heal what differs.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would move.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Pull, govern and push all that waits, and run the jobs that are due.

    Exits with 1 if a row is stuck.
    """
    from memsteward_syncd.operations import syncing
    from memsteward_syncd.operations.recovery import restoring, rights
    from memsteward_syncd.sync.health import describe

    with open_host(create=not dry_run) as host:
        if dry_run:
            return _preview(host, repair, as_json)
        try:
            rights.mend(host.hub)
            restoring.finish_interrupted(host)
            healed, told = _repair(host) if repair else ({}, "")
            moved = syncing.sync(host)
        finally:
            # A backup and an alert matter most while the hub is away.
            failed = _run_jobs(host)
    summary = f"{told}Pulled {moved.pulled}, pushed {moved.pushed}."
    if moved.stuck:
        raise HostError(" ".join([summary, *describe(moved.stuck)]))
    result = vars(moved) | {"failed_jobs": failed} | ({"repaired": healed} if repair else {})
    return emit(result, as_json, summary)


def _run_jobs(host: "Host") -> dict[str, str]:
    from memsteward_syncd.operations import jobs
    from memsteward_syncd.operations.alerts.notifier import Notifier

    failed = jobs.run_all(host)
    # What the jobs proposed. A failure stays queued, and health shows it.
    with suppress(HostError):
        host.flush()
    try:
        Notifier(host).notify()
    except HostError as error:
        failed["webhook"] = str(error)
    for name, cause in failed.items():
        note(f"Warning: the {name} job failed: {cause}")
    return failed


def _repair(host: "Host") -> tuple[dict[str, int], str]:
    from memsteward_syncd.operations.recovery import drift

    found = drift.repair(host)
    return found.counts(), f"Repaired the hub ({found.describe()}). " if found.counts() else ""


def _preview(host: "Host", repair: bool, as_json: bool) -> None:
    from memsteward_syncd.operations.recovery import drift
    from memsteward_syncd.store import outbox
    from memsteward_syncd.sync.link import greet

    hello = greet(host.store, host.hub)
    queued = outbox.sizes(host.store)
    # A sync would refill a new hub, and follow a changed setting, without being asked to repair.
    unasked = hello["hub_id"] != host.store.meta("hub_id") or (
        host.publishing().model_dump_json() != host.store.meta("publishing")
    )
    found = drift.find(host) if repair or unasked else drift.Drift()
    rows = ", ".join(f"{total} {kind}" for kind, total in queued.items()) or "nothing"
    text = f"Would pull {hello['inbox']} and push {rows}."
    if found.counts():
        text += f" Would bring the hub in line ({found.describe()})."
    emit({"pull": hello["inbox"], "push": queued, "repair": found.counts()}, as_json, text)
