"""The chores of the daemon and of `memsteward sync`. Each is called often and works out from stored
state whether it is due, which also catches up after sleep or downtime."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock

from memsteward_syncd.exchange.capture.following import follow_sources
from memsteward_syncd.exchange.projection.upkeep import keep_current
from memsteward_syncd.governance.graph.index import catch_up
from memsteward_syncd.home.errors import HostError, HubUnreachableError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import erasing, judge_model, read_log, word_vectors
from memsteward_syncd.operations.curation.passes import curate_if_due
from memsteward_syncd.operations.recovery.backups import back_up_if_due
from memsteward_syncd.operations.report.schedule import write_if_due
from memsteward_syncd.store import chores

log = logging.getLogger(__name__)

# Set while the daemon shuts down, which waits for a running chore. A long one should look at it.
STOPPING = threading.Event()


@dataclass(frozen=True)
class Job:
    name: str
    every_seconds: int
    work: Callable[[Host], object]

    def run(self, host: Host) -> str | None:
        """Returns why it failed. Health shows that until the job next succeeds."""
        failure = None
        try:
            with FileLock(host.home.lock(f"job {self.name}"), mode=0o600):
                self.work(host)
        except HubUnreachableError as error:
            # Health says so for exactly as long as it is true.
            return str(error)
        except (HostError, sqlite3.OperationalError, OSError) as error:
            failure = str(error)
        # A fault in one chore must not end the others. Its message may quote a memory.
        except Exception as error:
            log.exception("The %s job broke", self.name)
            failure = f"It ended with {type(error).__name__}."
        with suppress(sqlite3.OperationalError):
            chores.note(host.store, self.name, failure)
        return failure


def run_all(host: Host) -> dict[str, str]:
    """Returns why each job that failed did."""
    return {job.name: failure for job in JOBS if (failure := job.run(host))}


JOBS: tuple[Job, ...] = (
    Job("leftovers", 10, lambda host: erasing.clear_leftovers(host.home)),
    Job("sources", 5, lambda host: follow_sources(host, STOPPING.is_set) and host.flush()),
    Job("projections", 5, lambda host: keep_current(host.steward)),
    Job("graph", 30, lambda host: catch_up(host.store, STOPPING.is_set)),
    Job("report", 30, write_if_due),
    Job("curation", 60, curate_if_due),
    Job("backup", 60, back_up_if_due),
    Job("read log", 300, read_log.bound),
    Job("judge model", 15, lambda host: judge_model.fetch(host, STOPPING.is_set)),
    Job("word vectors", 15, lambda host: word_vectors.build(host, STOPPING.is_set)),
)
