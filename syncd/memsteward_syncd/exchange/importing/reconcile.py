"""What a record asks of the store, given what became of it the last time it was imported."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.exchange.importing.citations import fingerprinter
from memsteward_syncd.exchange.importing.feed import Feed, Outcome, Remark, Report
from memsteward_syncd.exchange.importing.survey import Entry
from memsteward_syncd.exchange.records import Place
from memsteward_syncd.gates import is_risk
from memsteward_syncd.governance import decisions, denials, intake, review
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Prepared, Submission
from memsteward_syncd.store import candidates, memories, origins
from memsteward_syncd.store.origins import Origin

_LIVE = ("current", "waiting")
_ACCESS_FIELDS = ("scope", "sensitivity", "allowed_agents", "expires_at", "subject")
# The holds that only say "nobody has approved this yet".
_ROUTINE_RULES = ("not_from_an_agent", "gone_at_source")
_AFTER_SUCCESSOR = "What supersedes it has yet to be approved."
_FORGOTTEN_HERE = "Its memory was forgotten here. To start a new one, rename it or change its id."


@dataclass(frozen=True)
class _Retirement:
    origin: Origin
    place: Place
    successor_id: str | None


class Reconciler:
    def __init__(self, steward: Steward, feed: Feed, approve: bool, report: Report) -> None:
        self._steward, self._store = steward, steward.store
        self._feed, self._approve, self._report = feed, approve, report
        self._publishing = steward.publishing()
        self._fingerprint = fingerprinter(steward.store)
        # They wait for the end: a successor or a twin may come later in the source.
        self._retirements: list[_Retirement] = []

    def settle(self, entries: Sequence[Entry], prepared: Sequence[Prepared]) -> None:
        """One transaction, so that an import that is killed goes on where it stopped."""
        ready = {one.submission.id: one for one in prepared}
        with self._store.transaction():
            planned = [(entry, plan) for entry in entries if (plan := self._plan(entry))]
            batch = [replace(ready[plan.id], submission=plan) for _, plan in planned]
            decided = intake.decide(self._steward, batch)
            for (entry, plan), candidate in zip(planned, decided, strict=True):
                if candidate.twin_id:
                    origins.save(self._store, _linked(entry.origin, plan.id, candidate.twin_id))
                self._cite(entry, candidate.id)
                self._count(candidate, entry.record.place)

    def retire_changed(self) -> None:
        with self._store.transaction():
            for retirement in self._retirements:
                if not self._retire(retirement.origin, retirement.place, retirement.successor_id):
                    self._report.counts["rejected"] += 1

    def retire_deleted(self, missing: Sequence[Origin]) -> None:
        place = Place("(no longer in the source)")
        with self._store.transaction():
            for origin in missing:
                if origin.state in _LIVE:
                    self._withdraw(origin)
                    self._retire(replace(origin, state="deleted"), place, None)
                elif origin.state == "deleted":
                    self._approve_late(origin, place)

    def _plan(self, entry: Entry) -> Submission | None:
        """The submission to decide, or None when the record has been dealt with here."""
        origin, submission = entry.origin, entry.submission
        known = origins.get(self._store, origin.key)
        if known and (known.digest, known.state) == (origin.digest, origin.state):
            self._unchanged(entry, known)
            return None
        if known:
            origin = _linked(origin, known.candidate_id, known.item_id)
        if known and memories.is_forgotten(self._store, known.item_id or ""):
            self._refuse(entry, origin, _FORGOTTEN_HERE)
            return None
        memory = self._own_memory(known) if known else None
        if known:
            self._withdraw(known)
        if memory and memory.status == "active" and origin.state not in _LIVE:
            self._retirements.append(_Retirement(origin, entry.record.place, entry.successor_id))
            return None
        if submission is None or (memory and origin.state not in _LIVE):
            self._refuse(entry, origin, f"It was {origin.state} where it came from.")
            return None
        if known and memory:
            submission = self._follow_up(submission, known, memory)
            if submission.revises and submission.proposal == memory.content:
                origins.save(self._store, origin)
                self._report.counts["unchanged"] += 1
                return None
        item_id = submission.revises or submission.id
        origins.save(self._store, _linked(origin, submission.id, item_id))
        return submission

    def _follow_up(self, submission: Submission, known: Origin, memory: Memory) -> Submission:
        """A changed record revises its memory, but never undoes a decision made here."""
        if memory.status != "active":
            reason = f"Its earlier text was {memory.status} here." if known.state in _LIVE else None
            return replace(submission, hold=submission.hold or reason)
        old, new = memory.content, submission.proposal
        if old.supersedes:
            opened = {"supersedes": old.supersedes, "valid_from": new.valid_from or old.valid_from}
            new = new.model_copy(update=opened)
        last = candidates.get(self._store, known.candidate_id or "")
        untouched = last and last.memory_revision == memory.revision and last.version == 1
        hold = submission.hold
        if not untouched and any(
            getattr(old, name) != getattr(new, name) for name in _ACCESS_FIELDS
        ):
            hold = "It would change who may read the memory, which may have been set here."
        if old.subject not in (None, new.subject):
            hold = "It would take the memory from its subject."
        return replace(submission, proposal=new, revises=memory.id, hold=hold, past=None)

    def _unchanged(self, entry: Entry, known: Origin) -> None:
        if self._feed.lists_everything and known.collection != entry.origin.collection:
            origins.save(self._store, replace(known, collection=entry.origin.collection))
        self._cite(entry, known.candidate_id)
        if not self._approve_late(known, entry.record.place):
            self._report.counts["unchanged"] += 1

    def _approve_late(self, origin: Origin, place: Place) -> bool:
        """`--approve` also covers what an earlier import without it left waiting."""
        waiting = self._waiting(origin) if self._approve else None
        if waiting is None or waiting.deferred_until or not self._needs_only_approval(waiting):
            return False
        self._count(review.approve(self._steward, waiting.id), place)
        return True

    def _needs_only_approval(self, candidate: Candidate) -> bool:
        target = memories.get(self._store, candidate.target_id or "")
        supersedes = (
            candidate.content and candidate.action == "add" and candidate.content.supersedes
        )
        needed = (
            memories.get(self._store, str(it)) for it in (candidate.twin_id, supersedes) if it
        )
        return (
            (target and target.revision) == candidate.target_revision
            and all(memory and memory.status == "active" for memory in needed)
            and not any(outweighs_approval(finding) for finding in candidate.findings)
            and not denials.against(self._store, candidate)
        )

    def _own_memory(self, origin: Origin) -> Memory | None:
        """Its memory, unless it only folded into an agent's, or another record backs that too."""
        memory = memories.get(self._store, origin.item_id or "")
        made_by = candidates.get(self._store, origin.item_id or "")
        ours = made_by and made_by.via == self._feed.via
        return memory if ours and not origins.is_shared(self._store, origin) else None

    def _waiting(self, origin: Origin) -> Candidate | None:
        for candidate_id in filter(None, (origin.candidate_id, origin.item_id)):
            candidate = candidates.get(self._store, candidate_id)
            if candidate and candidate.status == "pending" and candidate.via == self._feed.via:
                return candidate
        return None

    def _withdraw(self, origin: Origin) -> None:
        """What still waits was proposed for a state of the source that is no more."""
        waiting = self._waiting(origin)
        if waiting and not origins.is_shared(self._store, origin):
            reason = "Its source changed before it was reviewed."
            automatic = replace(self._steward, actor=intake.POLICY_ACTOR)
            decisions.reject(automatic, waiting, None, reason=reason, automatic=True)

    def _retire(self, origin: Origin, place: Place, successor_id: str | None) -> bool:
        memory = self._own_memory(origin)
        if memory is None or memory.status != "active":
            origins.save(self._store, origin)
            return False
        successor = candidates.get(self._store, successor_id or "")
        replaced = successor is not None and successor.status in ("approved", "pending")
        message = f"It was {origin.state} where it came from."
        candidate = Candidate(
            id=str(uuid.uuid4()),
            namespace=memory.namespace,
            via=self._feed.via,
            action="merge" if replaced else "archive",
            target_id=memory.id,
            target_revision=memory.revision,
            twin_id=successor_id if replaced else None,
            verdict="outdated" if origin.state == "superseded" and not replaced else None,
            findings=(Finding(gate="policy", rule="gone_at_source", message=message),),
        )
        approved = self._approve and self._needs_only_approval(candidate)
        decide = decisions.approve if approved else decisions.hold
        self._count(decide(self._steward, candidate, None), place)
        origins.save(self._store, _linked(origin, candidate.id, memory.id))
        return True

    def _refuse(self, entry: Entry, origin: Origin, reason: str) -> None:
        origins.save(self._store, origin)
        self._report.counts["rejected"] += 1
        self._report.refused.append(Remark(entry.record.place, reason))

    def _cite(self, entry: Entry, candidate_id: str | None) -> None:
        if path := entry.record.cites:
            origins.cite(self._store, candidate_id, str(path), self._fingerprint(path))

    def _count(self, candidate: Candidate, place: Place) -> None:
        report = self._report
        outcome: Outcome = candidate.status
        weighty = filter(outweighs_approval, candidate.findings)
        reasons = " ".join(dict.fromkeys(finding.message for finding in weighty))
        if outcome == "rejected":
            report.refused.append(Remark(place, reasons, candidate.id))
        elif outcome == "pending" and self._approve:
            report.held.append(Remark(place, reasons or _AFTER_SUCCESSOR, candidate.id))
        if outcome == "approved" and candidate.past and candidate.past.status != "active":
            # `approved` promises that it is current.
            outcome = "rejected"
            report.changes["history"] += 1
        elif candidate.action != "add" and outcome != "rejected":
            report.changes["revised" if candidate.action == "revise" else "retired"] += 1
        report.counts[outcome] += 1
        shown = candidate.content and self._publishing.publication(candidate.content)
        if shown and shown.body is None and outcome in ("approved", "pending"):
            report.changes["summary_only"] += 1


def outweighs_approval(finding: Finding) -> bool:
    weighty = is_risk(finding) or finding.gate == "policy"
    return weighty and finding.rule not in _ROUTINE_RULES


def _linked(origin: Origin, candidate_id: str | None, item_id: str | None) -> Origin:
    return replace(origin, candidate_id=candidate_id, item_id=item_id)
