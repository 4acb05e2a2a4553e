"""Runs the sync step again and again: soon after activity, less often when idle or failing."""

import logging
import sqlite3
import threading
from datetime import timedelta

from apscheduler.schedulers.base import BaseScheduler

from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.sync import backoff

log = logging.getLogger(__name__)

EXECUTOR = "sync"

_BUSY_SECONDS = 0.05
# A poll of the embedded hub costs a millisecond; one of a remote hub is a request on a quota.
_IDLE_SECONDS = {"embedded": 0.4, "database": 2.0, "supabase": 5.0}
_FAILING_SECONDS = {"embedded": 5.0, "database": 30.0, "supabase": 60.0}


class Poller:
    def __init__(self, host: Host, scheduler: BaseScheduler, stopping: threading.Event) -> None:
        self._host = host
        self._scheduler = scheduler
        self._stopping = stopping
        self._pause = _BUSY_SECONDS
        self._failures = 0
        self._stuck = False

    def is_healthy(self) -> bool:
        return not self._failures and not self._stuck

    def schedule(self, seconds: float = 0) -> None:
        if not self._stopping.is_set():
            at = clock.now() + timedelta(seconds=seconds)
            self._scheduler.add_job(self._poll, "date", run_date=at, executor=EXECUTOR, name="sync")

    def _poll(self) -> None:
        kind = self._host.hub.settings.kind
        failures = self._failures + 1
        pause = backoff.delay(self._failures, first=0.5, longest=_FAILING_SECONDS[kind])
        try:
            active = self._sync()
            self._pause = _BUSY_SECONDS if active else min(self._pause * 1.5, _IDLE_SECONDS[kind])
            failures, pause = 0, self._pause
        except (HostError, sqlite3.OperationalError, OSError) as error:
            log.warning("Sync failed: %s", error, extra={"facts": {"failures": failures}})
        finally:
            # Also after an error that nobody expected, which the scheduler logs.
            self._failures = failures
            self.schedule(pause)

    def _sync(self) -> bool:
        moved = syncing.sync(self._host, thorough=False, interrupted=self._stopping.is_set)
        self._stuck = bool(moved.stuck)
        active = bool(moved.pulled or moved.pushed or moved.working_state)
        if active or self._failures:
            log.info("Synced", extra={"facts": {"pulled": moved.pulled, "pushed": moved.pushed}})
        return active
