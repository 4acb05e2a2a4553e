"""The daily report, with the last two weeks' flow."""

from starlette.responses import Response

from memsteward_syncd.console import charts
from memsteward_syncd.console.comparison import condensed_diff
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.governance.ranking import counterpart
from memsteward_syncd.home.local import LOCAL_AGENT
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.report.compose import compose
from memsteward_syncd.operations.report.model import Decision
from memsteward_syncd.store import candidates
from memsteward_syncd.text.diff import Piece

_COMPARED_CHARACTERS = 4_000
_SHOWN_CHARACTERS = 400


def show(visit: Visit) -> Response:
    report = compose(visit.host)
    conflicts = [it for it in report.conflicts if it not in report.decisions]
    return visit.show(
        "today.html",
        report=report,
        other_conflicts=conflicts,
        differences={it.id: _difference(visit, it) for it in (*report.decisions, *conflicts)},
        daily_totals=charts.daily_totals,
        days=charts.flow(visit.host.store),
        is_new=not candidates.exist(visit.host.store),
        own_agents=[name for name in visit.agents if name != LOCAL_AGENT],
    )


def _difference(visit: Visit, decision: Decision) -> list[Piece]:
    """Two titles side by side would be cut before the word in which they differ."""
    if decision.related_id is None:
        return []
    card = visit.card(decision.id)
    other = counterpart(card)
    if not (card.content and other and other.content):
        return []
    old, new = (it.body[:_COMPARED_CHARACTERS] for it in (other.content, card.content))
    pieces = condensed_diff(old, new, context=30)
    return pieces if sum(len(piece.text) for piece in pieces) <= _SHOWN_CHARACTERS else []


def sync(visit: Visit) -> Response:
    moved = syncing.sync(visit.host)
    return visit.done(f"Synced: {counted(moved.pulled, 'proposal')} pulled.", "/")
