"""A candidate as a reviewer needs to see it."""

from dataclasses import asdict, dataclass
from typing import Any

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.publication import Publication, describe_readers
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.store import candidates, memories


@dataclass(frozen=True)
class Card:
    candidate: Candidate
    # The proposed text, or that of the memory which the candidate is about.
    content: Proposal | None
    # What it revises, supersedes, contradicts or repeats, most pressing first.
    related: list[Memory | Candidate]
    # None when it would stay on the host.
    publication: Publication | None
    readers: str | None

    @property
    def title(self) -> str:
        return title_of(self.content) if self.content else "(no text is kept)"

    @property
    def effect(self) -> str:
        """What approving does."""
        candidate = self.candidate
        if candidate.action == "add":
            old = self.content.supersedes if self.content else None
            return f"add it in place of memory {old}" if old else "add it as a memory"
        if candidate.action == "merge":
            return f"let memory {candidate.twin_id} supersede memory {candidate.target_id}"
        verb = "deprecate" if candidate.verdict == "outdated" else "archive"
        return f"{'revise' if candidate.action == 'revise' else verb} memory {candidate.target_id}"

    @property
    def seen(self) -> str:
        """Changes when anything on the card does. Pass it back with the decision."""
        shown = (self.candidate, *self.related)
        return "-".join(
            f"m{it.revision}" if isinstance(it, Memory) else f"c{it.version}" for it in shown
        )

    def as_json(self) -> dict[str, Any]:
        candidate = self.candidate
        content = self.content.model_dump(mode="json") if self.content else {"body": None}
        return {
            "id": candidate.id,
            **content,
            "title": self.title,
            **candidate.model_dump(
                mode="json",
                exclude={"content", "text_key", "past", "version", "findings", "memory_revision"},
            ),
            "findings": [finding.model_dump(exclude_none=True) for finding in candidate.findings],
            "effect": self.effect,
            "publication": asdict(self.publication) if self.publication else None,
            "readers": self.readers,
            "deferred": bool(candidate.deferred_until and candidate.deferred_until > clock.now()),
        }


def card(steward: Steward, candidate: Candidate) -> Card:
    store = steward.store
    target = memories.get(store, candidate.target_id or "")
    content = candidate.content or (target.content if target else None)
    supersedes = content.supersedes if content and candidate.action == "add" else None
    conflicts_first = sorted(candidate.findings, key=lambda finding: finding.gate != "conflict")
    named = [
        candidate.twin_id,
        candidate.target_id,
        str(supersedes) if supersedes else None,
        *(finding.memory_id for finding in conflicts_first),
    ]
    related = [
        found
        for other in dict.fromkeys(filter(None, named))
        if (found := memories.get(store, other) or candidates.get(store, other)) and found.content
    ]
    if content is None:
        return Card(candidate, None, related, None, None)
    owner = target.owner if target else candidate.owner
    publication = steward.publishing().publication(content)
    readers = describe_readers(candidate.namespace, owner, content) if publication else None
    return Card(candidate, content, related, publication, readers)
