"""Who can tell a restored or new store what it missed: the hub, or the store that it replaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from memsteward_syncd.domain.excerpts import summary_of, title_of
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import Memory, Revision
from memsteward_syncd.governance import revisions
from memsteward_syncd.governance.denials import was_corrected
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.operations.recovery.drift import hub_tombstones
from memsteward_syncd.store import agents, audit, candidates, denials, memories, tombstones
from memsteward_syncd.store.agents import Quarantine
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.denials import Denial

_PAGE = 2_000

Roster = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Seen:
    memory: Memory
    # The revisions before it, from a witness that has them.
    history: Sequence[Revision] | None = None
    summary_only: bool = False


class Witness(Protocol):
    def events(self, after: int) -> list[audit.Event]: ...
    def roster(self) -> Roster: ...
    def tombstones(self) -> Iterator[str]: ...
    def ledger(self) -> tuple[list[str], Iterator[Denial]]: ...
    def memories(self, ids: Sequence[str], store: Store) -> dict[str, Seen]: ...
    def quarantine(self, agent: str) -> Quarantine | None: ...


@dataclass(frozen=True)
class HubWitness:
    hub: Transport

    def events(self, after: int) -> list[audit.Event]:
        return list(self.hub.call("audit", {"after": after, "limit": _PAGE}))

    def roster(self) -> Roster:
        return dict(self.hub.call("roster", {}))

    def tombstones(self) -> Iterator[str]:
        return hub_tombstones(self.hub)

    def ledger(self) -> tuple[list[str], Iterator[Denial]]:
        def entries(page: dict[str, Any]) -> Iterator[Denial]:
            while page["entries"]:
                yield from map(Denial.model_validate, page["entries"])
                page = self.hub.call("denials", {"after": page["last"], "limit": _PAGE})

        first = self.hub.call("denials", {"limit": _PAGE})
        return first["keys"], entries(first)

    def memories(self, ids: Sequence[str], store: Store) -> dict[str, Seen]:
        seen = {}
        for row in self.hub.call("memories", {"ids": ids}):
            facts = {"change": "adopted", "actor": "", "at": row["updated_at"]}
            memory = Memory.model_validate(row | facts | {"content": _content(store, row)})
            seen[memory.id] = Seen(memory, summary_only=row["body"] is None)
        return seen

    def quarantine(self, agent: str) -> None:
        return None


@dataclass(frozen=True)
class StoreWitness:
    store: Store

    def events(self, after: int) -> list[audit.Event]:
        return audit.after(self.store, after, _PAGE)

    def roster(self) -> Roster:
        return {
            "namespaces": [dict(it) for it in agents.namespaces(self.store)],
            "agents": [
                dict(it) | {"revoked": bool(it.revoked_at)} for it in agents.every(self.store)
            ],
        }

    def tombstones(self) -> Iterator[str]:
        return iter(tombstones.ids(self.store))

    def ledger(self) -> tuple[list[str], Iterator[Denial]]:
        return denials.hash_keys(self.store), denials.every(self.store)

    def memories(self, ids: Sequence[str], store: Store) -> dict[str, Seen]:
        found = filter(None, (memories.get(self.store, it) for it in ids))
        return {it.id: Seen(it, memories.history(self.store, it.id)[:-1]) for it in found}

    def quarantine(self, agent: str) -> Quarantine | None:
        return agents.quarantine(self.store, agent)


def _content(store: Store, row: dict[str, Any]) -> Proposal:
    known = memories.get(store, row["id"]) or candidates.get(store, row["id"])
    older, body = known.content if known else None, row["body"]
    # A correction below the summary would not show in it.
    if not body and older and summary_of(older) == row["summary"]:
        body = None if was_corrected(store, row["id"], row["namespace"], older) else older.body
    fields = {name: row.get(name) for name in Proposal.model_fields}
    bare = Proposal.model_validate(
        fields | {"body": body or row["summary"], "title": None, "summary": None}
    )
    # A title or summary that follows from the body should go on following it.
    derived = {"title": title_of(bare), "summary": summary_of(bare)}
    return revisions.changed(
        bare, {name: row[name] for name in derived if row[name] != derived[name]}
    )
