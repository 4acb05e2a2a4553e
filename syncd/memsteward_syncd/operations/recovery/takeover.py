"""Making this store the hub's one host."""

import uuid

from filelock import FileLock

from memsteward_syncd.governance.agents import hash_token, rotate
from memsteward_syncd.home.local import LOCAL_AGENT, LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.operations.recovery.adoption import Adopted, adopt
from memsteward_syncd.operations.recovery.witnesses import HubWitness
from memsteward_syncd.operations.setup import keep_local_token
from memsteward_syncd.store import agents, audit, outbox

# Set by a restore until it has caught up with the hub: the host ids that are its own.
REJOINING = "rejoining_as"


def take_over(host: Host, host_id: str | None = None) -> Adopted:
    """Fence out every other host, then catch up with the hub. If interrupted, run it again."""
    store = host.store
    # A new id, since the other host may be a copy of this one.
    host_id = host_id or str(uuid.uuid4())
    with FileLock(host.home.lock("sync"), mode=0o600), store.transaction():
        hello = host.hub.call("attach", {"host_id": host_id, "take_over": True})
        # First, or what is queued from here on could get versions that the hub has seen.
        outbox.continue_after(store, hello["version"])
        outbox.renumber(store, hello["version"])
        adopted = adopt(host.steward, HubWitness(host.hub))
        store.set_meta(REJOINING, None)
        store.set_meta("host_id", host_id)
        counts = {name: len(ids) for name, ids in vars(adopted).items()}
        audit.record(store, "hub.taken_over", host.steward.actor, hub=hello["hub_id"], **counts)
    renew_local_token(host)
    return adopted


def renew_local_token(host: Host) -> None:
    """The agent `local` may have come from a home whose token this one does not have."""
    local = agents.get(host.store, LOCAL_AGENT)
    token = LocalSecrets.load(host.home).token or ""
    if local and not local.revoked_at and local.token_hash != hash_token(token):
        keep_local_token(host, rotate(host.steward, LOCAL_AGENT))
