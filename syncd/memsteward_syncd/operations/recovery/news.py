"""Where a store's audit chain and a witness's part, and what each side did after that."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.operations.recovery.witnesses import Witness
from memsteward_syncd.store import audit
from memsteward_syncd.store.database import Store


@dataclass
class News:
    """The last word of a stretch of events on each thing."""

    revisions: dict[str, int] = field(default_factory=dict)
    candidates: dict[str, audit.Event] = field(default_factory=dict)
    agents: dict[str, dict[str, Any]] = field(default_factory=dict)
    # What was done to each agent, such as `revoked`, in order.
    steps: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    namespaces: dict[str, str] = field(default_factory=dict)
    # Whose users each namespace was last opened to; None for nobody's.
    issuers: dict[str, str | None] = field(default_factory=dict)
    # Events are pushed ahead of rows, so the hub may lack the tombstones of these.
    forgotten: list[str] = field(default_factory=list)
    # Each erasure of a subject: the subject's key, and when it was first recorded.
    subjects: set[tuple[str, datetime]] = field(default_factory=set)
    # For each successor, the memory that it replaced.
    replaced: dict[str, str] = field(default_factory=dict)
    # For each memory that a quarantine withdrew, the revision that did.
    quarantined: dict[str, int] = field(default_factory=dict)
    dropped_work: list[str] = field(default_factory=list)

    def hear(self, event: audit.Event) -> None:
        action, detail, memory_id = event["action"], event["detail"], event["memory_id"]
        topic, _, step = action.partition(".")
        if memory_id and event["revision"]:
            self.revisions[memory_id] = max(event["revision"], self.revisions.get(memory_id, 0))
        if action == "memory.superseded":
            self.replaced[detail["superseded_by"]] = memory_id
        elif action == "memory.quarantined":
            self.quarantined[memory_id] = event["revision"]
        elif action == "memory.forgotten":
            self.forgotten.append(memory_id)
        elif action == "subject.forgotten":
            at = datetime.fromisoformat(detail.get("first_recorded_at", event["at"]))
            self.subjects.add((detail["subject_key"], at))
        elif action == "work.dropped":
            self.dropped_work.append(detail["event_id"])
        elif topic == "candidate":
            self.candidates[event["candidate_id"]] = event
        elif topic == "agent":
            self.agents.setdefault(detail["agent"], {}).update(detail)
            self.steps[detail["agent"]].append(step)
        elif action.startswith("namespace.users_"):
            self.issuers[event["namespace"]] = detail.get("issuer")
        elif topic == "namespace":
            self.namespaces[event["namespace"]] = step


def compare_chains(store: Store, witness: Witness, *, join: bool) -> tuple[News, News]:
    """What only the witness has, and what only the store has.

    With `join` the store takes over the witness's events, and appends its own after them.
    """
    theirs, own, own_events = News(), News(), None
    for event in _events(witness):
        if own_events is None:
            if audit.contains(store, audit.Head(event["seq"], event["hash"])):
                continue
            own_events = audit.after(store, event["seq"] - 1, -1)
            if join:
                audit.drop_after(store, event["seq"] - 1)
        if join:
            audit.append(store, event | {"detail": json.dumps(event["detail"], sort_keys=True)})
        theirs.hear(event)
    for event in own_events or ():
        own.hear(event)
        if join:
            detail = {"first_recorded_at": event["at"]} | event.pop("detail")
            audit.record(store, event.pop("action"), event.pop("actor"), **event | detail)
    if join and (fault := audit.first_fault(store)):
        raise HostError(f"The hub's audit chain cannot be joined to the store's. {fault}")
    return theirs, own


def _events(witness: Witness) -> Iterator[audit.Event]:
    after = 0
    while page := witness.events(after):
        yield from page
        after = page[-1]["seq"]
