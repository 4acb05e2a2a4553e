"""Gathers a report from the store. Lists are short; the counts beside them are complete."""

from dataclasses import asdict
from datetime import datetime, timedelta

from memsteward_syncd.domain.excerpts import title_of
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.exchange.importing.citations import possibly_stale
from memsteward_syncd.governance.cards import Card, card
from memsteward_syncd.governance.ranking import counterpart
from memsteward_syncd.governance.relaxing import relaxations
from memsteward_syncd.home import clock
from memsteward_syncd.host import Host
from memsteward_syncd.operations.report.model import (
    Command,
    Counts,
    Decision,
    Entry,
    Health,
    Report,
)
from memsteward_syncd.operations.report.settings import ReportSettings
from memsteward_syncd.operations.status import status
from memsteward_syncd.store import candidates, counts, memories
from memsteward_syncd.store.database import Store

_LISTED = 10


def compose(host: Host, since: datetime | None = None, until: datetime | None = None) -> Report:
    """What happened between two moments, by default in the last day, and how things stand now."""
    store, until = host.store, until or clock.now()
    since = since or until - timedelta(days=1)
    shown = ReportSettings.load(host.home).decisions
    state = status(host)
    with store.transaction(write=False):
        reasons = candidates.ranked(store, candidates.Filter(include_deferred=False))
        conflicts = candidates.ranked(store, candidates.Filter(gate="conflict"))
        approved = candidates.remembered(store, since, until, _LISTED)
        stale_count, stale = _stale(store)
        return Report(
            since=since,
            until=until,
            counts=Counts(**counts.outcomes(store, since, until)),
            remembered=[_entry(memories.require(store, it.id), it.proposer) for it in approved],
            waiting=len(reasons),
            deferred=candidates.count_waiting(store) - len(reasons),
            held_work=state.held_work,
            decisions=_decisions(host, reasons, shown),
            conflict_count=len(conflicts),
            conflicts=_decisions(host, conflicts, _LISTED),
            stale_count=stale_count,
            stale=stale,
            relaxations=relaxations(host.steward),
            health=Health.model_validate(asdict(state)),
        )


def _entry(memory: Memory, proposer: str | None) -> Entry:
    return Entry(id=memory.id, namespace=memory.namespace, title=memory.title, proposer=proposer)


def _stale(store: Store) -> tuple[int, list[Entry]]:
    cited = {it.memory.id: it for it in possibly_stale(store)}
    expired = memories.expired(store, clock.now())
    ids = list(dict.fromkeys([*cited, *expired]))
    entries = []
    for memory in (memories.require(store, memory_id) for memory_id in ids[:_LISTED]):
        entry, citation = _entry(memory, memory.owner), cited.get(memory.id)
        entry.reason, entry.detail = (
            (citation.change, citation.path) if citation else ("expired", None)
        )
        entry.commands = [Command(action="archive", command=f"memsteward archive {memory.id}")]
        entries.append(entry)
    return len(ids), entries


def _decisions(host: Host, reasons: dict[str, str], limit: int) -> list[Decision]:
    decisions = []
    for candidate_id, reason in list(reasons.items())[:limit]:
        shown = card(host.steward, candidates.require(host.store, candidate_id))
        candidate, other = shown.candidate, counterpart(shown)
        decisions.append(
            Decision(
                id=candidate.id,
                namespace=candidate.namespace,
                title=shown.title,
                proposer=candidate.proposer,
                reason=reason,
                findings=[finding.message for finding in candidate.findings],
                related_id=other.id if other else None,
                related_title=title_of(other.content) if other and other.content else None,
                commands=_commands(shown, reason),
            )
        )
    return decisions


def _commands(shown: Card, reason: str) -> list[Command]:
    own, other = shown.candidate.id, counterpart(shown)
    approve, reject = f"approve {own}", f"reject {own} --reason declined"
    choices = {"approve": approve, "reject": reject}
    if reason in ("injection", "risky_advice", "personal_data", "quality"):
        choices = {"reject": reject, "approve": approve}
    elif reason in ("wrong", "outdated", "archive"):
        choices = {"withdraw": approve, "keep": reject}
    elif reason == "merge":
        choices = {"merge": approve, "keep_both": reject}
    elif isinstance(other, Memory) and other.status == "active":
        if reason == "conflict":
            replace = f"{approve} --supersede {other.id}"
            choices = {"replace": replace, "keep_both": f"{approve} --keep-both", "reject": reject}
        elif reason == "duplicate":
            choices = {"merge": f"merge {own} --into {other.id}", "keep_both": approve}
    return [
        Command(action=action, command=f"memsteward review {rest}")
        for action, rest in choices.items()
    ]
