"""Erasing a memory or a candidate for good."""

from starlette.responses import Response

from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.domain.records import Candidate, Memory
from memsteward_syncd.governance import erasure, relatives
from memsteward_syncd.home.errors import UsageError
from memsteward_syncd.operations import erasing, syncing
from memsteward_syncd.store import memories, served


def show(visit: Visit) -> Response:
    store, item = visit.host.store, _item(visit)
    readers = {reader["agent"] for reader in served.readers(store, item.id)}
    return visit.show(
        "forget.html",
        item=item,
        noun=_noun(item),
        seen=_version(item),
        readers=[name for name in (*visit.agents, None) if name in readers],
        relatives=relatives.find(store, [item.id]),
    )


def forget(visit: Visit) -> Response:
    host = visit.host
    with host.store.transaction():
        item = _item(visit)
        require_confirmation(visit)
        if _version(item) != whole_number("seen", visit.given("seen")):
            raise UsageError(f"Nothing was erased: the {_noun(item)} was changed elsewhere.")
        with visit.viewing():
            also = [erasure.resolve(visit.steward, it) for it in visit.form.getlist("also")]
        erasure.erase_all(visit.steward, [item.id, *also])
    more = f" and {len(also):,} more" if also else ""
    onward = "/memories" if isinstance(item, Memory) else "/review/decided"
    return erased(visit, f"Forgot {_noun(item)} {item.id}{more}.", onward)


def require_confirmation(visit: Visit) -> None:
    if visit.given("confirmation").strip().lower() != "forget":
        raise UsageError("Nothing was erased. Type “forget” to confirm.")


def erased(visit: Visit, told: str, onward: str) -> Response:
    """Tell the hub, and clear the text out of the home's files."""
    try:
        return visit.done(told, onward)
    finally:
        syncing.finish_erasure(visit.host)
        erasing.clear_leftovers(visit.host.home)


def _item(visit: Visit) -> Memory | Candidate:
    """A candidate that became a memory stands for that memory."""
    if visit.path.startswith("/memories"):
        return visit.memory(visit.names["id"])
    whole_id = erasure.resolve(visit.steward, visit.card(visit.names["id"]).candidate.id)
    is_memory = memories.get(visit.host.store, whole_id)
    return visit.memory(whole_id) if is_memory else visit.card(whole_id).candidate


def _noun(item: Memory | Candidate) -> str:
    return "memory" if isinstance(item, Memory) else "candidate"


def _version(item: Memory | Candidate) -> int:
    return item.revision if isinstance(item, Memory) else item.version
