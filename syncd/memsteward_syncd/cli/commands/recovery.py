"""Checking a host, and recovering one."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.operating import open_host
from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit, say
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError

if TYPE_CHECKING:
    from memsteward_syncd.operations.recovery.adoption import Adopted

YesFlag = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


def register(app: typer.Typer) -> None:
    for command in (doctor, backup, restore, take_over):
        app.command(rich_help_panel=OPERATE)(command)


def doctor(as_json: JsonFlag = False) -> None:
    """Check the home, the model, the hub's access rules and drift. Exits with 1 on a fault."""
    from memsteward_syncd.operations.recovery.doctor import examine

    with open_host() as host:
        checks = list(examine(host))
    failed = [check for check in checks if not check.ok]

    def render() -> None:
        for check in checks:
            say(f"{'ok' if check.ok else 'FAIL':<5}{check.name:<13}{check.detail}")
            if check.remedy:
                say(f"{'':<18}{check.remedy}")

    error = " ".join(f"{check.name}: {check.detail} {check.remedy}" for check in failed)
    emit(
        {"ok": not failed, "checks": checks} | ({"error": error} if failed else {}), as_json, render
    )
    raise typer.Exit(1 if failed else 0)


def backup(
    file: Annotated[
        Path | None, typer.Argument(help="Default: in the home's backups folder.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Back up the store, the policy and the settings. The daemon may keep running."""
    from memsteward_syncd.operations.recovery import backups

    with open_host() as host:
        path = backups.create(host.home, host.store, file)
    emit({"path": path.absolute(), "bytes": path.stat().st_size}, as_json, f"Wrote {path}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `memsteward backup` wrote.")],
    rewind: Annotated[
        bool, typer.Option("--rewind", help="Also roll memories back to their state in the backup.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", help="Only verify the backup.")] = False,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Replace the store with a verified backup, then catch up with the hub."""
    from memsteward_syncd.operations.recovery import backups, restoring

    home = Home.locate()
    if not file.is_file():
        raise HostError(f"{file} is not a file. To restore a memory, use `memsteward reinstate`.")
    if check:
        with backups.unpacked(home, file):
            return emit({"valid": True}, as_json, f"{file} is whole.")
    if home.store.exists():
        _ask(f"Replace the store in {home.root}?", yes, as_json)
    done = restoring.restore(home, file, rewind=rewind)
    kept = f" The store that it replaced is kept as {done.previous}." if done.previous else ""
    lines = [f"Restored {file}.{kept}", _describe(done.adopted)]
    if done.not_rewound:
        lines.append(f"Restricted or quarantined, and not rewound: {_some(done.not_rewound)}")
    lines += [f"Warning: {warning}" for warning in done.warnings]
    result = {name: it for name, it in vars(done).items() if name != "adopted"}
    return emit(result | vars(done.adopted), as_json, "\n".join(lines))


def take_over(yes: YesFlag = False, as_json: JsonFlag = False) -> None:
    """Become the hub's one host: shut out any other, and catch up with what the hub holds."""
    from memsteward_syncd.operations import syncing
    from memsteward_syncd.operations.recovery import takeover

    _ask("Shut out the hub's present host?", yes, as_json)
    with open_host(create=True) as host:
        adopted = takeover.take_over(host)
        syncing.sync(host)
    emit(adopted, as_json, f"This is now the hub's host.\n{_describe(adopted)}")


def _ask(question: str, yes: bool, as_json: bool) -> None:
    """Only a person is asked: neither command loses anything, so scripts need no --yes."""
    if sys.stdin.isatty() and not (yes or as_json):
        typer.confirm(question, abort=True)


def _describe(adopted: "Adopted") -> str:
    counted = {
        "Memories that had changed since": adopted.memories,
        "Withdrawn since": adopted.withdrawn,
        "Forgotten since": adopted.forgotten,
    }
    listed = {
        "With a body to check, as the hub had none": adopted.summary_only,
        "Archived or kept on the lost host, and not recovered": adopted.unrecovered,
        "Changed on both sides, and left in the safer state": adopted.disputed,
        "Waiting candidates whose text is lost": adopted.lost_candidates,
    }
    lines = [f"{label}: {len(ids)}" for label, ids in counted.items() if ids]
    lines += [f"{label}: {_some(ids)}" for label, ids in listed.items() if ids]
    return "\n".join(lines) or "No memory had changed since."


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - 5} more, which --json lists" if len(ids) > 5 else ""
    return ", ".join(ids[:5]) + more
