"""Assembles the commands, and turns every expected failure into one line and an exit code."""

import io
import json
import os
import pkgutil
import re
import sqlite3
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from memsteward_syncd.cli import commands
from memsteward_syncd.cli.help import RootCommand
from memsteward_syncd.cli.output import note
from memsteward_syncd.home.errors import HostError, UsageError

_FIRST_IN_HELP = ("run", "sync", "agent_memory", "review", "memories", "lifecycle")


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="memsteward",
        cls=RootCommand,
        help="Governed memory for AI agents. Start with `memsteward up` or `memsteward demo`.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    app.callback()(_options)
    topics = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for topic in dict.fromkeys([*_FIRST_IN_HELP, *topics]):
        import_module(f"{commands.__name__}.{topic}").register(app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a character still gets the rest.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _check_encoding(sys.argv[1:])
        sys.exit(build_app()(standalone_mode=False, prog_name="memsteward"))
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except UsageError as error:
        _fail(str(error), 2)
    except HostError as error:
        _fail(str(error), 1)
    except sqlite3.DatabaseError as error:
        _fail(f"The store could not be used: {error}", 1)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Keep the interpreter's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except typer.Abort:
        _fail("Stopped; nothing more was changed.", 1)


def _check_encoding(arguments: list[str]) -> None:
    for place, argument in enumerate(arguments, 1):
        # A file's name need not be UTF-8; anything else would end up in the store or the hub.
        if re.search("[\ud800-\udfff]", argument) and not Path(argument).exists():
            raise UsageError(f"Argument {place} is not UTF-8 text.")


def _fail(message: str, exit_code: int) -> NoReturn:
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    elif message:
        note(f"Error: {message}")
    sys.exit(exit_code)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("memsteward"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
