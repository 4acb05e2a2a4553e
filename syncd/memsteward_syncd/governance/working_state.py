"""Which handoffs and task texts other agents may see. Gates decide; an operator can overrule."""

from typing import Any

from memsteward.models import Screening
from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates import inspect_text, screens_work
from memsteward_syncd.governance.erasure import SCRUB_PENDING
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, NotFoundError, StaleError
from memsteward_syncd.store import agents, audit, ids, work
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.work import Fields, WorkEvent

_ACTOR = "policy"
_SCRUBBED = "[removed: it held a secret]"
_DISTRUSTED = Finding(gate="policy", message="Its agent is revoked or in quarantine.")


def admit(store: Store, arrived: WorkEvent) -> WorkEvent:
    """Mirror an event, screening it unless a host has. Returns what the hub is owed."""
    with store.transaction():
        known = work.get(store, arrived.id)
        if known and arrived.screening != "removed" and _outranks(known, arrived):
            return known
        # After a restore of the hub, its agents' later writes replace what only the host recalls.
        work.delete_diverged(store, arrived)
        if arrived.screening == "waiting":
            return _screen(store, arrived)
        if known and known.fields and arrived.screening == "removed":
            store.set_meta(SCRUB_PENDING, clock.stamp())
        work.save(store, arrived)
        return arrived


def follow_quarantines(store: Store) -> None:
    """Hold what agents in quarantine wrote, and let it pass again once they are released."""
    # Looking first spares an idle sync the store's write lock.
    if not (work.passed_in_quarantine(store) or work.held_for_a_restored_agent(store)):
        return
    with store.transaction():
        for event in work.passed_in_quarantine(store):
            _decide(store, event, "held", _ACTOR, findings=[_DISTRUSTED])
        for event in work.held_for_a_restored_agent(store):
            _decide(store, event, "passed", _ACTOR, findings=[])


def texts(store: Store, *, held_only: bool, namespace: str | None = None) -> list[WorkEvent]:
    return work.texts(store, "held" if held_only else None, namespace)


def release(steward: Steward, given_id: str) -> list[WorkEvent]:
    """Let other agents see one held text, or all those of a handoff or task."""
    store = steward.store
    with store.transaction():
        held = [event for event in _named(store, given_id) if event.screening == "held"]
        if not held:
            raise HostError(f"Nothing of {given_id} is held.")
        for event in held:
            imposed = agents.quarantine(store, event.agent)
            if imposed and (imposed.since is None or event.at >= imposed.since):
                raise HostError(
                    f"{event.agent} is in quarantine. "
                    f"Run `memsteward agent release {event.agent}` first."
                )
        return [_decide(store, event, "passed", steward.actor, findings=[]) for event in held]


def hold_again(steward: Steward, held: WorkEvent) -> None:
    """Undo the release of a text, given the event as it was before."""
    with steward.store.transaction():
        event = work.get(steward.store, held.id)
        if event is None or (event.screening, event.verdict) != ("passed", held.verdict + 1):
            raise StaleError(f"Nothing was undone: the {held.type}’s text was changed elsewhere.")
        _decide(steward.store, event, "held", steward.actor, findings=held.findings)


def drop(steward: Steward, given_id: str) -> list[WorkEvent]:
    """Erase one text, or all those of a handoff or task, for good. Who did what remains."""
    store = steward.store
    with store.transaction():
        kept = [event for event in _named(store, given_id) if event.fields]
        if kept:
            store.set_meta(SCRUB_PENDING, clock.stamp())
        return [
            _decide(store, event, "removed", steward.actor, findings=[], fields={})
            for event in kept
        ]


def _outranks(known: WorkEvent, arrived: WorkEvent) -> bool:
    return known.screening == "removed" or known.verdict > arrived.verdict


def _screen(store: Store, event: WorkEvent) -> WorkEvent:
    findings: dict[tuple[str, str], Finding] = {}
    kept: Fields = {}
    for name, value in (event.fields or {}).items():
        # A list is read as one text, since a key or an instruction may span its items.
        text = value if isinstance(value, str) else "\n".join(value)
        found = [finding for finding in inspect_text(text, name) if screens_work(finding)]
        findings |= {(finding.gate, finding.message): finding for finding in found}
        # The whole field goes: what stands next to a secret is often the rest of it.
        if any(finding.gate == "secret" for finding in found):
            value = _SCRUBBED if isinstance(value, str) else [_SCRUBBED]
        kept[name] = value
    agent = agents.get(store, event.agent)
    if findings or agent is None or agent.revoked_at:
        against = list(findings.values()) or [_DISTRUSTED]
        return _decide(store, event, "held", _ACTOR, findings=against, fields=kept)
    passed = event.model_copy(update={"screening": "passed", "verdict": event.verdict + 1})
    work.save(store, passed)
    return passed


def _decide(
    store: Store, event: WorkEvent, screening: Screening, actor: str, **changes: Any
) -> WorkEvent:
    decided = event.model_copy(
        update={"screening": screening, "verdict": event.verdict + 1, **changes}
    )
    work.save(store, decided)
    audit.record(
        store,
        {"passed": "work.released", "held": "work.held", "removed": "work.dropped"}[screening],
        actor,
        namespace=event.namespace,
        proposer=event.agent,
        item_id=event.item_id,
        event_id=event.id,
        gates=sorted({finding.gate for finding in decided.findings}),
    )
    return decided


def _named(store: Store, given_id: str) -> list[WorkEvent]:
    if whole_id := ids.complete(store, work.ids_starting, given_id):
        return work.of(store, whole_id)
    raise NotFoundError(
        f"No handoff, task or text has the id {given_id!r}. See `memsteward work list --all`."
    )
