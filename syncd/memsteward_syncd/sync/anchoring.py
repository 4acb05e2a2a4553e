"""Checking the audit chain against the head that the hub holds."""

from dataclasses import dataclass

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.store import audit
from memsteward_syncd.store.database import Store
from memsteward_syncd.sync.link import hub_head


@dataclass(frozen=True)
class ChainCheck:
    events: int
    fault: str | None
    # Why only the store could be checked.
    hub_error: str | None


def check_chain(store: Store, hub: Transport) -> ChainCheck:
    try:
        anchor, hub_error = hub_head(hub.call("hello", {})), None
    except HostError as error:
        anchor, hub_error = None, str(error)
    return ChainCheck(audit.head(store).seq, audit.first_fault(store, anchor), hub_error)
