"""A card with what only the console shows: diffs, and which decisions apply."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsteward_syncd.console.visit import Visit
from memsteward_syncd.domain.publication import may_read, within_readers
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance.cards import Card
from memsteward_syncd.store import agents
from memsteward_syncd.text.diff import Piece, word_diff

# Unchanged text that is kept on each side of a change.
_CONTEXT = 160
# Twenty cards of the longest texts would take the queue many seconds to compare.
_BRIEF = 8_000


@dataclass(frozen=True)
class Comparison:
    other: Memory | Candidate
    # target, supersedes, successor, conflict or duplicate
    relation: str
    # Empty when the card shows that very text; None when it is left to the card's own page.
    diff: Sequence[Piece] | None
    can_replace: bool
    # The agents that read the old text and could not read the new one.
    losers: list[str]

    @property
    def is_memory(self) -> bool:
        return isinstance(self.other, Memory)


def comparisons(visit: Visit, card: Card, *, brief: bool = False) -> list[Comparison]:
    candidate, found = card.candidate, []
    for other in card.related:
        if card.content is None or other.content is None:
            continue
        relation = _relation(card, other.id)
        old, new = other.content.body, card.content.body
        if relation == "successor":
            old, new = new, old
        is_active = isinstance(other, Memory) and other.status == "active"
        replaceable = candidate.action == "add" and other.namespace == candidate.namespace
        diff: Sequence[Piece] | None = None
        if relation == "target" and old == new:
            diff = ()
        elif not brief or len(old) + len(new) <= _BRIEF:
            diff = condensed_diff(old, new)
        can_replace = is_active and replaceable
        replaces = can_replace or (relation == "target" and candidate.action == "revise")
        losers = _losers(visit, card, other) if replaces and isinstance(other, Memory) else []
        found.append(Comparison(other, relation, diff, can_replace, losers))
    return found


def _losers(visit: Visit, card: Card, old: Memory) -> list[str]:
    new, owner = card.content, card.candidate.owner if card.candidate.action == "add" else old.owner
    if new is None or not visit.steward.publishing().allows(old.content):
        return []
    if card.publication and within_readers(old.content, old.owner, new, owner):
        return []
    names = [
        agent.name if agent else "callers without a token"
        for agent in (*agents.every(visit.host.store), None)
        if not (agent and agent.revoked_at)
        and may_read(agent, old.namespace, old.owner, old.content)
        and not (card.publication and may_read(agent, old.namespace, owner, new))
    ]
    hidden = {agent.name for agent in agents.every(visit.host.store)} - set(visit.agents)
    return list(dict.fromkeys("agents of other namespaces" if it in hidden else it for it in names))


def condensed_diff(old: str, new: str, context: int = _CONTEXT) -> list[Piece]:
    return [
        Piece("same", f"{piece.text[:context]} […] {piece.text[-context:]}")
        if piece.change == "same" and len(piece.text) > 3 * context
        else piece
        for piece in word_diff(old, new)
    ]


def _relation(card: Card, other_id: str) -> str:
    candidate = card.candidate
    if other_id == candidate.target_id:
        return "target"
    if candidate.action == "merge" and other_id == candidate.twin_id:
        return "successor"
    if card.content and other_id == str(card.content.supersedes):
        return "supersedes"
    gates = {finding.gate for finding in candidate.findings if finding.memory_id == other_id}
    return next((gate for gate in ("conflict", "duplicate") if gate in gates), "related")
