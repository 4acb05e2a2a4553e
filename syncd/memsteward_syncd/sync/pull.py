"""Claims inbox rows and governs them. Their receipts, pushed later, are the acknowledgement."""

import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate, Request
from memsteward_syncd.governance import decisions, erasure, intake, suggestions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import clock
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.store import candidates, inbox, outbox, requests, served
from memsteward_syncd.store.database import Store
from memsteward_syncd.sync.link import Link
from memsteward_syncd.text import passages

log = logging.getLogger(__name__)

_ROWS_PER_CLAIM = 100
# A larger row is claimed alone, so that no small one waits in its batch.
_BYTES_PER_CLAIM = 64_000
# Characters, of texts with several passages. A shorter text has its vector from the gates.
_EMBEDDED_AT_ONCE = 16_000
READS_PER_CLAIM = 500
_RETRY_AFTER = timedelta(minutes=5)

Row = dict[str, Any]
# From the messages of a conversation to the fields of each proposal that it yields.
Observe = Callable[[list[Row]], list[Row]]


def claim(link: Link, *, lease: str, before: str | None) -> list[Row]:
    rows: list[Row] = link.call(
        "claim", lease=lease, before=before, limit=_ROWS_PER_CLAIM, bytes=_BYTES_PER_CLAIM
    )
    return rows


def govern(
    steward: Steward, claimed: Sequence[Row], observe: Observe | None, *, retry: bool
) -> int:
    """Returns how many rows were governed. `retry` includes those that were set aside.

    Without `observe`, conversations stay in the inbox.
    """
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
    due = [row for row in due if observe or row["type"] != "observation"]
    return _govern_apart(steward, due, observe or (lambda _: [])) if due else 0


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


def _govern_apart(steward: Steward, rows: Sequence[Row], observe: Observe) -> int:
    """Halve a failing batch until the row at fault stands alone."""
    try:
        _govern(steward, rows, observe)
    except (sqlite3.OperationalError, OSError):
        raise
    # Whatever one agent's text provokes in a gate, the other agents' rows must flow.
    except Exception as error:  # noqa: BLE001
        if len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            return sum(_govern_apart(steward, half, observe) for half in halves)
        # The type alone: a message may quote the text.
        cause = f"Governing it failed with {type(error).__name__}."
        inbox.set_aside(steward.store, rows[0]["id"], cause, clock.now() + _RETRY_AFTER)
        log.error("Set aside inbox row %s: %s", rows[0]["id"], cause)
        return 0
    return len(rows)


def _govern(steward: Steward, rows: Sequence[Row], observe: Observe) -> None:
    store, policy = steward.store, replace(steward, actor=intake.POLICY_ACTOR)
    submissions: list[Submission] = []
    observed: list[Request] = []

    def decide() -> None:
        if submissions:
            intake.submit(steward, submissions)
            _postpone_long(store, submissions)
        # After its candidates, so that a conversation's receipt lists them all.
        for request in observed:
            requests.add(store, request)
        submissions.clear()
        observed.clear()

    for row in rows:
        facts: Row = {field: row[field] for field in ("id", "agent", "namespace")}
        facts["submitted_at"] = datetime.fromisoformat(row["submitted_at"])
        payload = row["payload"]
        try:
            if candidates.get(store, row["id"]) or requests.get(store, row["id"]):
                # Decided before a crash, and not yet acknowledged.
                outbox.enqueue(store, "receipt", row["id"])
            elif row["type"] == "feedback":
                feedback = suggestions.Feedback.model_validate(payload)
                suggestions.take_feedback(steward, feedback, **facts)
            elif row["type"] == "observation":
                submissions += [
                    _drawn(store, it, payload, facts) for it in observe(payload["messages"])
                ]
                observed.append(
                    Request(type="observation", subject=payload.get("subject"), **facts)
                )
            elif row["type"] == "forget":
                # What was said before goes with it, and what is said after it stays.
                decide()
                _forget(policy, payload, Request(type="forget", **facts))
            else:
                proposal = Proposal.model_validate(payload)
                submissions.append(Submission(proposal=proposal, via="hub", **facts))
        except ValidationError as error:
            _reject_invalid(policy, facts, error)
    decide()
    if inbox.faults(store):
        for row in rows:
            inbox.clear_fault(store, row["id"])


def _postpone_long(store: Store, submissions: Sequence[Submission]) -> None:
    """Embedding them takes seconds, for which no receipt or revocation should wait."""
    long = [it for it in submissions if len(it.proposal.body) > passages.MOST_CHARACTERS]
    if sum(len(it.proposal.body) for it in long) > _EMBEDDED_AT_ONCE:
        for submission in long:
            outbox.set_priority(store, "vector", submission.id, outbox.BACKFILL)


def _drawn(store: Store, fields: Row, payload: Row, facts: Row) -> Submission:
    """Its id follows from its text, so that a second look after a crash adds nothing."""
    whose = {"source": payload["source"], "subject": payload.get("subject")}
    drawn = Submission(proposal=Proposal.model_validate(fields | whose), via="hub", **facts)
    own_id = UUID(store.keyed_hash(drawn.id, fields["body"]), version=4)
    return replace(drawn, id=str(own_id), observation=drawn.id)


def _forget(steward: Steward, payload: Row, request: Request) -> None:
    with steward.store.transaction():
        if memory_id := payload.get("memory_id"):
            erasure.erase(steward, memory_id)
        else:
            erasure.erase_subject(steward, request.namespace, payload["subject"])
        requests.add(steward.store, request)


def _reject_invalid(steward: Steward, facts: Row, error: ValidationError) -> None:
    finding = Finding(gate="quality", rule="invalid", message=describe_invalid(error))
    candidate = Candidate(via="hub", findings=(finding,), automatic=True, **facts)
    with steward.store.transaction():
        decisions.reject(steward, candidate, None)
