"""Taking decisions back."""

from collections.abc import Mapping

from starlette.responses import Response

from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.governance import review, working_state
from memsteward_syncd.home.errors import StaleError, UsageError
from memsteward_syncd.store.work import WorkEvent


def undo_last(visit: Visit) -> Response:
    if not visit.session.decisions:
        raise UsageError("Nothing is left to undo here. Earlier decisions are under Decided.")
    last = visit.session.decisions.pop()
    if not isinstance(last, WorkEvent):
        return _undo(visit, last)
    working_state.hold_again(visit.steward, last)
    told = f"Undone: the {last.type} of {last.agent} is held again."
    return visit.done(told, f"/review/held#card-{last.id}")


def undo(visit: Visit) -> Response:
    candidate_id = visit.card(visit.names["id"]).candidate.id
    answer = _undo(visit, {candidate_id: whole_number("version", visit.given("version"))})
    for decision in list(visit.session.decisions):
        if isinstance(decision, dict) and candidate_id in decision:
            del decision[candidate_id]
            if not decision:
                visit.session.decisions.remove(decision)
    return answer


def _undo(visit: Visit, versions: Mapping[str, int]) -> Response:
    """Of a bulk decision, those that were changed since stay as they are."""
    with visit.host.store.transaction():
        cards = [visit.card(candidate_id) for candidate_id in versions]
        intact = [card for card in cards if card.candidate.version == versions[card.candidate.id]]
        if not intact:
            raise StaleError(f"Nothing was undone: “{cards[0].title}” was changed elsewhere.")
        for card in reversed(intact):
            review.undo(visit.steward, card.candidate.id)
    waits = counted(len(intact), "candidate waits", "candidates wait")
    left = f" {len(cards) - len(intact):,} changed elsewhere." if intact != cards else ""
    named = f"{intact[0].title}{' …' if intact[1:] else ''}"
    back = visit.form.get("back", "/review").partition("#")[0]
    return visit.done(
        f"Undone: {waits} again.{left} “{named}”", f"{back}#card-{intact[0].candidate.id}"
    )
