"""The mirror of the hub's handoffs, checkpoints and tasks."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from memsteward.models import Screening, Sensitivity, TaskStatus
from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Record, Time
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.query import query

Fields = dict[str, str | list[str]]


class WorkEvent(Record):
    """One write to an item, with the item's state after it."""

    id: str
    item_id: str
    type: Literal["handoff", "checkpoint", "task"]
    namespace: str
    author: str
    to_agent: str | None
    sensitivity: Sensitivity
    created_at: Time
    revision: int
    action: str
    agent: str
    at: Time
    status: TaskStatus | None
    claimed_by: str | None
    due_at: Time | None
    expires_at: Time
    # The text that it set; None for a claim or another write without any.
    fields: Fields | None
    screening: Screening
    # Rises with each change of `screening`, so that the newer of two copies is known.
    verdict: int
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        shown = [{"gate": finding.gate, "message": finding.message} for finding in self.findings]
        return self.model_dump(mode="json") | {"findings": shown}


@query
def get(store: Store, id: str) -> WorkEvent | None: ...
@query
def of(store: Store, id: str) -> list[WorkEvent]: ...
@query
def ids_starting(store: Store, prefix: str) -> list[str]: ...
@query
def texts(
    store: Store, screening: Screening | None, namespace: str | None = None
) -> list[WorkEvent]: ...
@query
def count_held(store: Store) -> int: ...
@query
def delete_diverged(store: Store, event: WorkEvent) -> None: ...
@query
def delete_outdated(store: Store, event: WorkEvent) -> None: ...
@query
def owe_copies(store: Store) -> None: ...
@query
def owed(store: Store, sensitivities: Sequence[Sensitivity], limit: int) -> list[WorkEvent]: ...
@query
def settle(store: Store, id: str, verdict: int) -> None: ...
@query
def any_expired(store: Store, now: datetime) -> bool: ...
@query
def delete_expired(store: Store, now: datetime) -> None: ...
@query
def passed_in_quarantine(store: Store) -> list[WorkEvent]: ...
@query
def held_for_a_restored_agent(store: Store) -> list[WorkEvent]: ...
@query
def _save(store: Store, **columns: Any) -> None: ...


def save(store: Store, event: WorkEvent) -> None:
    """Also marks the event as owed to the hub."""
    _save(store, **event.as_json())
