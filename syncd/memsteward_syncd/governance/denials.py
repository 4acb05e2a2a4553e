"""What was taken away, so that no way in brings it back without a person's word.

Each erasure, withdrawal, restriction, correction and rejection enters a ledger of keyed hashes,
which the hub mirrors. No entry is ever lifted. It lies dormant while an active memory shows its
text to the same readers, which only a person's decision can bring about.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.publication import may_read, within_readers
from memsteward_syncd.domain.records import Agent, Candidate, Memory, Revision
from memsteward_syncd.store import agents, candidates, denials, memories
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.denials import Denial, Reason
from memsteward_syncd.text.sentences import split_sentences

_FINDINGS: dict[Reason, tuple[str, str]] = {
    "forgotten": ("like_forgotten", "Much of it repeats a text that the operator erased."),
    "withdrawn": ("withdrawn_before", "The same text was a memory, and was withdrawn."),
    "restricted": ("restricted_before", "The same text was restricted to fewer readers."),
    "corrected": ("corrected_before", "It has text that was corrected or taken out of a memory."),
    "superseded": ("superseded_before", "The same text was a memory, and stopped being true."),
    "rejected": ("rejected_for_another", "The same text was rejected before."),
}
FORGOTTEN = Finding(
    gate="policy", rule="forgotten", message="The operator removed the same text earlier."
)
_OWN_REJECTED = Finding(gate="policy", rule="rejected_before", message=_FINDINGS["rejected"][1])
_IN_QUARANTINE = Finding(
    gate="policy", rule="owner_in_quarantine", message="Its owner is in quarantine."
)
# On a receipt, these would confirm a guess at a text that its proposer may not read.
UNTOLD_RULES = frozenset({FORGOTTEN.rule, *(rule for rule, _ in _FINDINGS.values())})

_BEHIND = "denials_behind"
_MARKED_SENTENCES = 16
_SHORTEST_SENTENCE = 12
# Their texts may still be read or said in part, so only the whole text is held.
_WHOLE_ONLY = ("superseded", "rejected")
_WORD = re.compile(r"[^\W_]+")


def against(
    store: Store, candidate: Candidate, agent: Agent | None = None, *, said_again: bool = False
) -> list[Finding]:
    """Why the candidate must not be approved unseen. Call it inside a transaction.

    With `said_again` it comes from its subject, who may repeat what they had forgotten, and move
    back to where they once lived.
    """
    content = candidate.content
    if content is None:
        return []
    if not said_again and is_forgotten(store, candidate.id, candidate.namespace, content):
        return [FORGOTTEN]
    if candidate.past and candidate.past.status == "archived":
        return []
    catch_up(store)
    found = {
        _finding(store, candidate, denial)
        for key in (denials.hash_keys(store) if denials.exist(store) else ())
        for denial in _Question(_Hasher(store, candidate.namespace, key), candidate, content, agent)
        if not (said_again and denial.reason in ("forgotten", "superseded"))
    }
    findings = sorted(found, key=lambda finding: finding.rule or "")
    return findings + ([_IN_QUARANTINE] if _comes_from_quarantine(store, candidate) else [])


def is_forgotten(store: Store, item_id: str, namespace: str, content: Proposal) -> bool:
    return memories.is_forgotten(store, item_id) or any(
        denials.forgot(store, _Hasher(store, namespace, key).whole(content))
        for key in denials.hash_keys(store)
    )


def was_corrected(store: Store, item_id: str, namespace: str, content: Proposal) -> bool:
    """Whether a correction ever took this text from that memory."""
    keys = {_Hasher(store, namespace, key).whole(content) for key in denials.hash_keys(store)}
    return any(
        it.reason == "corrected" and it.text_key in keys for it in denials.about(store, item_id)
    )


def note_history(store: Store, memory: Memory, history: Sequence[Revision]) -> None:
    """Enter what these consecutive revisions of a memory took away."""
    if history[0].revision == 1 and history[0].status != "active":
        _note_state(store, memory, history[0])
    for before, after in pairwise(history):
        if after.status not in (before.status, "active"):
            _note_state(store, memory, after)
        _note_edit(store, memory, after.revision, before.content, after.content)


def note_approval(store: Store, approved: Candidate) -> None:
    """A reviewer's edit takes away from a text that no revision will hold. Call it first."""
    proposed = candidates.get(store, approved.id) if approved.version else None
    if proposed and proposed.content and approved.content:
        _note_edit(store, approved, 0, proposed.content, approved.content)


def note_rejection(store: Store, rejected: Candidate) -> None:
    if rejected.content and not rejected.automatic:
        _enter(store, rejected, 0, "rejected", rejected.content)


def note_erasure(store: Store, item: Memory | Candidate, content: Proposal) -> None:
    _enter(store, item, 0, "forgotten", content)


def note_erased_key(store: Store, item_id: str, text_key: str) -> None:
    """For a text of which the store has only the key."""
    if not denials.forgot(store, text_key):
        entry = Denial(text_key=text_key, item_id=item_id, revision=0, reason="forgotten", marks={})
        denials.add(store, entry)


def note_subject(store: Store, namespace: str, subject: str) -> str:
    """A forgotten subject's key. Its entry takes the store's own key to the hub."""
    key = subject_keys(store, namespace, subject)[0]
    note_erased_key(store, "", key)
    return key


def subject_keys(store: Store, namespace: str, subject: str) -> list[str]:
    return [
        store.keyed_hash("subject", namespace, subject, key=key) for key in denials.hash_keys(store)
    ]


def catch_up(store: Store) -> None:
    """Enter what a store of an earlier format took away."""
    if not store.meta(_BEHIND):
        return
    with store.transaction():
        for memory_id in denials.changed_memories(store):
            memory = memories.require(store, memory_id)
            note_history(store, memory, memories.history(store, memory_id))
        for candidate_id in denials.reviewed_candidates(store):
            note_rejection(store, candidates.require(store, candidate_id))
        store.set_meta(_BEHIND, None)


@dataclass(frozen=True)
class _Hasher:
    store: Store
    namespace: str
    key: str | None = None

    def whole(self, content: Proposal) -> str:
        return memories.text_key(self.store, self.namespace, content, self.key)

    def marks(self, content: Proposal) -> dict[str, int]:
        """Whole sentences only: hashes of a few words each could be guessed one after another."""
        sentences = (" ".join(_words(it)) for it in split_sentences(content.body))
        space = content.space(self.namespace)
        return {
            self.store.keyed_hash("mark", space, it, key=self.key)[:16]: min(len(it), 200)
            for it in sentences
            if len(it.encode()) >= _SHORTEST_SENTENCE
        }


@dataclass(frozen=True)
class _Question:
    """Iterates over the entries, made under one key, that stand against a candidate."""

    hasher: _Hasher
    candidate: Candidate
    content: Proposal
    agent: Agent | None

    def __iter__(self) -> Iterator[Denial]:
        store, candidate = self.hasher.store, self.candidate
        text_key, marks = self.hasher.whole(self.content), self.hasher.marks(self.content)
        for denial in denials.touching(
            store, text_key, [*marks], candidate.id, candidate.target_id
        ):
            whole = denial.text_key == text_key
            # A bundle brings a memory under its old id, with whichever text it had then.
            returns = denial.item_id == candidate.id and not candidate.version
            if (
                (whole or returns or _shows(denial, marks) or self._puts_back(denial))
                and self._concerns(denial)
                and not self._follows_its_source(denial, whole)
                and not self._is_dormant(denial, text_key)
            ):
                yield denial

    def _puts_back(self, denial: Denial) -> bool:
        """Whether a memory's next revision has a word again that a correction took out."""
        if denial.reason != "corrected" or denial.item_id != self.candidate.target_id:
            return False
        history = memories.history(self.hasher.store, denial.item_id)
        new = _vocabulary(self.content) - _vocabulary(history[-1].content)
        return any(
            new & (_vocabulary(before.content) - _vocabulary(after.content))
            for before, after in pairwise(history)
            if after.revision == denial.revision
        )

    def _concerns(self, denial: Denial) -> bool:
        """What is merely out of date, or was declined, hides nothing from anyone."""
        if denial.reason not in _WHOLE_ONLY:
            return True
        store, past = self.hasher.store, self.candidate.past
        if past and past.status != "active":
            return False
        rejected = candidates.get(store, denial.item_id) if denial.reason == "rejected" else None
        if rejected and rejected.status != "rejected":
            return False
        item = rejected or memories.get(store, denial.item_id)
        if self.candidate.via != "hub" or item is None or item.content is None:
            return True
        subject = self.content.subject
        own = rejected is not None and rejected.proposer == self.candidate.proposer
        return own or may_read(self.agent, item.namespace, item.owner, item.content, subject)

    def _follows_its_source(self, denial: Denial, whole: bool) -> bool:
        """A change that a file made, a file may take back."""
        store, candidate = self.hasher.store, self.candidate
        if candidate.via in ("hub", "projection") or not denial.revision:
            return False
        made = candidates.get(store, denial.item_id)
        if made and made.via == candidate.via and denial.revision <= (made.memory_revision or 0):
            # It arrived with this in its history.
            return denial.revision == 1 or bool(candidate.past and candidate.past.revisions)
        if not any(it.via == candidate.via for it in _causes(store, denial)):
            return False
        if denial.reason in ("withdrawn", "superseded") or denial.item_id == candidate.target_id:
            return True
        # A paragraph may move from one note to another.
        return denial.reason == "corrected" and not whole

    def _is_dormant(self, denial: Denial, text_key: str) -> bool:
        store, candidate, content = self.hasher.store, self.candidate, self.content
        holders = {denial.item_id, candidate.target_id, content.supersedes}
        for key in {denial.text_key, text_key}:
            holders.update(memories.ever_with_text(store, key))
        for memory in (memories.get(store, str(it)) for it in holders if it):
            if (
                memory
                and memory.status == "active"
                and within_readers(content, candidate.owner, memory.content, memory.owner)
                and self._is_shown_by(denial, memory)
            ):
                return True
        return False

    def _is_shown_by(self, denial: Denial, memory: Memory) -> bool:
        if denial.marks:
            return _shows(denial, self.hasher.marks(memory.content))
        if self.hasher.whole(memory.content) != denial.text_key:
            return False
        return denial.reason != "corrected" or not _loses_a_heading(self.content, memory.content)


def _finding(store: Store, candidate: Candidate, denial: Denial) -> Finding:
    earlier = candidates.get(store, denial.item_id) if denial.reason == "rejected" else None
    if earlier and candidate.agent and earlier.agent == candidate.agent:
        return _OWN_REJECTED
    rule, message = _FINDINGS[denial.reason]
    return Finding(gate="policy", rule=rule, message=message)


def _causes(store: Store, denial: Denial) -> Iterator[Candidate]:
    """The approved candidate that made the entry's revision, if one did."""
    for about in candidates.about(store, denial.item_id):
        if about.status == "approved" and about.target_revision == denial.revision - 1:
            yield about
    memory = memories.get(store, denial.item_id) if denial.reason == "superseded" else None
    successor = candidates.get(store, memory.superseded_by or "") if memory else None
    if successor and successor.content and str(successor.content.supersedes) == denial.item_id:
        yield successor


def _comes_from_quarantine(store: Store, candidate: Candidate) -> bool:
    past = candidate.past
    imposed = agents.quarantine(store, past.owner) if past and past.owner else None
    if past is None or imposed is None:
        return False
    return imposed.since is None or (past.created_at or candidate.submitted_at) >= imposed.since


def _note_state(store: Store, memory: Memory, state: Revision) -> None:
    reason: Reason = "withdrawn" if state.status == "archived" else "superseded"
    _enter(store, memory, state.revision, reason, state.content)


def _note_edit(
    store: Store, item: Memory | Candidate, revision: int, before: Proposal, after: Proposal
) -> None:
    if not within_readers(before, item.owner, after, item.owner):
        _enter(store, item, revision, "restricted", before)
    if before.body.split() != after.body.split() or _loses_a_heading(before, after):
        _enter(store, item, revision, "corrected", before, kept=after)


def _enter(
    store: Store,
    item: Memory | Candidate,
    revision: int,
    reason: Reason,
    content: Proposal,
    kept: Proposal | None = None,
) -> None:
    hasher = _Hasher(store, item.namespace)
    marks = {} if reason in _WHOLE_ONLY else hasher.marks(content)
    gone = marks.keys() - (hasher.marks(kept) if kept else ())
    main = sorted(gone, key=lambda mark: (-marks[mark], mark))[:_MARKED_SENTENCES]
    denial = Denial(
        text_key=hasher.whole(content),
        item_id=item.id,
        revision=revision,
        reason=reason,
        marks={mark: marks[mark] for mark in main},
    )
    denials.add(store, denial)


def _shows(denial: Denial, marks: dict[str, int]) -> bool:
    """Whether a text with these marks has at least half of what was taken away."""
    shown = sum(weight for mark, weight in denial.marks.items() if mark in marks)
    return shown > 0 and 2 * shown >= sum(denial.marks.values())


def _loses_a_heading(before: Proposal, after: Proposal) -> bool:
    return before.title not in (None, after.title) or before.summary not in (None, after.summary)


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _vocabulary(content: Proposal) -> set[str]:
    return set(_words(f"{content.title or ''} {content.summary or ''} {content.body}"))
