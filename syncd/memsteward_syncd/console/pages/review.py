"""The queue, and the decisions on it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from starlette.responses import Response

from memsteward_syncd.console import editing
from memsteward_syncd.console.comparison import comparisons
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.sessions import Notice
from memsteward_syncd.console.visit import Page, Visit, whole_number
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance import cards, review
from memsteward_syncd.governance.ranking import ranked
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError, UsageError
from memsteward_syncd.store import agents, candidates, work

_CARDS_A_PAGE = 20
_ROWS_A_PAGE = 50
_MOST_AT_ONCE = 500
_LONGEST_DEFERRAL_DAYS = 365
_USUAL_REASON = "Rejected in review."
_DONE = {
    "approve": "Approved",
    "keep_both": "Approved, keeping both",
    "supersede": "Approved in place of the old memory",
    "merge": "Merged",
    "reject": "Rejected",
    "defer": "Deferred",
}


def show_queue(visit: Visit) -> Response:
    page = _due(visit, _CARDS_A_PAGE)
    if page.number > 1 and not page.rows:
        return visit.go(visit.here(page=None))
    return _show_cards(visit, page, "waiting")


def show_deferred(visit: Visit) -> Response:
    fetch = partial(candidates.deferred, visit.host.store, at=clock.now())
    return _show_cards(visit, visit.paged(_CARDS_A_PAGE, fetch), "deferred")


def show_bulk(visit: Visit) -> Response:
    return _show_rows(visit, _due(visit, _MOST_AT_ONCE), "bulk")


def show_decided(visit: Visit) -> Response:
    fetch = partial(candidates.decided, visit.host.store)
    return _show_rows(visit, visit.paged(_ROWS_A_PAGE, fetch), "decided")


def show_card(visit: Visit) -> Response:
    card = _card(visit, visit.names["id"])
    return visit.show("candidate.html", card=card, compared=comparisons(card))


def decide(visit: Visit) -> Response:
    decision, _, other = visit.given("decision").partition(":")
    with visit.host.store.transaction():
        card = _card(visit, visit.names["id"])
        decided = _carry_out(visit, card.candidate.id, decision, other, visit.given("seen"))
    return _decided(visit, [decided], f"{_DONE[decision]}: {card.title}")


def decide_many(visit: Visit) -> Response:
    """All of them or, if one is refused, none."""
    decision = visit.given("decision")
    if decision not in ("approve", "reject", "defer"):
        raise UsageError("Several candidates can be approved, rejected or deferred.")
    chosen = dict(choice.partition(":")[::2] for choice in visit.form.getlist("chosen"))
    if not 0 < len(chosen) <= _MOST_AT_ONCE:
        raise UsageError(f"Select 1 to {_MOST_AT_ONCE} candidates first.")
    with visit.host.store.transaction():
        # Before any is decided, since one decision can change another's card.
        for candidate_id, seen in chosen.items():
            card = _card(visit, candidate_id)
            if card.seen != seen:
                raise StaleError(
                    f"Nothing was decided: “{card.title}” was decided or changed elsewhere."
                )
        decided = [_carry_out(visit, candidate_id, decision, "", None) for candidate_id in chosen]
    return _decided(visit, decided, f"{_DONE[decision]} {counted(len(decided), 'candidate')}.")


def show_edit(visit: Visit) -> Response:
    card = _card(visit, visit.names["id"])
    return _edit_form(visit, card, card.seen)


def approve_edited(visit: Visit) -> Response:
    card, seen = _card(visit, visit.names["id"]), visit.given("seen")
    replaced = visit.form.get("replaces")
    try:
        approved = review.approve(
            visit.host.steward,
            card.candidate.id,
            supersede=replaced or None,
            keep_both=replaced == "",
            edits=editing.changes(_proposed(card), visit.form),
            force="force" in visit.form,
            accept_findings="accept_findings" in visit.form,
            seen=seen,
        )
    except HostError as error:
        return _edit_form(visit, card, seen, error)
    title = cards.card(visit.host.steward, approved).title
    return _decided(visit, [approved], f"Approved as edited: {title}")


def undo_last(visit: Visit) -> Response:
    if not visit.session.decisions:
        raise UsageError("Nothing is left to undo here. Earlier decisions are under Decided.")
    return _undo(visit, visit.session.decisions.pop())


def undo(visit: Visit) -> Response:
    return _undo(visit, {visit.names["id"]: whole_number("version", visit.given("version"))})


def _undo(visit: Visit, versions: Mapping[str, int]) -> Response:
    store = visit.host.store
    with store.transaction():
        for candidate_id, version in versions.items():
            if candidates.require(store, candidate_id).version != version:
                raise StaleError(
                    f"Nothing was undone: candidate {candidate_id} was changed elsewhere."
                )
        reopened = [review.undo(visit.host.steward, it) for it in reversed(list(versions))]
    waits = counted(len(reopened), "candidate waits", "candidates wait")
    back = visit.form.get("back", "/review").partition("#")[0]
    return visit.done(f"Undone: {waits} again.", f"{back}#card-{reopened[-1].id}")


def _carry_out(
    visit: Visit, candidate_id: str, decision: str, other: str, seen: str | None
) -> Candidate:
    steward, form = visit.host.steward, visit.form
    match decision:
        case "approve":
            return review.approve(steward, candidate_id, force="force" in form, seen=seen)
        case "keep_both":
            return review.approve(steward, candidate_id, keep_both=True, seen=seen)
        case "supersede" if other:
            return review.approve(steward, candidate_id, supersede=other, seen=seen)
        case "merge" if other:
            return review.merge(steward, candidate_id, other, seen=seen)
        case "reject":
            reason = form.get("reason", "").strip() or _USUAL_REASON
            return review.reject(steward, candidate_id, reason, seen=seen)
        case "defer":
            days = whole_number("days", form.get("days", "1"))
            if not 1 <= days <= _LONGEST_DEFERRAL_DAYS:
                raise UsageError(f"Defer for 1 to {_LONGEST_DEFERRAL_DAYS} days.")
            until = clock.now() + timedelta(days=days)
            return review.defer(steward, candidate_id, until, seen=seen)
    raise UsageError("That is not a decision. Load the page again.")


def _decided(visit: Visit, decided: Sequence[Candidate], text: str) -> Response:
    visit.session.decisions.append({candidate.id: candidate.version for candidate in decided})
    onward = visit.form.get("onward") or visit.form.get("back", "/review")
    return visit.done(text, onward, undoable=True)


def _edit_form(
    visit: Visit, card: cards.Card, seen: str, error: HostError | None = None
) -> Response:
    if card.candidate.status != "pending" and error is None:
        visit.tell(Notice("This candidate was already decided.", "warn"))
        return visit.go(f"/review/{card.candidate.id}")
    onward = visit.form.get("onward") or visit.asked("onward") or "/review"
    return editing.show_form(
        visit,
        _proposed(card),
        error,
        card=card,
        compared=comparisons(card),
        seen=seen,
        onward=onward,
    )


def _proposed(card: cards.Card) -> Proposal:
    if card.candidate.content is None:
        raise UsageError("This candidate proposes no text to edit.")
    return card.candidate.content


def _card(visit: Visit, candidate_id: str) -> cards.Card:
    return cards.card(visit.host.steward, candidates.require(visit.host.store, candidate_id))


def _due(visit: Visit, size: int) -> Page[Candidate]:
    chosen = candidates.Filter(
        namespace=visit.asked("namespace"),
        agent=visit.asked("agent"),
        gate=visit.asked("gate"),
        via=visit.asked("via"),
        include_deferred=False,
    )
    store = visit.host.store
    return visit.paged(
        size, lambda limit, offset: ranked(store, chosen, limit=limit, offset=offset)
    )


def _show_cards(visit: Visit, page: Page[Candidate], tab: str) -> Response:
    shown = [cards.card(visit.host.steward, candidate) for candidate in page.rows]
    compared = {card.candidate.id: comparisons(card, brief=True) for card in shown}
    return visit.show("review.html", cards=shown, compared=compared, **frame(visit, page, tab))


def _show_rows(visit: Visit, page: Page[Candidate], tab: str) -> Response:
    shown = [cards.card(visit.host.steward, candidate) for candidate in page.rows]
    return visit.show("review_rows.html", cards=shown, **frame(visit, page, tab))


def frame(visit: Visit, page: Page[Any], tab: str) -> dict[str, Any]:
    """What review_frame.html needs."""
    store = visit.host.store
    return {
        "page": page,
        "tab": tab,
        "pending": candidates.count_waiting(store),
        "held": work.count_held(store),
        "namespaces": [namespace.name for namespace in agents.namespaces(store)],
        "agents": [agent.name for agent in agents.every(store)],
        "ways_in": candidates.ways_in(store),
    }
