"""The daily report, with the last two weeks' flow."""

from starlette.responses import Response

from memsteward_syncd.console import charts
from memsteward_syncd.console.rendering import counted
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.report.compose import compose
from memsteward_syncd.store.work import count_held


def show(visit: Visit) -> Response:
    report = compose(visit.host)
    return visit.show(
        "today.html",
        report=report,
        other_conflicts=[it for it in report.conflicts if it not in report.decisions],
        daily_totals=charts.daily_totals,
        held=count_held(visit.host.store),
        days=charts.flow(visit.host.store),
    )


def sync(visit: Visit) -> Response:
    moved = syncing.sync(visit.host)
    return visit.done(f"Synced: {counted(moved.pulled, 'proposal')} pulled.", "/")
