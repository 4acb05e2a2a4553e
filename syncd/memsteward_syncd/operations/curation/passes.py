"""One pass of curation, and when the daemon owes one."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.domain.records import Candidate
from memsteward_syncd.governance.suggestions import suggest
from memsteward_syncd.home import clock
from memsteward_syncd.host import Host
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.curation.merges import find_merge
from memsteward_syncd.operations.curation.settings import CurationSettings
from memsteward_syncd.store import audit, candidates, memories, served

_VIA = "curation"
_LAST_PASS = "curation_last_pass"
# The audit event up to which changed memories have been compared.
_COMPARED_TO = "curation_compared_to"
_PAGE = 500


@dataclass
class Curated:
    proposed: list[Candidate] = field(default_factory=list)
    # Read-log rows removed from the store and from the hub.
    pruned_here: int = 0
    pruned_in_hub: int = 0


def curate(host: Host) -> Curated:
    settings = CurationSettings.load(host.home)
    result = Curated()
    # Reads that the hub still holds alone would make a memory look unused.
    syncing.sync(host)
    while _propose_merges(host, settings, result):
        pass
    _finish(host, settings, result)
    return result


def curate_if_due(host: Host) -> None:
    """Compares one page a call, so that a large import does not hold up the daemon."""
    settings, store = CurationSettings.load(host.home), host.store
    last = store.meta(_LAST_PASS) or audit.started_at(store) or clock.stamp()
    due = abs(clock.now() - datetime.fromisoformat(last)) >= timedelta(hours=settings.every_hours)
    if settings.enabled and due and not _propose_merges(host, settings, result := Curated()):
        _finish(host, settings, result)


def _finish(host: Host, settings: CurationSettings, result: Curated) -> None:
    _propose_archiving(host, settings, result)
    if settings.read_log_days:
        before = _days_ago(settings.read_log_days)
        with host.store.transaction():
            result.pruned_here = served.prune(host.store, before)
        with host.step().turn() as link:
            while removed := link.call("prune", before=clock.stamp(before), limit=_PAGE)["removed"]:
                result.pruned_in_hub += removed
    host.store.set_meta(_LAST_PASS, clock.stamp())


def _propose_merges(host: Host, settings: CurationSettings, result: Curated) -> bool:
    """Compare the next page of changed memories; true if more are left and there is room."""
    store, model, baseline = host.store, host.embedder.model, host.embedder.baseline
    room = settings.open_items - candidates.count_curated(store, "merge")
    position = int(store.meta(_COMPARED_TO) or 0)
    events = audit.changed_after(store, position, _PAGE)
    compared = set()
    for seq, memory_id in events:
        if room <= 0:
            break
        if memory_id not in compared and (pair := find_merge(store, memory_id, model, baseline)):
            retired, kept = pair
            message = "It says the same as another memory."
            finding = Finding(gate="duplicate", rule="merge", message=message, memory_id=kept.id)
            if item := suggest(host.steward, retired.id, finding, via=_VIA, merge_into=kept.id):
                result.proposed.append(item)
                room -= 1
        compared.add(memory_id)
        position = seq
    store.set_meta(_COMPARED_TO, str(position))
    return len(events) == _PAGE and room > 0


def _propose_archiving(host: Host, settings: CurationSettings, result: Curated) -> None:
    store, days = host.store, settings.unused_days
    room = settings.open_items - candidates.count_curated(store, "archive")
    expired = memories.expired(store, clock.now())
    unused = memories.unused(store, _days_ago(days)) if days else []
    for rule, message, rows in (
        ("expired", "It has expired, so no agent can read it.", expired),
        ("unused", f"No agent was served it in {days} days.", unused),
    ):
        finding = Finding(gate="policy", rule=rule, message=message)
        for memory_id in rows:
            if room <= 0:
                return
            if item := suggest(host.steward, memory_id, finding, via=_VIA):
                result.proposed.append(item)
                room -= 1


def _days_ago(days: int) -> datetime:
    return clock.now() - timedelta(days=days)
