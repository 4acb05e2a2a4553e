"""One candidate, and the decisions on it or on many."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from starlette.responses import Response

from memsteward_syncd.console import editing
from memsteward_syncd.console.comparison import comparisons
from memsteward_syncd.console.pages.queue import MOST_AT_ONCE
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.sessions import Notice
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance import cards, review
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, StaleError, UsageError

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


def show_card(visit: Visit) -> Response:
    card = visit.card(visit.names["id"])
    return visit.show("candidate.html", card=card, compared=comparisons(visit, card))


def decide(visit: Visit) -> Response:
    decision, _, other = visit.given("decision").partition(":")
    with _keeping_the_reason(visit, visit.names["id"]), visit.host.store.transaction():
        card = visit.card(visit.names["id"])
        seen = _whole_seen(visit, card, visit.given("seen"))
        decided = _carry_out(
            visit, card.candidate.id, decision, other and visit.memory(other).id, seen
        )
    return _decided(visit, [decided], f"{_DONE[decision]}: {card.title}")


def decide_many(visit: Visit) -> Response:
    """All of them or, if one is refused, none."""
    decision = visit.given("decision")
    if decision not in ("approve", "reject", "defer"):
        raise UsageError("Several candidates can be approved, rejected or deferred.")
    chosen = dict(choice.partition(":")[::2] for choice in visit.form.getlist("chosen"))
    if not 0 < len(chosen) <= MOST_AT_ONCE:
        raise UsageError(f"Select 1 to {MOST_AT_ONCE} candidates first.")
    with _keeping_the_reason(visit, "bulk"), visit.host.store.transaction():
        whole_ids = []
        # Before any is decided, since one decision can change another's card.
        for candidate_id, seen in chosen.items():
            card = visit.card(candidate_id)
            if card.seen != seen:
                raise StaleError(
                    f"Nothing was decided: “{card.title}” was decided or changed elsewhere."
                )
            whole_ids.append(card.candidate.id)
        decided = [_carry_out(visit, it, decision, "", None) for it in whole_ids]
    return _decided(visit, decided, f"{_DONE[decision]} {counted(len(decided), 'candidate')}.")


def show_edit(visit: Visit) -> Response:
    return _edit_form(visit, visit.card(visit.names["id"]))


def approve_edited(visit: Visit) -> Response:
    card, seen = visit.card(visit.names["id"]), visit.given("seen")
    replaced = visit.form.get("replaces")
    try:
        approved = review.approve(
            visit.steward,
            card.candidate.id,
            supersede=visit.memory(replaced).id if replaced else None,
            keep_both=replaced == "",
            edits=editing.changes(_proposed(card), visit.form),
            force="force" in visit.form,
            accept_findings="accept_findings" in visit.form,
            seen=_whole_seen(visit, card, seen),
        )
    except HostError as error:
        return _edit_form(visit, card, error)
    title = cards.card(visit.steward, approved).title
    return _decided(visit, [approved], f"Approved as edited: {title}")


def _carry_out(
    visit: Visit, candidate_id: str, decision: str, other: str, seen: str | None
) -> Candidate:
    steward, form = visit.steward, visit.form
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


def _edit_form(visit: Visit, card: cards.Card, error: HostError | None = None) -> Response:
    """It shows the card as it is now, so a form that was refused as stale can be sent again."""
    if card.candidate.status != "pending" and error is None:
        visit.tell(Notice("This candidate was already decided.", "warn"))
        return visit.go(f"/review/{card.candidate.id}")
    onward = visit.form.get("onward") or visit.asked("onward") or "/review"
    return editing.show_form(
        visit,
        _proposed(card),
        error,
        card=card,
        compared=comparisons(visit, card),
        seen=card.seen,
        onward=onward,
    )


def _proposed(card: cards.Card) -> Proposal:
    if card.candidate.content is None:
        raise UsageError("This candidate proposes no text to edit.")
    return card.candidate.content


def _whole_seen(visit: Visit, card: cards.Card, seen: str) -> str:
    """A reviewer's card leaves out related memories of other namespaces, and so does its token."""
    return cards.card(visit.steward, card.candidate).seen if seen == card.seen else seen


@contextmanager
def _keeping_the_reason(visit: Visit, key: str) -> Iterator[None]:
    """If the decision is refused, the page offers the reason again."""
    visit.session.reasons = {key: visit.form.get("reason", "")}
    yield
    visit.session.reasons = {}
