"""Runs the sync step again and again: soon after activity, less often when idle or failing."""

import logging
import sqlite3
import time

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.jobs import STOPPING
from memsteward_syncd.sync import backoff

log = logging.getLogger(__name__)

STALLED_SECONDS = 60

_BUSY_SECONDS = 0.05
# A poll of the embedded hub costs a millisecond; one of a remote hub is a request on a quota.
_IDLE_SECONDS = {"embedded": 0.4, "database": 2.0, "supabase": 5.0}
_FAILING_SECONDS = {"embedded": 5.0, "database": 30.0, "supabase": 60.0}


class Poller:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._pause = _BUSY_SECONDS
        self._failures = 0
        self._erase_at = 0.0
        self._failure: str | None = None
        # When it last got on with its work, or means to start again.
        self._alive_at = time.monotonic()

    def problems(self) -> list[str]:
        if (stalled := time.monotonic() - self._alive_at) > STALLED_SECONDS:
            return [f"Syncing has been stalled for {stalled:.0f} seconds."]
        return [f"The daemon's last sync failed: {self._failure}"] if self._failure else []

    def __call__(self) -> float:
        try:
            active, self._failures, self._failure = self._sync(), 0, None
            idle = _IDLE_SECONDS[self._host.hub.settings.kind]
            pause = self._pause = _BUSY_SECONDS if active else min(self._pause * 1.5, idle)
        except (HostError, sqlite3.OperationalError, OSError) as error:
            self._failures, self._failure = self._failures + 1, str(error)
            log.warning("Sync failed: %s", error, extra={"facts": {"failures": self._failures}})
            longest = _FAILING_SECONDS[self._host.hub.settings.kind]
            pause = backoff.delay(self._failures - 1, first=0.5, longest=longest)
        except Exception as error:
            self._failure = f"It ended with {type(error).__name__}."
            raise
        self._alive_at = time.monotonic() + pause
        return pause

    def _is_stopping(self) -> bool:
        """The step asks this between batches, which shows that it gets on."""
        self._alive_at = time.monotonic()
        return STOPPING.is_set()

    def _sync(self) -> bool:
        try:
            moved = syncing.exchange(self._host, False, self._is_stopping)
        finally:
            # It rewrites the whole store. However often users ask, it gets a tenth of the time.
            if (began := time.monotonic()) >= self._erase_at:
                syncing.finish_erasure(self._host)
                self._erase_at = began + 10 * (time.monotonic() - began)
        active = bool(moved.pulled or moved.pushed or moved.working_state)
        if active or self._failures:
            log.info("Synced", extra={"facts": {"pulled": moved.pulled, "pushed": moved.pushed}})
        return active or bool(self._host.ahead.todo)
