"""Running the host: up, down, status and the demo."""

import os
from typing import Annotated

import typer

from memsteward_syncd.cli.operating import local_time, open_host, own_command
from memsteward_syncd.cli.output import RUN, JsonFlag, emit, note, say
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError

_WELCOME = """
Memsteward is up. Ctrl-C stops it.

  Gateway   {url}
  Anon key  {anon_key}
  Console   {console_url}

In another terminal, try:

  {command} propose "Deploys are frozen on Fridays." --source docs/runbook.md
  {command} search "can I deploy on a Friday?"
  {command} import NOTES_FOLDER --namespace local/default --approve
  {command} agent add my-agent --namespace acme/web
"""


def register(app: typer.Typer) -> None:
    for command in (up, down, status, demo):
        app.command(rich_help_panel=RUN)(command)


def up(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8787.")] = None,
    host: Annotated[
        str | None, typer.Option(help="The gateway's address. Default: loopback.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the hub, the daemon, the gateway and the console, until stopped."""
    from memsteward_syncd.cli.signals import until_stopped
    from memsteward_syncd.home import presence

    home = Home.locate().create()
    # Claimed before the slow imports, so that `status` already says "starting" during them.
    with until_stopped() as wait, presence.claim(home, os.getpid()):
        from memsteward_syncd.daemon.logs import start_logging
        from memsteward_syncd.daemon.runner import serve
        from memsteward_syncd.home.local import GatewaySettings

        given = {"port": port, "host": host}
        address = GatewaySettings.load(home).model_copy(
            update={name: value for name, value in given.items() if value is not None}
        )
        start_logging()
        with serve(home, address, note) as here:
            if here.console_url and os.environ.get("MEMSTEWARD_HIDE_LINK"):
                link = None if as_json else "(`memsteward status` gives the link)"
                here = here.model_copy(update={"console_url": link})
            emit(here, as_json, _WELCOME.format(**here.model_dump(), command=own_command()))
            wait()
            note("Stopping ...")


def down(as_json: JsonFlag = False) -> None:
    """Stop this home's daemon and its embedded hub, which other commands leave running."""
    import psutil

    from memsteward_syncd.home import presence
    from memsteward_syncd.hub.embedded import EmbeddedHub

    home = Home.locate()
    if daemon := presence.find(home):
        psutil.Process(daemon.pid).terminate()
        if not presence.wait_until_gone(home, seconds=60):
            raise HostError(f"The daemon (process {daemon.pid}) did not stop within a minute.")
    EmbeddedHub(home).stop()
    emit({"stopped": True}, as_json, "Stopped.")


def status(as_json: JsonFlag = False) -> None:
    """Show whether work is flowing, and how agents connect."""
    from memsteward_syncd.operations.status import status as read_status

    with open_host() as host:
        now = read_status(host)

    def render() -> None:
        say("Healthy" if now.healthy else "Not healthy")
        for problem in now.problems:
            say(f"  ! {problem}")
        rows = {
            "Daemon": now.daemon,
            "Hub": now.hub,
            "Gateway": now.url or "(run `memsteward up`)",
            "Anon key": now.anon_key,
            "Console": now.console_url or "(run `memsteward up`)",
            "Metrics": now.metrics_url or "(run `memsteward up`)",
            "Memories": now.memories,
            "To review": now.pending,
            "Held work": now.held_work,
            "Inbox": "unknown" if now.inbox is None else now.inbox,
            "Outbox": now.outbox,
            "Last sync": local_time(now.last_sync),
        } | ({"Warming": ", ".join(now.warming)} if now.warming else {})
        for label, value in rows.items():
            say(f"  {label:<10} {value}")

    emit(vars(now), as_json, render)


def demo(as_json: JsonFlag = False) -> None:
    """Take three agents through the whole loop, on the real stack in a throwaway home."""
    from memsteward_syncd.cli.demo import run_demo

    steps = run_demo(tell=note if as_json else say, progress=note)
    emit(
        {"passed": True, "steps": steps}, as_json, f"\nAll {len(steps)} steps went as they should."
    )
