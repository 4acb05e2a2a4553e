"""The waiting candidates in the order in which a person should look at them."""

from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance.cards import Card
from memsteward_syncd.store import candidates
from memsteward_syncd.store.database import Store


def ranked(
    store: Store, chosen: candidates.Filter, *, limit: int = -1, offset: int = 0
) -> list[Candidate]:
    ids = candidates.ranked(store, chosen, limit=limit, offset=offset)
    return [found for candidate_id in ids if (found := candidates.get(store, candidate_id))]


def counterpart(shown: Card) -> Memory | Candidate | None:
    """What to show a candidate beside: the first related item whose text is not its own."""
    own = None if shown.candidate.content else shown.candidate.target_id
    return next((other for other in shown.related if other.id != own), None)
