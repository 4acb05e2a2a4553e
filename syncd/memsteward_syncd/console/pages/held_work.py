"""Handoffs, checkpoints and tasks whose text is held from other agents."""

from starlette.responses import Response

from memsteward_syncd.console.pages.review import frame
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.governance import working_state
from memsteward_syncd.home.errors import StaleError, UsageError
from memsteward_syncd.operations import syncing
from memsteward_syncd.store import work

_A_PAGE = 20


def show(visit: Visit) -> Response:
    held = working_state.texts(visit.host.store, held_only=True)
    page = visit.paged(_A_PAGE, lambda limit, offset: held[offset : offset + limit])
    return visit.show("held_work.html", cards=page.rows, **frame(visit, page, "held"))


def decide(visit: Visit) -> Response:
    host, decision = visit.host, visit.given("decision")
    if decision not in ("release", "erase"):
        raise UsageError("That is not a decision. Load the page again.")
    with host.store.transaction():
        event = work.get(host.store, visit.names["id"])
        if event is None or event.verdict != whole_number("seen", visit.given("seen")):
            raise StaleError("This text was already released or erased elsewhere.")
        operation = working_state.release if decision == "release" else working_state.drop
        operation(host.steward, event.id)
    try:
        return visit.done(f"The {event.type}’s text is {decision}d.", "/review/held")
    finally:
        syncing.finish_erasure(host)
