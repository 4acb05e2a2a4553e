"""An agent's commands for starting and ending a run."""

from typing import TYPE_CHECKING, Annotated

import typer

from memsteward_syncd.cli.agent_session import (
    BudgetOption,
    KeyOption,
    NamespaceOption,
    NextOption,
    SensitivityOption,
    TimeOption,
    agent_command,
)
from memsteward_syncd.cli.output import AGENT

if TYPE_CHECKING:
    from memsteward.models import Briefing, Handoff

WorkingOn = Annotated[
    str, typer.Argument(help="The goal and how far you got, or `-` to read standard input.")
]
Repeated = Annotated[list[str] | None, typer.Option(help="May be repeated.")]


def register(app: typer.Typer) -> None:
    for command in (wake, handoff, checkpoint):
        app.command(rich_help_panel=AGENT)(agent_command(command))


def wake(
    briefing: "Briefing",
    budget: BudgetOption = None,
    namespace: NamespaceOption = None,
    since: TimeOption = None,
) -> str:
    """Print what a new run needs: the last handoff, open tasks, rules and what changed."""
    return briefing.text


def handoff(
    saved: "Handoff",
    working_on: WorkingOn,
    blocked: Repeated = None,
    decisions: Annotated[
        list[str] | None, typer.Option("--decision", help="May be repeated.")
    ] = None,
    next_steps: NextOption = None,
    to_agent: Annotated[
        str | None, typer.Option("--to", metavar="AGENT", help="Its only other reader.")
    ] = None,
    namespace: NamespaceOption = None,
    sensitivity: SensitivityOption = None,
    expires_at: TimeOption = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Say where this run stopped, so that the next one starts there."""
    return _describe(saved)


def checkpoint(
    saved: "Handoff",
    working_on: WorkingOn,
    notes: Annotated[str | None, typer.Option(help="What you need in order to resume.")] = None,
    next_steps: NextOption = None,
    namespace: NamespaceOption = None,
    sensitivity: SensitivityOption = None,
    expires_at: TimeOption = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Save this agent's state in the middle of long work."""
    return _describe(saved)


def _describe(saved: "Handoff") -> str:
    text = f"Saved {saved.type} {saved.id} in {saved.namespace}, until {saved.expires_at:%F}."
    if saved.type == "handoff" and saved.screening == "waiting":
        text += f" {saved.to_agent or 'Other agents'} will see it once the host has screened it."
    return text
