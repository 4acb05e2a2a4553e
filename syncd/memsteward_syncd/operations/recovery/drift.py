"""Where the hub's read copy differs from the store, and healing that."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from filelock import FileLock

from memsteward_syncd.home import clock
from memsteward_syncd.host import Host
from memsteward_syncd.hub.transports import Transport
from memsteward_syncd.store import agents, audit, denials, memories, outbox, tombstones
from memsteward_syncd.sync import documents
from memsteward_syncd.sync.documents import Document
from memsteward_syncd.sync.link import Link, greet

_PAGE = 500
_LAST_ID = "g"
_TEXT_FIELDS = (
    *("revision", "namespace", "owner", "title", "summary", "body", "source", "kind", "layer"),
    *("scope", "sensitivity", "status", "thread", "thread_index"),
)


@dataclass
class Drift:
    """What is already queued for the hub does not count."""

    missing: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    surplus: list[str] = field(default_factory=list)
    unembedded: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    tombstones: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    indexes: bool = False
    audit: bool = False
    denials: bool = False
    newest_version: int = 0

    def counts(self) -> dict[str, int]:
        """Empty when the two agree."""
        sizes = {
            name: len(it) if isinstance(it, list) else int(it) for name, it in vars(self).items()
        }
        return {name: size for name, size in sizes.items() if size and name != "newest_version"}

    def describe(self) -> str:
        phrases = {
            "missing": "memories missing: {}",
            "changed": "memories that differ: {}",
            "surplus": "memories that it should not hold: {}",
            "unembedded": "vectors missing: {}",
            "links": "memories whose links differ: {}",
            "tombstones": "tombstones missing: {}",
            "agents": "agents that differ: {}",
            "namespaces": "namespaces that differ: {}",
            "indexes": "its search indexes are damaged",
            "audit": "audit events are missing or edited",
            "denials": "its record of what was taken away is incomplete",
        }
        return "; ".join(phrases[name].format(size) for name, size in self.counts().items())


def find(host: Host) -> Drift:
    greet(host.store, host.hub)
    pushed = denials.count_pushed(host.store)
    state = host.hub.call("inspect", {})
    drift = Drift(indexes=not state["indexes_are_sound"], denials=state["denials"] < pushed)
    drift.audit = not state["audit_is_whole"] or _audit_was_edited(host)
    # Taken a page at a time, so that no push is half done and none waits long.
    lock = FileLock(host.home.lock("sync"), mode=0o600)
    with lock:
        _compare_roster(host, drift)
        buried = set(hub_tombstones(host.hub))
        for memory_id in tombstones.ids(host.store):
            if memory_id not in buried and not outbox.is_queued(host.store, "memory", memory_id):
                drift.tombstones.append(memory_id)
    after = ""
    while after != _LAST_ID:
        with lock:
            after = _compare_page(host, after, drift)
    return drift


def repair(host: Host) -> Drift:
    """Queue whatever differs; a sync then sends it. Nothing that began in the hub is touched."""
    drift, store = find(host), host.store
    with host.step().turn() as link, store.transaction():
        outbox.continue_after(store, drift.newest_version)
        if drift.indexes:
            outbox.enqueue_all(store, "memory", "vector")
        differing = (*drift.missing, *drift.changed, *drift.links)
        for memory_id in (*differing, *drift.surplus, *drift.tombstones):
            outbox.enqueue(store, "memory", memory_id)
        for memory_id in (*drift.missing, *drift.changed, *drift.unembedded):
            outbox.enqueue(store, "vector", memory_id)
        for name in drift.agents:
            outbox.enqueue(store, "agent", name)
        for name in drift.namespaces:
            outbox.enqueue(store, "namespace", name)
        if drift.indexes:
            link.call("clear_indexes")
        if drift.denials:
            denials.owe_all(store)
        if drift.audit:
            _refill_audit(link)
        if drift.counts():
            audit.record(store, "hub.repaired", host.steward.actor, **drift.counts())
    return drift


def hub_tombstones(hub: Transport) -> Iterator[str]:
    after = None
    while page := hub.call("tombstones", {"after": after, "limit": 5_000}):
        yield from page
        after = page[-1]


def digest(document: Document) -> str:
    """As `memsteward_host_inventory` computes it."""
    times = ("valid_from", "valid_until", "expires_at", "created_at")
    values = [
        *(None if document[name] is None else str(document[name]) for name in _TEXT_FIELDS),
        _compact(document["tags"]),
        _compact(document["allowed_agents"]),
        document["superseded_by"],
        *(document[name] and clock.stamp(datetime.fromisoformat(document[name])) for name in times),
        *filter(None, [document["subject"]]),
    ]
    return hashlib.sha256(_compact(values).encode()).hexdigest()


def _mentions_digest(document: Document) -> str:
    """The hub has a row for each name, so two for a statement."""
    rows = [it for it in document["mentions"] for _ in range(1 if it.subject is None else 2)]
    return hashlib.sha256(_compact(rows).encode()).hexdigest()


def _compare_page(host: Host, after: str, drift: Drift) -> str:
    """Returns the last id covered. Only an empty page ends the walk, never a short one."""
    store, publishing = host.store, host.publishing()
    page = host.hub.call("inventory", {"after": after or None, "limit": _PAGE})
    span = {"after": after, "last": page[-1]["id"] if page else _LAST_ID}
    in_hub = {row["id"]: row for row in page}
    drift.newest_version = max([drift.newest_version, *(row["version"] for row in page)])
    with store.transaction(write=False):
        queued = set(outbox.queued_between(store, **span))
        held = set(memories.ids_between(store, **span))
        for memory_id in sorted(held | in_hub.keys()):
            entry = outbox.Entry(0, "memory", memory_id, attempts=0)
            part, rendered = documents.render(store, publishing, entry)
            row, document = in_hub.get(memory_id), rendered if part == "memories" else None
            if ("memory", memory_id) in queued or not (row or document):
                continue
            if row is None or document is None:
                (drift.surplus if row else drift.missing).append(memory_id)
            elif row["digest"] != digest(document) or not row["indexed"]:
                drift.changed.append(memory_id)
            else:
                if row["mentions"] != _mentions_digest(document):
                    drift.links.append(memory_id)
                if not row["embedded"] and ("vector", memory_id) not in queued:
                    drift.unembedded.append(memory_id)
    return str(span["last"])


def _compare_roster(host: Host, drift: Drift) -> None:
    store, roster = host.store, host.hub.call("roster", {})
    parts: tuple[tuple[outbox.Kind, list[str], list[str]], ...] = (
        ("agent", [it.name for it in agents.every(store)], drift.agents),
        ("namespace", [it.name for it in agents.namespaces(store)], drift.namespaces),
    )
    for kind, known, differing in parts:
        in_hub = {row["name"]: row for row in roster[f"{kind}s"]}
        drift.newest_version = max(
            [drift.newest_version, *(it["version"] for it in in_hub.values())]
        )
        for name in sorted({*known, *in_hub}):
            row = in_hub.get(name, {})
            entry = outbox.Entry(row.get("version", 0), kind, name, attempts=0)
            _, wanted = documents.render(store, host.publishing(), entry)
            if json.loads(_compact(wanted)) != row and not outbox.is_queued(host.store, kind, name):
                differing.append(name)


def _audit_was_edited(host: Host) -> bool:
    seq = 0
    while page := host.hub.call("audit", {"after": seq, "limit": 1_000}):
        if page != audit.after(host.store, seq, len(page)):
            return True
        seq = page[-1]["seq"]
    return False


def _refill_audit(link: Link) -> None:
    seq = 0
    while events := audit.after(link.store, seq, 1_000):
        link.call("refill_audit", audit=events)
        seq = events[-1]["seq"]


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
