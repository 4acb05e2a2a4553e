"""Handoffs, checkpoints and tasks whose text is held from other agents."""

from starlette.responses import Response

from memsteward_syncd.console.pages.forgetting import erased
from memsteward_syncd.console.pages.queue import frame
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.gates import inspect_text
from memsteward_syncd.governance import working_state
from memsteward_syncd.home.errors import StaleError, UsageError
from memsteward_syncd.store import work
from memsteward_syncd.store.work import WorkEvent

_A_PAGE = 20


def show(visit: Visit) -> Response:
    held = working_state.texts(visit.host.store, held_only=True)
    page = visit.paged(_A_PAGE, lambda limit, offset: held[offset : offset + limit])
    goals = {event.id: _goal(visit, event) for event in page.rows}
    return visit.show(
        "held_work.html",
        cards=page.rows,
        goals=goals,
        # Findings that have been through the hub no longer say where in the text they are.
        inspect=inspect_text,
        **frame(visit, page, "held"),
    )


def decide(visit: Visit) -> Response:
    store, decision = visit.host.store, visit.given("decision")
    if decision not in ("release", "erase"):
        raise UsageError("That is not a decision. Load the page again.")
    with store.transaction():
        with visit.viewing():
            event = work.get(store, visit.names["id"])
        if event is None or event.verdict != whole_number("seen", visit.given("seen")):
            raise StaleError("This text was already released or erased elsewhere.")
        operation = working_state.release if decision == "release" else working_state.drop
        operation(visit.steward, event.id)
    told = f"The {event.type}’s text is {decision}d."
    if decision == "erase":
        return erased(visit, told, "/review/held")
    visit.session.decisions.append(event.model_copy(update={"fields": None}))
    return visit.done(told, "/review/held", undoable=True)


def _goal(visit: Visit, event: WorkEvent) -> str | None:
    """Of the task that a later text, such as a blocker, belongs to."""
    if "goal" in (event.fields or {}):
        return None
    goals = [(it.fields or {}).get("goal") for it in work.of(visit.host.store, event.item_id)]
    return next((str(goal) for goal in reversed(goals) if goal), None)
