"""A whole sync: the exchange with the hub, then what an erasure still owes on disk."""

from collections.abc import Callable

from memsteward_syncd.governance.erasure import SCRUB_PENDING
from memsteward_syncd.home import scratch
from memsteward_syncd.host import Host
from memsteward_syncd.operations.report.files import erase_forgotten
from memsteward_syncd.sync.pull import Observe, Row
from memsteward_syncd.sync.step import Moved


def sync(
    host: Host, *, thorough: bool = True, interrupted: Callable[[], bool] = lambda: False
) -> Moved:
    try:
        return exchange(host, thorough, interrupted)
    finally:
        finish_erasure(host)


def exchange(host: Host, thorough: bool, interrupted: Callable[[], bool]) -> Moved:
    return host.step(interrupted).sync(thorough=thorough, observe=observer(host, interrupted))


def observer(host: Host, interrupted: Callable[[], bool] = lambda: False) -> Observe:
    def observe(messages: list[Row]) -> list[Row]:
        from memsteward_syncd.exchange.capture.conversations import proposals_in

        # A model takes its time. To ask shows the daemon that the sync gets on.
        return proposals_in(messages, host.home, by_rules=interrupted())

    return observe


def finish_erasure(host: Host) -> None:
    """Clear erased text out of the host's files."""
    store = host.store
    if pending := store.meta(SCRUB_PENDING):
        from memsteward_syncd.exchange.projection import upkeep

        upkeep.erase_forgotten(host.steward)
        erase_forgotten(host.home, store)
        scratch.clear(host.home)
        store.scrub()
        with store.transaction():
            if store.meta(SCRUB_PENDING) == pending:
                store.set_meta(SCRUB_PENDING, None)
