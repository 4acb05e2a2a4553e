"""The RPCs for handoffs, checkpoints and the task ledger, none of which is reviewed."""

from typing import Annotated, Literal, TypeAlias

from memsteward import models
from memsteward._rpcs.arguments import (
    Budget,
    Id,
    Key,
    Level,
    Moment,
    Namespace,
    Subject,
    Texts,
    about,
)
from memsteward._rpcs.declaration import rpc
from memsteward.models import TaskStatus

WorkingOn: TypeAlias = Annotated[str, about("The goal, and how far you got.")]
Expiry: TypeAlias = Annotated[Moment | None, about("When to drop it; within a year.")]
TaskId: TypeAlias = Annotated[Id, about("A task's id.")]
Revision: TypeAlias = Annotated[int, about("The task's revision as you last saw it.")]
Evidence: TypeAlias = Annotated[Texts | None, about("Commits, links, test results.")]
Note: TypeAlias = Annotated[str | None, about("For the task's history.")]


@rpc(models.Briefing)
def wake(
    *,
    budget: Budget = None,
    namespace: Namespace = None,
    since: Annotated[Moment | None, about("Report changes since then, not the last wake.")] = None,
    idempotency_key: Key = None,
    subject: Subject = None,
) -> None:
    """Call first in every run: the last handoff, your open tasks, standing rules, what changed."""


@rpc(models.Handoff)
def handoff(
    working_on: WorkingOn,
    *,
    blocked: Texts | None = None,
    decisions: Texts | None = None,
    next_steps: Texts | None = None,
    to_agent: Annotated[str | None, about("Only this agent and you will see it.")] = None,
    namespace: Namespace = None,
    sensitivity: Level = None,
    expires_at: Expiry = None,
    idempotency_key: Key = None,
) -> None:
    """Call before you stop, so that the next run starts where you did. Propose lasting facts."""


@rpc(models.Handoff)
def checkpoint(
    working_on: WorkingOn,
    *,
    notes: Annotated[str | None, about("What you would need in order to resume.")] = None,
    next_steps: Texts | None = None,
    namespace: Namespace = None,
    sensitivity: Level = None,
    expires_at: Expiry = None,
    idempotency_key: Key = None,
) -> None:
    """Save your state in the middle of long work. Only you see it, at your next wake."""


@rpc(models.Task)
def task_create(
    goal: Annotated[str, about("What must be true when it is done.")],
    *,
    next_actions: Texts | None = None,
    due_at: Moment | None = None,
    claim: Annotated[bool | None, about("Take it yourself at once.")] = None,
    namespace: Namespace = None,
    sensitivity: Level = None,
    expires_at: Expiry = None,
    idempotency_key: Key = None,
) -> None:
    """Record work that outlasts this run or that another agent may take."""


@rpc(list[models.Task], idempotent=True)
def task_list(
    *,
    namespace: Namespace = None,
    status: Annotated[TaskStatus | None, about("Default: all that are not closed.")] = None,
    mine: Annotated[bool | None, about("Only those that you have claimed.")] = None,
    max_results: Annotated[int | None, about("Default 50, at most 100.")] = None,
    after: Annotated[Id | None, about("The last task of the previous page.")] = None,
) -> None:
    """List the project's tasks, the soonest due first."""


@rpc(models.TaskWithHistory, idempotent=True)
def task_read(id: TaskId) -> None:
    """Read a task with its history and current revision."""


@rpc(models.Task, idempotent=True)
def task_claim(id: TaskId) -> None:
    """Take a task before you work on it. Fails if another agent holds it."""


@rpc(models.Task)
def task_release(id: TaskId, *, idempotency_key: Key = None) -> None:
    """Give up your claim on a task, or free a task that you created, so another may take it."""


@rpc(models.Task)
def task_update(
    id: TaskId,
    revision: Revision,
    *,
    goal: str | None = None,
    status: Literal["open", "in_progress", "blocked"] | None = None,
    blockers: Texts | None = None,
    next_actions: Texts | None = None,
    evidence: Evidence = None,
    due_at: Moment | None = None,
    expires_at: Expiry = None,
    note: Note = None,
    idempotency_key: Key = None,
) -> None:
    """Record progress on a task. A list replaces the old one. Fails if `revision` is stale."""


@rpc(models.ClosedTask)
def task_close(
    id: TaskId,
    revision: Revision,
    *,
    status: Annotated[Literal["done", "cancelled"] | None, about("Default: done.")] = None,
    note: Note = None,
    evidence: Evidence = None,
    lessons: Annotated[Texts | None, about("Each is proposed as a memory.")] = None,
    idempotency_key: Key = None,
) -> None:
    """Finish or cancel a task, and propose what it taught."""
