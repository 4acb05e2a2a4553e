"""The mirror of the hub's handoffs, checkpoints and tasks."""

import json
import sqlite3
from typing import Any, Literal

from memsteward.models import Screening, Sensitivity, TaskStatus
from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Record, Time
from memsteward_syncd.store.database import Store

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


def select(store: Store, query: str, **parameters: Any) -> list[WorkEvent]:
    return [_event(row) for row in store.all(f"work.{query}", **parameters)]


def get(store: Store, event_id: str) -> WorkEvent | None:
    return next(iter(select(store, "get", id=event_id)), None)


def save(store: Store, event: WorkEvent) -> None:
    """Also marks the event as owed to the hub."""
    row = event.as_json()
    row["findings"] = json.dumps(row["findings"])
    row["fields"] = None if event.fields is None else json.dumps(event.fields, ensure_ascii=False)
    store.run("work.save", **row)


def _event(row: sqlite3.Row) -> WorkEvent:
    decoded = {name: json.loads(row[name] or "null") for name in ("fields", "findings")}
    return WorkEvent.model_validate(dict(row) | decoded)
