"""Claims inbox rows and governs them. Their receipts, pushed later, are the acknowledgement."""

import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pydantic import ValidationError

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance import decisions, intake, suggestions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import clock
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.store import candidates, inbox, outbox, served
from memsteward_syncd.sync.link import Link

log = logging.getLogger(__name__)

_ROWS_PER_CLAIM = 100
# A larger row is claimed alone, so that no small one waits in its batch.
_BYTES_PER_CLAIM = 64_000
READS_PER_CLAIM = 500
_RETRY_AFTER = timedelta(minutes=5)

Row = dict[str, Any]


def claim(link: Link, *, lease: str, before: str | None) -> list[Row]:
    rows: list[Row] = link.call(
        "claim", lease=lease, before=before, limit=_ROWS_PER_CLAIM, bytes=_BYTES_PER_CLAIM
    )
    return rows


def govern(steward: Steward, claimed: Sequence[Row], *, retry: bool) -> int:
    """Returns how many rows were governed. `retry` includes those that were set aside."""
    # With a broken policy file, no row gets the blame.
    steward.policy()
    faults, now = inbox.faults(steward.store), clock.now()
    # A retry that lies further ahead was set before the clock went back.
    resting = {
        row_id
        for row_id, at in faults.items()
        if now < datetime.fromisoformat(at) <= now + _RETRY_AFTER
    }
    due = [row for row in claimed if retry or row["id"] not in resting]
    return _govern_apart(steward, due) if due else 0


def mirror_reads(link: Link) -> int:
    """Copy a batch of the hub's read log, for `impact` and for curation."""
    store = link.store
    reads = link.call("claim_reads", limit=READS_PER_CLAIM)
    with store.transaction():
        for read in reads:
            at = clock.stamp(datetime.fromisoformat(read["at"]))
            where = {"at": at, "read_id": read["id"], "agent": read["agent"], "rpc": read["rpc"]}
            if read["agent"] is None:
                # Anyone may read without a token, so those reads count once an hour.
                where |= {"at": f"{at[:13]}:00:00.000000+00:00", "read_id": ""}
            for memory in read["served"]:
                served.add(store, memory["id"], memory["revision"], **where)
        for agent, at in {read["agent"]: read["at"] for read in reads if read["agent"]}.items():
            store.set_meta(f"last_read:{agent}", clock.stamp(datetime.fromisoformat(at)))
    link.apply(mirrored_reads=[read["id"] for read in reads])
    return len(reads)


def _govern_apart(steward: Steward, rows: Sequence[Row]) -> int:
    """Halve a failing batch until the row at fault stands alone."""
    try:
        _govern(steward, rows)
    except (sqlite3.OperationalError, OSError):
        raise
    # Whatever one agent's text provokes in a gate, the other agents' rows must flow.
    except Exception as error:  # noqa: BLE001
        if len(rows) > 1:
            half = len(rows) // 2
            return _govern_apart(steward, rows[:half]) + _govern_apart(steward, rows[half:])
        # The type alone: a message may quote the text.
        cause = f"Governing it failed with {type(error).__name__}."
        inbox.set_aside(steward.store, rows[0]["id"], cause, clock.now() + _RETRY_AFTER)
        log.error("Set aside inbox row %s: %s", rows[0]["id"], cause)
        return 0
    return len(rows)


def _govern(steward: Steward, rows: Sequence[Row]) -> None:
    store = steward.store
    submissions = []
    for row in rows:
        facts: Row = {field: row[field] for field in ("id", "agent", "namespace")}
        facts["submitted_at"] = datetime.fromisoformat(row["submitted_at"])
        try:
            if candidates.get(store, row["id"]):
                # Decided before a crash, and not yet acknowledged.
                outbox.enqueue(store, "receipt", row["id"])
            elif row["type"] == "feedback":
                feedback = suggestions.Feedback.model_validate(row["payload"])
                suggestions.take_feedback(steward, feedback, **facts)
            else:
                proposal = Proposal.model_validate(row["payload"])
                submissions.append(Submission(proposal=proposal, via="hub", **facts))
        except ValidationError as error:
            _reject_invalid(steward, facts, error)
    intake.submit(steward, submissions)
    if inbox.faults(store):
        for row in rows:
            inbox.clear_fault(store, row["id"])


def _reject_invalid(steward: Steward, facts: Row, error: ValidationError) -> None:
    finding = Finding(gate="quality", rule="invalid", message=describe_invalid(error))
    candidate = Candidate(via="hub", findings=(finding,), automatic=True, **facts)
    with steward.store.transaction():
        decisions.reject(replace(steward, actor=intake.POLICY_ACTOR), candidate, None)
