"""How a candidate relates to what the store already holds, as far as its proposer may know."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.publication import PublishSettings, may_read
from memsteward_syncd.domain.records import Agent, Candidate, Memory
from memsteward_syncd.gates import Neighbour
from memsteward_syncd.home import clock
from memsteward_syncd.store import candidates, memories
from memsteward_syncd.store.database import Store

if TYPE_CHECKING:
    from memsteward_syncd.store.neighbours import Vector

NEIGHBOURS = 12
# How far to look when the nearest are hidden from the proposer.
_WIDEST_LOOK = 768


@dataclass(frozen=True)
class Twins:
    store: Store
    publishing: PublishSettings
    candidate: Candidate
    content: Proposal
    agent: Agent | None

    def exact(self) -> str | None:
        """The id of the memory or waiting candidate that this one repeats."""
        key = self.candidate.text_key
        waiting = candidates.with_text(self.store, key, status="pending")
        others: list[Memory | Candidate] = [*self._memories_with_text(), *waiting]
        for other in others:
            if self._is_live(other) and self.may_know(other) and self._repeats(other):
                return other.id
        return None

    @property
    def space(self) -> str:
        """The part of the neighbour index that this candidate belongs to."""
        return self.content.space(self.candidate.namespace)

    def nearest(
        self, vector: "Vector | None", model: str | None, baseline: float
    ) -> list[Neighbour]:
        limit = NEIGHBOURS
        while True:
            found = self.store.neighbours.nearest(
                self.space, self.content.body, vector, model, limit
            )
            seen = [
                neighbour
                for item_id, cosine in found
                if (neighbour := self.neighbour(item_id, above_baseline(cosine, baseline)))
            ]
            if len(seen) >= NEIGHBOURS // 2 or len(found) < limit or limit >= _WIDEST_LOOK:
                return seen[:NEIGHBOURS]
            limit *= 8

    def neighbour(self, item_id: str, similarity: float | None = None) -> Neighbour | None:
        """None unless it is an active memory or a waiting candidate."""
        other = self._find(item_id)
        live = other and other.status in ("active", "pending")
        return self.as_neighbour(other, similarity) if other and live else None

    def as_neighbour(self, other: Memory | Candidate, similarity: float | None) -> Neighbour | None:
        if not other.content or other.id in (self.candidate.id, self.candidate.target_id):
            return None
        if not self.may_know(other) or not _overlap(self.content, other.content):
            return None
        return Neighbour(other.id, other.content.body, similarity, isinstance(other, Candidate))

    def may_fold_into(self, item_id: str) -> bool:
        other = self._find(item_id)
        return other is not None and self._repeats(other)

    def differs_by_tags_alone(self, item_id: str) -> bool:
        """One sentence under two tags is two memories: each must be found under its own."""
        other = self._find(item_id)
        if other is None or other.content is None or not self._is_live(other):
            return False
        return not set(self.content.tags) <= set(other.content.tags)

    def _find(self, item_id: str) -> Memory | Candidate | None:
        memory = memories.get(self.store, item_id)
        # An approval that was undone leaves an archived memory beside its waiting candidate.
        archived = memory is None or memory.status == "archived"
        return candidates.get(self.store, item_id) if archived else memory

    def _memories_with_text(self) -> list[Memory]:
        ids = memories.ever_with_text(self.store, self.candidate.text_key)
        return [memory for it in ids if (memory := memories.get(self.store, it))]

    def _is_live(self, other: Memory | Candidate) -> bool:
        # Its text may have been edited since, by a reviewer too.
        key = other.content and memories.text_key(self.store, other.namespace, other.content)
        if key != self.candidate.text_key:
            return False
        if isinstance(other, Candidate):
            return other.action == "add" and (other.past is None or other.past.status == "active")
        return other.status == "active"

    def may_know(self, other: Memory | Candidate) -> bool:
        if other.content is None or other.content.subject != self.content.subject:
            return False
        if self.candidate.via != "hub":
            return True
        # An import has no agent either, and is not a tokenless proposer's own.
        if isinstance(other, Candidate) and other.proposer == self.candidate.proposer:
            return True
        if not self.publishing.allows(other.content):
            return False
        return may_read(
            self.agent, other.namespace, other.owner, other.content, self.content.subject
        )

    def _repeats(self, other: Memory | Candidate) -> bool:
        mine, theirs = self.content, other.content
        if theirs is None or (mine.supersedes and mine.supersedes != theirs.supersedes):
            return False
        if not set(mine.tags) <= set(theirs.tags):
            return False
        # "Port 5432" under two titles is two statements.
        if mine.title and theirs.title and mine.title.split() != theirs.title.split():
            return False
        # Approval starts a superseding memory's window, which its proposer left open.
        same_start = mine.valid_from == theirs.valid_from or (
            mine.valid_from is None and theirs.supersedes is not None
        )
        return same_start and mine.audience(self.candidate.owner) == theirs.audience(other.owner)


def above_baseline(cosine: float | None, baseline: float) -> float | None:
    """Some models give unrelated texts a high cosine. The gates expect 0 for those."""
    return None if cosine is None else (cosine - baseline) / (1 - baseline)


def _overlap(new: Proposal, old: Proposal) -> bool:
    """Statements about times that do not meet cannot disagree."""
    if old.expires_at and old.expires_at <= clock.now():
        return False
    pairs = ((new.valid_until, old.valid_from), (old.valid_until, new.valid_from))
    return not any(end and start and end <= start for end, start in pairs)
