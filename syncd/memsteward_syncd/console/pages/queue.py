"""The queue, as cards, groups and rows."""

from functools import partial
from typing import Any

from starlette.responses import Response

from memsteward_syncd.console.comparison import comparisons
from memsteward_syncd.console.visit import Page, Visit
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance import cards, groups
from memsteward_syncd.governance.ranking import ranked
from memsteward_syncd.home import clock
from memsteward_syncd.store import candidates, counts

MOST_AT_ONCE = 500
_CARDS_A_PAGE = 20
_ROWS_A_PAGE = 50
_COMPARED = 1_000
_FILTERS = ("namespace", "agent", "gate", "rule", "via", "subject")


def show_waiting(visit: Visit) -> Response:
    page = _due(visit, _CARDS_A_PAGE)
    if page.number > 1 and not page.rows:
        return visit.go(visit.here(page=None))
    return _show_cards(visit, page, "waiting")


def show_deferred(visit: Visit) -> Response:
    fetch = partial(candidates.deferred, visit.host.store, at=clock.now())
    return _show_cards(visit, visit.paged(_CARDS_A_PAGE, fetch), "deferred")


def show_groups(visit: Visit) -> Response:
    now, alike = clock.now(), _alike(visit)
    rules = [rule for rule in counts.holds(visit.host.store, now, now) if rule["due"] > 1]
    page = visit.paged(_CARDS_A_PAGE, lambda limit, offset: alike[offset : offset + limit])
    return visit.show(
        "review_groups.html",
        cards=[*page.rows, *rules],
        rules=rules,
        compared=_COMPARED,
        **frame(visit, page, "groups"),
    )


def show_bulk(visit: Visit) -> Response:
    if not (member := visit.asked("like")):
        return _show_rows(visit, _due(visit, MOST_AT_ONCE), "bulk")
    group = next((it for it in _alike(visit) if any(one.id == member for one in it)), [])
    page = visit.paged(MOST_AT_ONCE, lambda limit, offset: group[offset : offset + limit])
    return _show_rows(visit, page, "bulk")


def show_decided(visit: Visit) -> Response:
    fetch = partial(candidates.decided, visit.host.store)
    return _show_rows(visit, visit.paged(_ROWS_A_PAGE, fetch), "decided")


def frame(visit: Visit, page: Page[Any], tab: str) -> dict[str, Any]:
    """What review_frame.html needs."""
    store = visit.host.store
    return {
        "page": page,
        "tab": tab,
        "chosen": _chosen(visit),
        "pending": candidates.count_waiting(store),
        "ways_in": candidates.ways_in(store),
    }


def _chosen(visit: Visit) -> dict[str, Any]:
    return {name: visit.asked(name) for name in _FILTERS}


def _due(visit: Visit, size: int) -> Page[Candidate]:
    store, chosen = visit.host.store, candidates.Filter(**_chosen(visit), include_deferred=False)
    return visit.paged(
        size, lambda limit, offset: ranked(store, chosen, limit=limit, offset=offset)
    )


def _alike(visit: Visit) -> list[list[Candidate]]:
    due = candidates.Filter(include_deferred=False)
    return groups.alike(ranked(visit.host.store, due, limit=_COMPARED))


def _show_cards(visit: Visit, page: Page[Candidate], tab: str) -> Response:
    shown = [cards.card(visit.steward, candidate) for candidate in page.rows]
    compared = {card.candidate.id: comparisons(visit, card, brief=True) for card in shown}
    return visit.show("review.html", cards=shown, compared=compared, **frame(visit, page, tab))


def _show_rows(visit: Visit, page: Page[Candidate], tab: str) -> Response:
    shown = [cards.card(visit.steward, candidate) for candidate in page.rows]
    return visit.show("review_rows.html", cards=shown, **frame(visit, page, tab))
