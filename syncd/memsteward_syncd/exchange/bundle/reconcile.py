"""What a bundled memory asks of the store, which may hold it already, or have forgotten it."""

from collections.abc import Sequence
from uuid import UUID

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Candidate, Memory, Revision
from memsteward_syncd.exchange.bundle.records import Bundled
from memsteward_syncd.exchange.importing.feed import Feed, Remark, Report
from memsteward_syncd.exchange.importing.reconcile import Reconciler, outweighs_approval
from memsteward_syncd.exchange.importing.survey import Entry
from memsteward_syncd.exchange.records import Place
from memsteward_syncd.governance import denials, erasure, intake, review, suggestions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Prepared, Submission, prepare
from memsteward_syncd.store import candidates, memories

_NO_CONTENT = "the bundle holds no text for it; export it again with --include-content"
_FORGOTTEN_THERE = (
    "Memory {} was forgotten where the bundle was made. To erase it here, run `memsteward forget`."
)
_DIVERGED = "The memory was changed here too."
# Left out of a change's id, which stays what it was before there were subjects.
_NEWER = {"content": {"subject"}}


class BundleReconciler(Reconciler):
    def __init__(self, steward: Steward, feed: Feed, approve: bool, report: Report) -> None:
        super().__init__(steward, feed, approve, report)
        # They wait for the end, since a successor may come later in the bundle.
        self._ended_there: list[tuple[str, Revision, Place, bool]] = []

    def settle(self, entries: Sequence[Entry], prepared: Sequence[Prepared]) -> None:
        ready = {one.submission.id: one for one in prepared}
        with self._store.transaction():
            batch = [entry for entry in entries if self._is_new(entry)]
            decided = intake.decide(self._steward, [ready[it.origin.item_id or ""] for it in batch])
            for entry, candidate in zip(batch, decided, strict=True):
                # It is restored as it was, so it counts as approved even if it is only history.
                self._count(candidate.model_copy(update={"past": None}), entry.record.place)

    def retire_changed(self) -> None:
        with self._store.transaction():
            for memory_id, last, place, diverged in self._ended_there:
                successor = memories.get(self._store, last.superseded_by or "")
                finding = Finding(
                    gate="policy",
                    rule="held_at_source" if diverged else "gone_at_source",
                    message=f"It is {last.status} in the bundle. {_DIVERGED * diverged}".strip(),
                )
                candidate = suggestions.suggest(
                    self._steward,
                    memory_id,
                    finding,
                    via=self._feed.via,
                    merge_into=successor.id if successor and successor.status == "active" else None,
                    keep_as_past=last.status != "archived",
                )
                about = candidates.about(self._store, memory_id)
                mine = (it for it in about if it.status == "pending" and finding in it.findings)
                self._conclude(candidate or next(mine, None), place, new=candidate is not None)

    def _is_new(self, entry: Entry) -> bool:
        """Deals with any record but one that goes to intake as a new memory."""
        store, record, item_id = self._store, entry.record, entry.origin.item_id or ""
        assert isinstance(record, Bundled)
        memory = memories.get(store, item_id)
        if record.state == "forgotten":
            self._bury(item_id, memory)
        elif memory and record.revisions:
            self._catch_up(memory, record)
        elif memory:
            self._report.counts["unchanged"] += 1
        elif self._was_forgotten(entry, record):
            self._report.counts["rejected"] += 1
            self._report.refused.append(Remark(record.place, "It was forgotten here."))
        elif not record.revisions:
            self._report.counts["failed"] += 1
            self._report.failures.append(Remark(record.place, _NO_CONTENT))
        elif known := candidates.get(store, item_id):
            self._conclude(known, record.place)
        else:
            return True
        return False

    def _was_forgotten(self, entry: Entry, record: Bundled) -> bool:
        store = self._store
        ids = (record.key, entry.origin.item_id or "")
        return any(memories.is_forgotten(store, it) for it in ids) or any(
            denials.is_forgotten(store, record.key, entry.namespace, it.content)
            for it in record.revisions
        )

    def _bury(self, item_id: str, memory: Memory | None) -> None:
        """A file erases nothing, but its tombstones keep an older bundle from bringing it back."""
        if memory:
            self._report.notices[_FORGOTTEN_THERE.format(item_id)] = None
        elif self._approve and not candidates.get(self._store, item_id):
            erasure.erase(self._steward, item_id)

    def _catch_up(self, memory: Memory, record: Bundled) -> None:
        """A newer bundle proposes its change. It never undoes what was decided here."""
        last = record.revisions[-1]
        passed = any(
            _same(mine, last) and mine.at >= last.at
            for mine in memories.history(self._store, memory.id)
        )
        diverged = not any(_same(memory, theirs) for theirs in record.revisions)
        if passed or _same(memory, last) or memory.status != "active":
            self._report.counts["unchanged"] += 1
        elif last.status != "active":
            self._ended_there.append((memory.id, last, record.place, diverged))
        else:
            name = self._store.keyed_hash("bundle", memory.id, last.model_dump_json(exclude=_NEWER))
            submission = Submission(
                memory.namespace,
                last.content,
                self._feed.via,
                id=str(UUID(name, version=4)),
                revises=memory.id,
                approve=self._approve,
                hold=_DIVERGED if diverged else None,
            )
            if known := candidates.get(self._store, submission.id):
                self._conclude(known, record.place)
            else:
                # Without the embedder, which must not run while the store is locked.
                (candidate,) = intake.decide(self._steward, prepare([submission], None))
                self._count(candidate, record.place)

    def _conclude(self, candidate: Candidate | None, place: Place, *, new: bool = False) -> None:
        """`--approve` also covers what an earlier import without it left waiting."""
        if candidate and self._approve and self._may_approve(candidate):
            candidate, new = review.approve(self._steward, candidate.id), True
        if candidate and new:
            self._count(candidate.model_copy(update={"past": None}), place)
        else:
            self._report.counts["unchanged"] += 1

    def _may_approve(self, candidate: Candidate) -> bool:
        ours = candidate.via == self._feed.via and not candidate.deferred_until
        if candidate.status != "pending" or not ours:
            return False
        if candidate.action == "add":
            findings = (*candidate.findings, *denials.against(self._store, candidate))
            return not any(map(outweighs_approval, findings))
        return self._needs_only_approval(candidate)


def _same(one: Revision, other: Revision) -> bool:
    return (one.status, one.content) == (other.status, other.content)
