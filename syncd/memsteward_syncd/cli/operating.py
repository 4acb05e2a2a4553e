"""What the operator's commands share."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.output import note
from memsteward_syncd.home import Home, clock
from memsteward_syncd.home.errors import HostError, UsageError

if TYPE_CHECKING:
    from memsteward_syncd.host import Host

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The id, or its first characters.")]
NamespaceFilter = Annotated[
    str | None, typer.Option("--namespace", metavar="T/P", help="Default: all namespaces.")
]


def _named(subject: str | None) -> str | None:
    if subject is not None and not subject.strip():
        raise typer.BadParameter("It must not be empty.")
    return subject


SubjectFilter = Annotated[
    str | None, typer.Option("--subject", callback=_named, help="Only this end user's.")
]

_NOT_A_CHANGE = ("vector", "inbox")
_SPAN = re.compile(r"(\d{1,6})([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


@contextmanager
def open_host(*, create: bool = False) -> Iterator["Host"]:
    """Only commands that bring something in may `create` a home: a mistyped one stays unmade."""
    from memsteward_syncd.home import scratch
    from memsteward_syncd.host import Host
    from memsteward_syncd.hub.connection import HubConnection

    home = Home.locate()
    if not create and not home.store.exists():
        raise HostError(f"Nothing is set up in {home.root}. Run `memsteward up` first.")
    scratch.clear(home)
    with Host(home, hub=HubConnection(home, progress=note)) as host:
        yield host


@contextmanager
def changing(*, create: bool = False) -> Iterator["Host"]:
    """A host whose changes are in the hub when the block ends."""
    with open_host(create=create) as host:
        yield host
        publish(host)


def publish(host: "Host") -> None:
    from memsteward_syncd.store import outbox
    from memsteward_syncd.sync import health

    earlier = set(outbox.stuck(host.store))
    try:
        stuck = host.flush().stuck
    except HostError as error:
        raise HostError(f"The change is saved, and stays queued for the hub. {error}") from None
    # A memory is served without its vector, and another's stuck row is not this command's fault.
    if refused := [row for row in stuck if row not in earlier and row.kind not in _NOT_A_CHANGE]:
        causes = " ".join(health.describe(refused))
        raise HostError(f"The change is saved, and stays queued for the hub. {causes}")
    for line in health.describe(stuck):
        note(f"Warning: {line}")


def moment(text: str, *, ahead: bool = False) -> datetime:
    """An ISO 8601 time, local unless it says otherwise, or a span such as `2h` back from now."""
    try:
        if span := _SPAN.fullmatch(text):
            length = timedelta(seconds=int(span[1]) * _SECONDS[span[2]])
            return clock.now() + (length if ahead else -length)
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time. Write it as 2026-03-01, 2026-03-01T09:30Z, 90m, 12h or 7d."
        ) from None


def local_time(at: datetime | str | None) -> str:
    if isinstance(at, str):
        at = datetime.fromisoformat(at)
    return f"{at.astimezone():%Y-%m-%d %H:%M}" if at else "never"


def confirm(question: str, *, yes: bool, as_json: bool) -> None:
    if yes:
        return
    if as_json or not sys.stdin.isatty():
        raise UsageError(f"{question} Add --yes to confirm.")
    typer.confirm(question, abort=True)


def own_command() -> str:
    """How the operator can call this program from another terminal."""
    program = Path(sys.argv[0]).absolute()
    on_path = shutil.which("memsteward")
    if program.name != "memsteward" or (on_path and program.samefile(on_path)):
        return "memsteward"
    inside = program.is_relative_to(Path.cwd())
    return shlex.quote(str(program.relative_to(Path.cwd()) if inside else program))
