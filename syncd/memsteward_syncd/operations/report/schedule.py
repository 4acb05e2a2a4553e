"""Writes the day's report once its time has come, however late the daemon is."""

import logging
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations.report import files
from memsteward_syncd.operations.report.compose import compose
from memsteward_syncd.operations.report.settings import ReportSettings
from memsteward_syncd.store import audit

log = logging.getLogger(__name__)

_REPORTED_UNTIL = "reported_until"


def write_if_due(host: Host) -> date | None:
    """Each report starts where the last ended, so one report covers any days that were missed."""
    settings, store, now = ReportSettings.load(host.home), host.store, clock.now()
    day, due = _latest_slot(settings, now)
    last = store.meta(_REPORTED_UNTIL) or audit.started_at(store)
    if not settings.enabled or last is None:
        return None
    since = datetime.fromisoformat(last)
    if since > now + timedelta(days=1):
        # The clock was wrong when the last report was written.
        since = due - timedelta(days=1)
    if since >= due:
        return None
    with files.lock(host.home):
        with suppress(HostError):
            # The operator moved the time to later in a day that has its report.
            since = min(since, files.load(host.home, day).since)
        files.save(host.home, day, compose(host, since, now), settings)
        files.remove_before(host.home, day - timedelta(days=settings.keep_days))
    store.set_meta(_REPORTED_UNTIL, clock.stamp(now))
    log.info("The daily report is ready: memsteward report --date %s", day)
    return day


def _latest_slot(settings: ReportSettings, now: datetime) -> tuple[date, datetime]:
    zone, at = settings.zone(), time.fromisoformat(settings.time)
    day = now.astimezone(zone).date()
    while (due := datetime.combine(day, at, zone).astimezone(UTC)) > now:
        day -= timedelta(days=1)
    return day, due
