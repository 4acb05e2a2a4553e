"""Starts everything that `memsteward up` runs, and stops it again."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from memsteward_syncd.console import serve_console
from memsteward_syncd.daemon.polling import EXECUTOR, Poller
from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.gateway.server import listen
from memsteward_syncd.home import Home, clock, presence
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.home.local import GatewaySettings
from memsteward_syncd.home.presence import Presence
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubConnection
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.embedding import for_queries
from memsteward_syncd.operations.jobs import JOBS, STOPPING
from memsteward_syncd.operations.serving import anon_key, gateway_app
from memsteward_syncd.operations.setup import set_up

log = logging.getLogger(__name__)


@contextmanager
def running(
    home: Home, address: GatewaySettings, progress: Callable[[str], None] = lambda _: None
) -> Iterator[Presence]:
    """Serve for as long as the block lasts. Leaving it also stops the embedded hub."""
    with presence.claim(home.create(), os.getpid()), serve(home, address, progress) as here:
        yield here


@contextmanager
def serve(
    home: Home, address: GatewaySettings, progress: Callable[[str], None]
) -> Iterator[Presence]:
    """`running`, for a caller that has claimed the home already."""
    with ExitStack() as stack:
        # A port in use is reported before anything slow begins.
        listen(address.host, address.port).close()
        host = stack.enter_context(Host(home, hub=HubConnection(home, progress=progress)))
        stack.callback(_stop_embedded_hub, host)
        set_up(host)
        host.steward.policy()
        host.flush()
        _warm_up(host, progress)
        stopping, scheduler = threading.Event(), _scheduler()
        poller = Poller(host, scheduler, stopping)
        app = gateway_app(host, poller.is_healthy)
        gateway = stack.enter_context(GatewayServer(app, address.host, address.port))
        sign_in = stack.enter_context(serve_console(home))
        here = Presence(
            pid=os.getpid(), url=gateway.url, anon_key=anon_key(host), console_url=sign_in
        )
        _schedule_jobs(scheduler, stack.enter_context(Host(home, actor="scheduler")))
        scheduler.start()
        stack.callback(_stop, scheduler, stopping)
        poller.schedule()
        presence.announce(home, here)
        yield here


def _warm_up(host: Host, progress: Callable[[str], None]) -> None:
    progress(f"Loading the embedding model {host.embedder.model} (fetched on first use) ...")
    try:
        host.embedder.embed_query("ready")
        for_queries(host.embedder).embed_query("ready")
    except EmbeddingError as error:
        log.warning("Searching by keyword alone for now: %s", error)


def _scheduler() -> BackgroundScheduler:
    # One thread each: a Host serves one thread at a time, and no chore holds up the sync.
    return BackgroundScheduler(
        executors={"default": ThreadPoolExecutor(1), EXECUTOR: ThreadPoolExecutor(1)},
        job_defaults={"misfire_grace_time": None, "coalesce": True},
        timezone="UTC",
    )


def _schedule_jobs(scheduler: BackgroundScheduler, host: Host) -> None:
    STOPPING.clear()
    for job in JOBS:
        scheduler.add_job(
            job.run,
            "interval",
            args=[host],
            seconds=job.every_seconds,
            next_run_time=clock.now(),
            name=job.name,
        )


def _stop(scheduler: BackgroundScheduler, stopping: threading.Event) -> None:
    stopping.set()
    STOPPING.set()
    scheduler.shutdown()


def _stop_embedded_hub(host: Host) -> None:
    # Asked at the end, since `connect` may have changed the hub meanwhile.
    if host.hub.settings.kind == "embedded":
        EmbeddedHub(host.home).stop()
