"""`integrate`, the `hook` that it installs, and `openapi` for hosted platforms."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memsteward_syncd.cli.output import ACCESS, AGENT, JsonFlag, emit, note, say, table

if TYPE_CHECKING:
    from memsteward_syncd.integrations.project import Outcome, Status

ClientName = Literal["claude-code", "codex", "cursor"]
Credentials = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Use the agent in this credentials file; create none."),
]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=ACCESS)(integrate)
    app.command(rich_help_panel=ACCESS)(openapi)
    app.command(rich_help_panel=AGENT)(hook)


def integrate(
    client: ClientName,
    project: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="The project's folder.")
    ] = Path(),
    namespace: Annotated[
        str | None, typer.Option(metavar="T/P", help="Default: `local/` and the repository's name.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="The new agent's name.")] = None,
    profile: Annotated[
        Literal["core", "read-only", "tasks"] | None, typer.Option(help="Tools; default `core`.")
    ] = None,
    hooks: Annotated[bool | None, typer.Option(help="Briefing and recall; default on.")] = None,
    capture: Annotated[
        bool | None, typer.Option(help="Propose what this project's conversations settle.")
    ] = None,
    credentials: Credentials = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Check each part.")] = False,
    repair: Annotated[
        bool, typer.Option("--repair", help="Rewrite changed parts; renew a lost or revoked token.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Restore the files and revoke the agent.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Connect Claude Code, Codex or Cursor in a project: agent, MCP server, hooks, instructions."""
    from memsteward_syncd.home import Home
    from memsteward_syncd.home.errors import UsageError
    from memsteward_syncd.integrations.project import Choices, Integration

    if status + repair + remove > 1:
        raise UsageError("Give only one of --status, --repair and --remove.")
    choices = Choices(agent, namespace, profile, hooks, credentials, capture)
    integration = Integration(Home.locate(), client, project.resolve(), choices)
    if status:
        found = integration.status()
        emit(found, as_json, lambda: _show_status(found))
        return
    if remove:
        outcome = integration.disconnect(dry_run=dry_run)
    else:
        outcome = integration.connect(repair=repair, dry_run=dry_run)
    emit(outcome, as_json, lambda: show_outcome(outcome))


def hook(
    moment: Literal["start", "prompt", "compact", "stop"],
    client: Annotated[ClientName, typer.Option(help="Whose hook format to speak.")],
    credentials: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Act as the agent in this file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """What a client's hooks run: `start` briefs, `prompt` recalls, the others save a checkpoint."""
    from memsteward_syncd.cli.agent_session import agent_client
    from memsteward_syncd.integrations.session_hooks import run_hook

    print(json.dumps(run_hook(moment, client, lambda: agent_client(credentials))))


def openapi(
    url: Annotated[
        str | None, typer.Option(help="The gateway's or the Supabase project's public URL.")
    ] = None,
    platform: Annotated[
        Literal["gpt", "coze"] | None, typer.Option(help="Fit it to this platform's importer.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="The anon key, which a platform's document must carry.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the OpenAPI document of the agent RPCs, for GPT actions, Coze and other platforms."""
    from memsteward_syncd.gateway.openapi import document, for_platform
    from memsteward_syncd.home.errors import UsageError

    if platform and url and key:
        print(json.dumps(for_platform(platform, url, key), indent=2))
    elif platform or key:
        raise UsageError("--platform needs --url and --key, and --key needs --platform.")
    else:
        print(json.dumps(document(url), indent=2))


def show_outcome(outcome: "Outcome") -> None:
    if not outcome.changed:
        say(f"Nothing to change for {outcome.client} in {outcome.project}.")
    if outcome.agent_action:
        say(f"{outcome.agent_action:<7} agent {outcome.agent} in {outcome.namespace}")
    for change in outcome.changes:
        say(f"{change.action:<7} {outcome.project / change.file}")
        if outcome.dry_run:
            say(change.diff)
    if outcome.changed and outcome.dry_run:
        say("This was a dry run; nothing was changed.")
    for line in outcome.notes:
        note(line)


def _show_status(status: "Status") -> None:
    who = f" as {status.agent} in {status.namespace}" if status.agent else ""
    verdict = f"is connected{who}" if status.connected else "is not connected, or only in part"
    say(f"In {status.project}, {status.client} {verdict}.")
    table(("part", "state", "file"), ((c.part, c.state, c.file) for c in status.checks), "")
    if status.agent and not status.connected:
        note(f"`memsteward integrate {status.client} --repair` puts it right.")
    for line in status.notes:
        note(line)
