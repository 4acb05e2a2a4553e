"""Starts everything that `memsteward up` runs, and stops it again."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from memsteward_syncd.console import serve_console
from memsteward_syncd.daemon.loops import Alerts, Chores, repeating
from memsteward_syncd.daemon.metrics import Metrics
from memsteward_syncd.daemon.polling import Poller
from memsteward_syncd.daemon.watch import Watch
from memsteward_syncd.gateway import GatewayServer
from memsteward_syncd.gateway.server import listen
from memsteward_syncd.home import Home, presence
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.home.local import GatewaySettings
from memsteward_syncd.home.presence import Presence
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubConnection
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.embedding import for_queries
from memsteward_syncd.operations.alerts.notifier import Notifier
from memsteward_syncd.operations.recovery import restoring, rights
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
        # A request needs the interpreter a dozen times. While the gates are busy, each of these
        # waits for one interval, by default 5 ms.
        sys.setswitchinterval(0.0002)
        host = stack.enter_context(Host(home, hub=HubConnection(home, progress=progress)))
        stack.callback(_stop_embedded_hub, host)
        set_up(host)
        host.steward.policy()
        rights.mend(host.hub)
        restoring.finish_interrupted(host)
        host.flush()
        _warm_up(host, progress)

        def own_host() -> Host:
            return stack.enter_context(Host(home, actor="scheduler"))

        poller = Poller(host)
        watch = Watch(own_host(), poller.problems)
        metrics = Metrics(own_host(), watch)
        chores = Chores(own_host(), metrics)
        alerts = Alerts(Notifier(own_host(), watch.lasting_problems))
        app = gateway_app(host, watch.is_healthy, metrics.count_request)
        gateway = stack.enter_context(GatewayServer(app, address.host, address.port))
        here = Presence(
            pid=os.getpid(),
            url=gateway.url,
            anon_key=anon_key(host),
            console_url=stack.enter_context(serve_console(home)),
            metrics_url=stack.enter_context(metrics.served()),
        )
        stack.enter_context(repeating([poller, chores, alerts]))
        presence.announce(home, here)
        yield here


def _warm_up(host: Host, progress: Callable[[str], None]) -> None:
    progress(f"Loading the embedding model {host.embedder.model} (fetched on first use) ...")
    try:
        host.embedder.embed_query("ready")
        for_queries(host.embedder).embed_query("ready")
    except EmbeddingError as error:
        log.warning("Searching by keyword alone for now: %s", error)


def _stop_embedded_hub(host: Host) -> None:
    # Asked at the end, since `connect` may have changed the hub meanwhile.
    if host.hub.settings.kind == "embedded":
        EmbeddedHub(host.home).stop()
