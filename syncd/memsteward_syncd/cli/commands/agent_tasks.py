"""An agent's commands for the task ledger."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward_syncd.cli.agent_session import (
    KeyOption,
    NamespaceOption,
    NextOption,
    SensitivityOption,
    TimeOption,
    agent_command,
)
from memsteward_syncd.cli.output import AGENT, table

if TYPE_CHECKING:
    from memsteward import Client
    from memsteward.models import ClosedTask, Task, TaskEvent, TaskWithHistory

PAGE = 100

TaskId = Annotated[str, typer.Argument(metavar="ID", help="A task's id.")]
Revision = Annotated[int, typer.Option(help="The task's revision as you last saw it.")]
Evidence = Annotated[list[str] | None, typer.Option(help="A commit or link. May be repeated.")]
Note = Annotated[str | None, typer.Option(help="For the task's history.")]


def register(app: typer.Typer) -> None:
    task = typer.Typer(help="Create, claim, update and close tasks.", no_args_is_help=True)
    task.command("list")(agent_command(list_tasks, _every_task))
    task.command()(agent_command(show, "task_read"))
    for command in (create, claim, release):
        task.command()(agent_command(command, f"task_{command.__name__}"))
    for change in (update, close):
        task.command()(agent_command(change, partial(_change, f"task_{change.__name__}")))
    app.add_typer(task, name="task", rich_help_panel=AGENT)


def create(
    task: "Task",
    goal: str,
    next_actions: NextOption = None,
    due_at: TimeOption = None,
    claim: Annotated[bool, typer.Option("--claim", help="Take it at once.")] = False,
    namespace: NamespaceOption = None,
    sensitivity: SensitivityOption = None,
    expires_at: TimeOption = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Add a task."""
    return _describe(task)


def list_tasks(
    tasks: list["Task"],
    namespace: NamespaceOption = None,
    status: Annotated[
        str | None, typer.Option(help="open, in_progress, blocked, done or cancelled.")
    ] = None,
    mine: Annotated[bool, typer.Option("--mine", help="Only those you have claimed.")] = False,
) -> None:
    """List the tasks that are not closed, the soonest due first."""
    headers = ("id", "revision", "status", "claimed by", "due", "goal")
    rows = [
        (t.id, t.revision, t.status, t.claimed_by, t.due_at and f"{t.due_at:%F}", t.goal)
        for t in tasks
    ]
    table(headers, rows, "No tasks.")


def show(
    task: "TaskWithHistory",
    id: TaskId,
) -> str:
    """Show a task with its history."""
    return "\n".join([_describe(task), "History:", *map(_describe_event, task.history)])


def claim(
    task: "Task",
    id: TaskId,
) -> str:
    """Take a task. Fails if another agent holds it."""
    return _describe(task)


def release(
    task: "Task",
    id: TaskId,
) -> str:
    """Give up a claim, or free a task that you created."""
    return _describe(task)


def update(
    task: "Task",
    id: TaskId,
    revision: Revision,
    goal: str | None = None,
    status: Annotated[str | None, typer.Option(help="open, in_progress or blocked.")] = None,
    blockers: Annotated[
        list[str] | None, typer.Option("--blocker", help="May be repeated.")
    ] = None,
    next_actions: NextOption = None,
    evidence: Evidence = None,
    due_at: TimeOption = None,
    expires_at: TimeOption = None,
    note: Note = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Record progress. A list replaces the old one, and `""` empties it."""
    return _describe(task)


def close(
    task: "ClosedTask",
    id: TaskId,
    revision: Revision,
    status: Annotated[str | None, typer.Option(help="done (default) or cancelled.")] = None,
    note: Note = None,
    evidence: Evidence = None,
    lessons: Annotated[
        list[str] | None, typer.Option("--lesson", help="Proposed as a memory. May be repeated.")
    ] = None,
    idempotency_key: KeyOption = None,
) -> str:
    """Finish or cancel a task, and propose what it taught."""
    proposed = [f"Lesson proposed: receipt {receipt.id}" for receipt in task.lessons]
    return "\n".join([_describe(task), *proposed])


def _every_task(client: "Client", **filters: Any) -> list["Task"]:
    tasks = page = client.task_list(**filters, max_results=PAGE)
    while len(page) == PAGE:
        page = client.task_list(**filters, max_results=PAGE, after=page[-1].id)
        tasks = [*tasks, *page]
    return tasks


def _change(method: str, client: "Client", **given: Any) -> Any:
    return getattr(client, method)(**{name: [] if it == [""] else it for name, it in given.items()})


def _describe(task: "Task") -> str:
    state = [f"revision {task.revision}", task.status]
    if task.claimed_by:
        state.append(f"claimed by {task.claimed_by}")
    if task.due_at:
        state.append(f"due {task.due_at:%F %R %Z}")
    lines = [f"Task {task.id} (unreviewed): {', '.join(state)}", f"Goal: {task.goal}"]
    lists = {"Blocker": task.blockers, "Next": task.next_actions, "Evidence": task.evidence}
    lines += [f"{label}: {item}" for label, items in lists.items() for item in items]
    lines += [f"Withheld from others. {found.gate}: {found.message}" for found in task.findings]
    return "\n".join(lines)


def _describe_event(event: "TaskEvent") -> str:
    line = f"  {event.revision}. {event.at:%F %R %Z} {event.action} by {event.agent}"
    if event.screening != "passed":
        line += f" [{event.screening}]"
    return f"{line}: {event.changes['note']}" if "note" in event.changes else line
