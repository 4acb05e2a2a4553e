"""The daemon's threads. They pause by the monotonic clock, so setting the time stops none."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from memsteward_syncd.daemon.metrics import Metrics
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations.alerts.notifier import Notifier
from memsteward_syncd.operations.jobs import JOBS, STOPPING
from memsteward_syncd.sync import backoff

log = logging.getLogger(__name__)

# Does some work, and returns the seconds until it wants to be called again.
Loop = Callable[[], float]

_AFTER_A_CRASH = 5
_ALERT_SECONDS = 15
_RETRY_SECONDS = 30


@contextmanager
def repeating(loops: Sequence[Loop]) -> Iterator[None]:
    """A thread each: a Host serves one thread at a time, and nothing holds up the sync."""
    STOPPING.clear()
    threads = [threading.Thread(target=_repeat, args=[loop], daemon=True) for loop in loops]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        STOPPING.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        STOPPING.clear()


def _repeat(loop: Loop) -> None:
    pause = 0.0
    while not STOPPING.wait(pause):
        try:
            pause = loop()
        except Exception:
            log.exception("A task of the daemon broke, and will be tried again")
            pause = _AFTER_A_CRASH


class Chores:
    def __init__(self, host: Host, metrics: Metrics) -> None:
        self._host, self._metrics = host, metrics
        self._due = dict.fromkeys(JOBS, 0.0)

    def __call__(self) -> float:
        job = min(self._due, key=self._due.__getitem__)
        self._due[job] = time.monotonic() + job.every_seconds
        if failure := job.run(self._host):
            log.warning("The %s job failed: %s", job.name, failure)
        self._metrics.count_job(job.name, failed=bool(failure))
        pause = min(job.every_seconds, _RETRY_SECONDS) if failure else job.every_seconds
        self._due[job] = time.monotonic() + pause
        return min(self._due.values()) - time.monotonic()


class Alerts:
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        self._failures = 0

    def __call__(self) -> float:
        try:
            self._notifier.notify()
        except HostError as error:
            log.warning("%s", error)
            self._failures += 1
            return backoff.delay(self._failures, first=2, longest=600)
        self._failures = 0
        return _ALERT_SECONDS
