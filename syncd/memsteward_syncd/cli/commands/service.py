"""`memsteward service install`."""

from pathlib import Path
from typing import Annotated

import typer

from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit, note


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Keep the daemon running under systemd.", no_args_is_help=True)
    group.command()(install)
    app.add_typer(group, name="service", rich_help_panel=OPERATE)


def install(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Passed to `up`.")] = None,
    host: Annotated[str | None, typer.Option(help="Passed to `up`.")] = None,
    name: Annotated[str, typer.Option(help="The unit's name; one for each home.")] = "memsteward",
    folder: Annotated[Path | None, typer.Option(help="Write the unit here instead.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the unit.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a systemd unit for this home, and print the commands that start it."""
    import os

    from memsteward_syncd.daemon.service import Service
    from memsteward_syncd.home import Home

    service = Service.named(name, folder)
    options = [f"--{flag}={value}" for flag, value in (("host", host), ("port", port)) if value]
    unit = service.unit(Home.locate(), options)
    if os.environ.get("MEMSTEWARD_DATABASE_URL"):
        note(
            "A unit is readable by everyone, so MEMSTEWARD_DATABASE_URL is not copied into it. "
            "Store it with `memsteward connect`."
        )
    steps = [] if dry_run else service.install(unit)
    text = "\n  ".join([f"Wrote {service.path}. Start it with:", *steps])
    result = {"path": service.path, "unit": unit, "written": not dry_run, "next": steps}
    emit(result, as_json, unit.rstrip() if dry_run else text)
