"""A report's data, the same in every language. It is also the format of the stored reports."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memsteward_syncd.governance.relaxing import Relaxation


class Counts(BaseModel):
    remembered: int
    automatic: int
    rejected: int
    secrets: int
    folded: int
    withdrawn: int


class Command(BaseModel):
    action: str
    command: str


class Entry(BaseModel):
    id: str
    namespace: str
    title: str
    proposer: str | None
    reason: str | None = None
    # The cited file of a stale memory.
    detail: str | None = None
    # The likeliest first.
    commands: list[Command] = []


class Decision(Entry):
    findings: list[str]
    related_id: str | None
    related_title: str | None


class Health(BaseModel):
    healthy: bool
    problems: list[str]
    last_sync: datetime | None
    inbox: int | None
    outbox: int


class Report(BaseModel):
    version: Literal[1] = 1
    since: datetime
    until: datetime
    counts: Counts
    remembered: list[Entry]
    waiting: int
    deferred: int
    # Handoffs and tasks that a gate holds.
    held_work: int = 0
    decisions: list[Decision]
    conflict_count: int
    conflicts: list[Decision]
    stale_count: int
    stale: list[Entry]
    health: Health
    relaxations: list[Relaxation] = []
