"""Keeps the conflicts and repeats on waiting candidates true while the store changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from memsteward_syncd.domain.proposal import Finding, Proposal
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.gates import Neighbour
from memsteward_syncd.governance import comparing
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import embed
from memsteward_syncd.governance.twins import Twins
from memsteward_syncd.store import agents, candidates, memories, rechecks

if TYPE_CHECKING:
    from memsteward_syncd.store.neighbours import Vector

# What a large import leaves over is taken up by the next syncs.
_AT_A_TIME = 200
_COMPARING = ("conflict", "duplicate")
# By id. None where the index did not tell.
_Similarities = dict[str, float | None]


def catch_up(steward: Steward) -> None:
    """Compare waiting candidates with what has changed. Call it outside a transaction."""
    store = steward.store
    if not (changed := rechecks.due(store, _AT_A_TIME)):
        return
    states = rechecks.states(store, changed)
    others: defaultdict[str, _Similarities] = defaultdict(dict)
    for candidate_id, item_id in rechecks.named_by_waiting(store, changed):
        others[candidate_id][item_id] = None
    for candidate_id, near in _near_waiting(steward, changed):
        others[candidate_id] |= near
    waiting = [it for one in others if (it := candidates.get(store, one)) and it.content]
    fresh = [(it, _findings(steward, it, others[it.id])) for it in waiting]
    with store.transaction():
        for candidate, findings in fresh:
            now = candidates.get(store, candidate.id)
            if now == candidate and now.status == "pending" and set(findings) != set(now.findings):
                candidates.save(store, candidate, findings=findings)
        rechecks.done(
            store, [it for it, _ in rechecks.states(store, changed).items() & states.items()]
        )


def conflicts(steward: Steward, item: Memory | Candidate, content: Proposal) -> list[Finding]:
    """The current memories that an edit would contradict, as an operator may see them."""
    near = [it for it in _nearest(steward, _as_candidate(item), content) if not it.waiting]
    others = [it for it in near if it.id != str(content.supersedes)]
    found = comparing.with_embedder(steward.judge(), steward.embedder()).compare
    return [it for it in found(content.body, others) if it.gate == "conflict"]


def _near_waiting(steward: Steward, changed: list[str]) -> Iterator[tuple[str, _Similarities]]:
    """Each waiting candidate with each changed memory near it. The side with fewer looks."""
    store = steward.store
    few = list(candidates.waiting(store, limit=len(changed)))
    found = (memories.get(store, item_id) for item_id in changed)
    active = (it for it in found if it and it.status == "active")
    lookers: Iterable[Memory | Candidate] = few if len(few) < len(changed) else active
    for one in lookers:
        if one.content is None:
            continue
        vector = store.neighbours.vector(one.id, steward.embedder().model)
        for other in _nearest(steward, _as_candidate(one), one.content, vector):
            if isinstance(one, Memory) and other.waiting:
                yield other.id, {one.id: other.similarity}
            elif isinstance(one, Candidate) and not other.waiting and other.id in changed:
                yield one.id, {other.id: other.similarity}


def _findings(steward: Steward, candidate: Candidate, items: _Similarities) -> tuple[Finding, ...]:
    """Its findings, with those on these items made anew."""
    content = candidate.content
    assert content
    agent = agents.get(steward.store, candidate.agent or "")
    twins = Twins(steward.store, steward.publishing(), candidate, content, agent)
    near = [it for item_id in sorted(items) if (it := twins.neighbour(item_id, items[item_id]))]
    found: list[Finding] = []
    if near:
        judging = comparing.with_embedder(steward.judge(), steward.embedder())
        if any(it.similarity is None for it in near):
            near = judging.measured(content.body, near)
        found = judging.compare(content.body, near)
    kept = [
        it for it in candidate.findings if not (it.gate in _COMPARING and it.memory_id in items)
    ]
    return tuple(sorted([*kept, *found], key=lambda finding: finding.gate == "policy"))


def _nearest(
    steward: Steward, candidate: Candidate, content: Proposal, vector: "Vector | None" = None
) -> list[Neighbour]:
    twins = Twins(steward.store, steward.publishing(), candidate, content, None)
    embedder = steward.embedder()
    if vector is None:
        (vector,) = embed([content], embedder)
    if vector is None:
        return twins.nearest(None, None, 0)
    return twins.nearest(vector, embedder.model, embedder.baseline)


def _as_candidate(item: Memory | Candidate) -> Candidate:
    target = item.target_id if isinstance(item, Candidate) else None
    return Candidate(id=item.id, namespace=item.namespace, via="review", target_id=target)
