"""Putting back the hub's grants and policies, which a restored dump or a blanket grant changes."""

import logging

from memsteward_syncd.home.errors import HubRefusedError
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.connection import HubConnection

log = logging.getLogger(__name__)


def mend(hub: HubConnection) -> bool:
    """True if they were wrong. Through Supabase's API they can only be reported, as health does."""
    if hub.settings.kind == "supabase":
        return False
    try:
        faults = hub.call("probe_access", {})
    except HubRefusedError as error:
        if error.code != "42501":
            raise
        faults = [str(error)]
    if faults:
        log.warning("Putting back the hub's rights, where %s", "; ".join(faults[:5]))
        schema.migrate(hub.owner_url(), reinstall=True)
    return bool(faults)
