"""What becomes of a person's edit: a candidate, or a conflict that waits for their choice."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate, Memory, Past, Revision
from memsteward_syncd.exchange.projection import notes
from memsteward_syncd.exchange.projection.files import File
from memsteward_syncd.exchange.records import UnreadableError
from memsteward_syncd.governance import comparing, decisions, intake, revisions
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import Submission, prepare
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import candidates, memories, projections
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.projections import Folder

VIA = "projection"

State = Literal["edited", "pending", "rejected", "conflict", "invalid", "copy", "blocked"]


@dataclass(frozen=True)
class Standing:
    """Why a file is left as the person has it."""

    state: State
    message: str
    candidate_id: str | None = None


@dataclass(frozen=True)
class Edit:
    """How a note differs from the revision that it was written from, if that is known."""

    note: notes.Note
    base: Revision | None
    changes: dict[str, Any]

    @classmethod
    def of(cls, store: Store, file: File, memory: Memory) -> "Edit":
        """Raises UnreadableError."""
        if not file.is_whole:
            raise UnreadableError(f"it is not UTF-8, or longer than {file.limit:,} characters")
        note, number = notes.parse(file.text), file.mark and file.mark.revision
        history = [memory] if number == memory.revision else memories.history(store, memory.id)
        base = next((revision for revision in history if revision.revision == number), None)
        changes = note.changes_from(memory.content)
        if changes and base and base is not memory:
            changes = note.changes_from(base.content)
        return cls(note, base, changes)

    @property
    def text(self) -> str:
        return json.dumps(self.changes, sort_keys=True)

    def applied_to(self, content: Proposal) -> Proposal:
        changes = dict(self.changes)
        if changes.get("body"):
            # An imported note's blank lines keep its line numbers equal to its file's.
            indent = len(content.body) - len(content.body.lstrip("\n"))
            changes["body"] = "\n" * indent + changes["body"]
        return revisions.changed(content, changes)


@dataclass(frozen=True)
class Edits:
    """One folder's edits. An `item` is a memory's id or a page's name."""

    steward: Steward
    folder: Folder
    # Off while a person types, and while erasing, which must not wait for the embedder.
    proposing: bool = True

    def of_note(self, edit: Edit, memory: Memory) -> Standing | None:
        """None when the edit has been dealt with, so that the note may be written afresh."""
        last, same = self._last(memory.id, edit.text)
        if last and same and (last.status != "pending" or last.target_revision == memory.revision):
            return self._standing(last)
        # The person went on editing while their earlier edit was being approved.
        follows_own = last and last.memory_revision == memory.revision
        untouched = edit.base and notes.shows_the_same(edit.base, memory)
        if not self.folder.admits(memory):
            return Standing("conflict", "It was edited, but its memory is no longer projected.")
        if not (untouched or follows_own):
            return Standing("conflict", "Both the note and its memory were changed.")
        if not self.proposing:
            return _NOT_YET
        try:
            return self._standing(self.propose_note(edit, memory))
        except HostError as error:
            return Standing("invalid", str(error))

    def of_page(self, name: str, text: str, kind: str) -> Standing | None:
        last, same = self._last(name, text)
        if last and same:
            return self._standing(last)
        if not self.proposing:
            return _NOT_YET
        blank = Proposal(body=name, source=f"{name} of the Markdown projection")
        # People write about what they see there, so it gets the folder's highest sensitivity.
        fields = {"body": text, "kind": kind, "sensitivity": self.folder.max_sensitivity}
        try:
            content = revisions.changed(blank, fields)
        except HostError as error:
            return Standing("invalid", str(error))
        submission = Submission(self.folder.namespace, content, VIA)
        return self._standing(self._submit(name, text, submission))

    def propose_note(
        self, edit: Edit, memory: Memory, *, beside: bool = False, approve: bool = False
    ) -> Candidate:
        """As the memory's next revision or, with `beside`, as a memory of its own."""
        if beside:
            content = edit.applied_to((edit.base or memory).content)
            alone = revisions.changed(content, {"supersedes": None})
            submission = Submission(memory.namespace, alone, VIA, past=Past(owner=memory.owner))
        else:
            content = edit.applied_to(memory.content)
            submission = Submission(memory.namespace, content, VIA, revises=memory.id)
        return self._submit(memory.id, edit.text, replace(submission, approve=approve))

    def close(self, item: str, *, withdraw: bool = True) -> None:
        """The file holds no edit any more."""
        last, _ = self._last(item, "")
        if last is None:
            return
        with self.steward.store.transaction():
            last = candidates.require(self.steward.store, last.id)
            if withdraw and last.status == "pending":
                automatic = replace(self.steward, actor=intake.POLICY_ACTOR)
                reason = "Its file changed again before it was reviewed."
                decisions.reject(automatic, last, None, reason=reason, automatic=True)
            projections.remove_edit(self.steward.store, self.folder.path, item)

    def _submit(self, item: str, text: str, submission: Submission) -> Candidate:
        store = self.steward.store
        prepared = comparing.ahead(self.steward, prepare([submission], self.steward.embedder()))
        with store.transaction():
            self.close(item)
            (candidate,) = intake.decide(self.steward, prepared)
            projections.save_edit(
                store, self.folder.path, item, store.keyed_hash(text), candidate.id
            )
        return candidate

    def _last(self, item: str, text: str) -> tuple[Candidate | None, bool]:
        """The candidate that the item's last edit became, and whether that edit is this one."""
        store = self.steward.store
        digest, candidate_id = projections.edit(store, self.folder.path, item) or ("", "")
        return candidates.get(store, candidate_id), digest == store.keyed_hash(text)

    def _standing(self, candidate: Candidate) -> Standing | None:
        erased = memories.is_forgotten(self.steward.store, candidate.id)
        if erased or candidate.status in ("approved", "duplicate"):
            return None
        if candidate.status == "pending":
            return Standing("pending", "The edit waits for review.", candidate.id)
        reason = candidate.reason or " ".join(finding.message for finding in candidate.findings)
        return Standing("rejected", f"The edit was rejected. {reason}", candidate.id)


_NOT_YET = Standing("edited", "The edit will be proposed at the next refresh.")
