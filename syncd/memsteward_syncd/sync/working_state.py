"""Mirrors handoffs and tasks from the hub, and sends back what the gates made of them.

An event stays unmirrored in the hub until the host sends it back, which it does only after its own
commit. Killed at any point, a step is simply repeated.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import uuid4

from memsteward_syncd.domain.proposal import SENSITIVITIES
from memsteward_syncd.governance import working_state
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.store import work
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.work import WorkEvent

# Calls a host function of the hub, adding the fence.
Call = Callable[[str, dict[str, Any]], Any]

PAGE = 50
_STAMP = "work_stamp"


def sync(steward: Steward, call: Call, hello: Mapping[str, Any]) -> int:
    """Returns how many events moved. With nothing to do it makes no call."""
    store, news = steward.store, hello["working_state"]
    if news["stamp"] != store.meta(_STAMP):
        work.owe_copies(store)
        news = _put(store, call, [], resend=True)
    moved = _pull(store, call, hello["now"]) if news["unmirrored"] else 0
    now = datetime.fromisoformat(hello["now"])
    if work.any_expired(store, now):
        work.delete_expired(store, now)
    working_state.follow_quarantines(store)
    moved += _push(steward, call)
    # Any push also makes the hub delete what has expired.
    if news["expired"] and not moved:
        _put(store, call, [])
    return moved


def _pull(store: Store, call: Call, before: str) -> int:
    pulled = 0
    while True:
        rows = call("claim_work", {"limit": PAGE, "before": before})
        if rows:
            with store.transaction():
                events = [working_state.admit(store, WorkEvent.model_validate(row)) for row in rows]
                for event in events:
                    work.delete_outdated(store, event)
            _put(store, call, events)
        pulled += len(rows)
        if len(rows) < PAGE:
            return pulled


def _push(steward: Steward, call: Call) -> int:
    """Whole items at a time, so that no agent meets half a task's history."""
    store, pushed = steward.store, 0
    # A hub that did not have an item gets it only if a memory that sensitive could go there.
    allowed = SENSITIVITIES[: SENSITIVITIES.index(steward.publishing().max_sensitivity) + 1]
    while events := work.owed(store, allowed, PAGE):
        _put(store, call, events)
        pushed += len(events)
    return pushed


def _put(store: Store, call: Call, events: Sequence[WorkEvent], resend: bool = False) -> Any:
    stamp = str(uuid4())
    rows = [event.as_json() for event in events]
    news = call("put_work", {"stamp": stamp, "events": rows, "resend": resend})
    with store.transaction():
        store.set_meta(_STAMP, stamp)
        for event in events:
            work.settle(store, event.id, event.verdict)
    return news
