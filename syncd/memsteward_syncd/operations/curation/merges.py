"""Finds memories that say the same, such as those that an approved import brought in."""

from memsteward_syncd import gates
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.twins import above_baseline
from memsteward_syncd.store import candidates, memories
from memsteward_syncd.store.database import Store

_NEIGHBOURS = 8


def find_merge(
    store: Store, memory_id: str, model: str, baseline: float
) -> tuple[Memory, Memory] | None:
    """The memory to retire and the one to keep, if this memory has a twin."""
    memory = _mergeable(store, memory_id)
    if memory is None:
        return None
    index = store.neighbours
    vector = index.vector(memory.id, model)
    nearest = index.nearest(memory.space, memory.content.body, vector, model, _NEIGHBOURS)
    for other_id, cosine in nearest:
        other = _mergeable(store, other_id) if other_id != memory.id else None
        # A merge must not change who can read a statement, or for how long.
        if not other or other.content.audience(other.owner) != memory.content.audience(
            memory.owner
        ):
            continue
        # The one that says more stays; of two alike, the older.
        kept, retired = sorted((memory, other), key=lambda it: (-_length(it), it.created_at, it.id))
        similarity = above_baseline(cosine, baseline)
        twin = gates.Neighbour(kept.id, kept.content.body, similarity, waiting=False)
        same = [finding.gate for finding in gates.Comparer().compare(retired.content.body, [twin])]
        if same == ["duplicate"] and not _were_kept_apart(store, memory, other):
            return retired, kept
    return None


def _mergeable(store: Store, memory_id: str) -> Memory | None:
    memory = memories.get(store, memory_id)
    if memory is None or memory.status != "active" or memory.period() != "current":
        return None
    # A turn of a conversation means something by its place, and nobody reviews end users' facts.
    if (
        memory.content.thread
        or memory.content.subject
        or candidates.in_open_merge(store, memory_id)
    ):
        return None
    return memory


def _length(memory: Memory) -> int:
    return len(memory.content.body) // 40


def _were_kept_apart(store: Store, one: Memory, other: Memory) -> bool:
    """A reviewer saw them side by side, and approved the second all the same."""
    for memory, twin in ((one, other), (other, one)):
        candidate = candidates.get(store, memory.id)
        if candidate and any(finding.memory_id == twin.id for finding in candidate.findings):
            return True
    return False
