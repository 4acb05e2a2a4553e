"""The daemon's chores. Each is called often and works out from stored state whether it is due,
which also catches up after sleep or downtime."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass

from memsteward_syncd.exchange.capture.following import follow_sources
from memsteward_syncd.exchange.projection.upkeep import keep_current
from memsteward_syncd.governance.graph.index import catch_up
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.host import Host
from memsteward_syncd.operations import word_vectors
from memsteward_syncd.operations.curation.passes import curate_if_due
from memsteward_syncd.operations.recovery.backups import back_up_if_due
from memsteward_syncd.operations.report.schedule import write_if_due

log = logging.getLogger(__name__)

# Set while the daemon shuts down, which waits for a running chore. A long one should look at it.
STOPPING = threading.Event()


@dataclass(frozen=True)
class Job:
    name: str
    every_seconds: int
    work: Callable[[Host], object]

    def run(self, host: Host) -> None:
        try:
            self.work(host)
        except (HostError, sqlite3.OperationalError, OSError) as error:
            log.warning("The %s job failed: %s", self.name, error)


WORD_VECTORS = Job("word vectors", 15, lambda host: word_vectors.build(host, STOPPING.is_set))
JOBS: tuple[Job, ...] = (
    Job("sources", 5, lambda host: follow_sources(host, STOPPING.is_set) and host.flush()),
    Job("projections", 5, lambda host: keep_current(host.steward)),
    Job("graph", 30, lambda host: catch_up(host.store, STOPPING.is_set)),
    Job("report", 30, write_if_due),
    Job("curation", 60, curate_if_due),
    Job("backup", 60, back_up_if_due),
    WORD_VECTORS,
)
