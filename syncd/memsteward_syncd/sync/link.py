"""One turn at the hub, taken under the sync lock: the handshake, then fenced calls."""

from typing import Any

from memsteward_syncd.home.errors import FencedError, HostError, HubRefusedError
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.store import audit, denials, inbox, outbox
from memsteward_syncd.store.database import Store

# How much of the audit chain the hub held at the last push.
HUB_AUDIT_SEQ = "hub_audit_seq"

_FENCED = "PT412"
_EVENTS_PER_CALL = 1_000
_TAKE_OVER = "To use this one, stop the other and run `memsteward take-over`."


class Link:
    def __init__(self, store: Store, hub: Transport) -> None:
        self.store = store
        self._hub = hub
        self.hello = greet(store, hub)
        if self.hello["host_id"] is None:
            self.hello = self._call("attach", {"host_id": store.host_id})
        self.head = hub_head(self.hello)
        outbox.continue_after(store, self.hello["version"])
        if self.hello["hub_id"] != store.meta("hub_id") or self.head.seq < pushed_seq(store):
            self.refill()

    def call(self, name: str, **request: Any) -> Any:
        fence = {"host_id": self.store.host_id, "audit_hash": self.head.hash}
        return self._call(name, {"fence": fence, **request})

    def apply(self, **rows: list[Any]) -> None:
        """Push rows, after the audit events and the ledger of what was taken away.

        So a stale copy of the store is fenced out, and a lost one undoes nothing that agents saw.
        """
        store = self.store
        while True:
            with store.transaction(write=False):
                denied = denials.owed(store, _EVENTS_PER_CALL)
                more_denied = len(denied) == _EVENTS_PER_CALL
                events = [] if more_denied else audit.after(store, self.head.seq, _EVENTS_PER_CALL)
            last = not more_denied and len(events) < _EVENTS_PER_CALL
            request: dict[str, Any] = {"audit": events, **(rows if last else {})}
            if denied:
                entries = [denial.model_dump() for denial in denied]
                request["denials"] = {"keys": denials.hash_keys(store), "entries": entries}
            if any(request.values()):
                self.head = hub_head(self.call("apply", **request))
            if denied:
                with store.transaction():
                    for denial in denied:
                        denials.settle(store, denial)
            if last:
                store.set_meta(HUB_AUDIT_SEQ, str(self.head.seq))
                return

    def refill(self) -> None:
        """Queue everything, for a hub that is new, emptied or restored to an earlier time."""
        with self.store.transaction():
            outbox.enqueue_all(self.store, *outbox.PRIORITY)
            denials.owe_all(self.store)
            inbox.clear_faults(self.store)
            self.store.set_meta("hub_id", self.hello["hub_id"])
            self.store.set_meta(HUB_AUDIT_SEQ, str(self.head.seq))

    def _call(self, name: str, request: dict[str, Any]) -> Any:
        try:
            return self._hub.call(name, request)
        except HubRefusedError as error:
            if error.code == _FENCED:
                raise FencedError(f"{error} {_TAKE_OVER}") from None
            raise


def greet(store: Store, hub: Transport) -> dict[str, Any]:
    """The hub's state, once it is known that this store may write to it. Changes nothing."""
    from memsteward_syncd.hub.schema import SCHEMA_VERSION

    hello: dict[str, Any] = hub.call("hello", {})
    if (found := hello["schema_version"]) != SCHEMA_VERSION:
        older = "Run the output of `memsteward db sql` in the SQL editor."
        raise HostError(
            f"The hub's schema is version {found}, but this Memsteward uses {SCHEMA_VERSION}. "
            f"{older if found < SCHEMA_VERSION else 'Upgrade Memsteward.'}"
        )
    if hello["host_id"] not in (None, store.host_id):
        raise FencedError(f"The hub belongs to another host. {_TAKE_OVER}")
    if not audit.contains(store, hub_head(hello)):
        raise FencedError(
            f"This store is a stale copy: the hub has decisions that it lacks. {_TAKE_OVER}"
        )
    return hello


def hub_head(answer: dict[str, Any]) -> audit.Head:
    return audit.Head(answer["audit_seq"], answer["audit_hash"])


def pushed_seq(store: Store) -> int:
    return int(store.meta(HUB_AUDIT_SEQ) or 0)
