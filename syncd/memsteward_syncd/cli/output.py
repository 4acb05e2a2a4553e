"""What commands print: JSON alone under `--json`, else text that cannot steer the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass
from datetime import date
from pathlib import PurePath
from typing import Annotated, Any
from uuid import UUID

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON.")]

# Help panels.
RUN = "Run"
AGENT = "Act as an agent"
GOVERN = "Govern"
ACCESS = "Agents and access"
EXCHANGE = "Bring in and take out"
OPERATE = "Operate"

_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def emit(result: Any, as_json: bool, render: str | Callable[[], None]) -> None:
    """Print a command's result: as JSON, or as the given text or rendering."""
    if as_json:
        print(json.dumps(result, default=_jsonable), flush=True)
    elif isinstance(render, str):
        say(render)
    else:
        render()


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Progress and hints go to stderr, so that stdout stays the result."""
    print(printable(text), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Spell out control characters, which would otherwise rewrite the operator's screen."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        grid.add_column(header, overflow="fold", no_wrap=header == "id")
    for row in rows:
        grid.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    if grid.row_count:
        Console(width=None if sys.stdout.isatty() else 200).print(grid)
    else:
        say(empty)


def _jsonable(value: object) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | PurePath):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def preview(text: str, limit: int) -> str:
    """The text on one line, with a mark if it was cut."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]}…"
