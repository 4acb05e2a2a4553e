"""The graph as an operator sees it: from whole bodies, and whoever may read them.

`memory_related` gives agents the same links from the hub, and a test holds the two equal.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import get_args

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.graph import index
from memsteward_syncd.governance.graph.names import NAMESAKES, name_key
from memsteward_syncd.governance.graph.statements import StatementType
from memsteward_syncd.home import clock
from memsteward_syncd.store import memories, mentions
from memsteward_syncd.store.database import Row, Store

_STATEMENTS: tuple[str, ...] = get_args(StatementType)
_Lookup = Callable[[Store, str, str, str], list[Row]]


@dataclass(frozen=True)
class Link:
    """An end with an id is a memory, and shows its title. One without is a name."""

    type: str
    subject: str
    subject_id: str | None
    object: str
    object_id: str | None
    # The memory that supports it.
    memory_id: str
    valid_from: datetime | None
    valid_until: datetime | None


@dataclass(frozen=True)
class _Held:
    """A memory that was true at the graph's time."""

    id: str
    title: str
    valid_from: datetime | None
    valid_until: datetime | None


def links_of(store: Store, memory: Memory, limit: int = 50) -> list[Link]:
    """One memory's present links, the closest first."""
    return list(islice(Graph(store).of_memory(memory), limit))


class Graph:
    def __init__(self, store: Store, as_of: datetime | None = None) -> None:
        index.catch_up(store)
        self._store, self._as_of, self._now = store, as_of, clock.now()
        self._known: dict[str, _Held | None] = {}
        self._namesakes: dict[tuple[str, str], list[_Held]] = {}

    def of_memory(self, memory: Memory) -> Iterator[Link]:
        successions = (
            self._succession(old, new)
            for old, new in self._successions(memory)
            if self._shows_succession(old, new)
        )
        held = self._held(memory.id)
        return _once(chain(successions, self._around(memory.namespace, held) if held else ()))

    def of_name(self, namespace: str, name: str) -> Iterator[Link]:
        key = name_key(name)
        return _once(chain(self._about(namespace, [key]), self._describing(namespace, [key])))

    def of_namespace(self, namespace: str) -> Iterator[Link]:
        """A source is an end of its own here: a link for each pair would grow as their square."""
        citing: defaultdict[str, list[_Held]] = defaultdict(list)
        things: dict[str, None] = {}
        for memory_id in memories.unarchived(self._store, namespace):
            old = memories.get(self._store, memory_id)
            new = old and memories.get(self._store, old.superseded_by or "")
            if old and new and self._shows_succession(old, new):
                yield self._succession(old, new)
            if held := self._held(memory_id):
                rows = mentions.of_memory(self._store, memory_id)
                yield from _once(self._own(namespace, held, rows))
                things |= dict.fromkeys(_things(rows))
                for source in _keys(rows, "source"):
                    citing[source].append(held)
        yield from self._describing(namespace, things)
        for source, sharing in citing.items():
            if len(sharing) > 1:
                yield from (_link("from_source", held, source, held) for held in sharing)

    def nearby(self, namespace: str, start: Iterable[Link], depth: int, limit: int) -> list[Link]:
        """`start`, and the links of its ends, to that depth. It stops at `limit` links."""
        found = dict.fromkeys(islice(start, limit))
        seen: set[str] = set()
        for _ in range(depth - 1):
            ends = (
                end
                for it in found
                for end in ((it.subject, it.subject_id), (it.object, it.object_id))
            )
            for name, memory_id in list(ends):
                if (key := memory_id or name_key(name)) not in seen and len(found) < limit:
                    seen.add(key)
                    memory = memories.get(self._store, memory_id or "")
                    links = self.of_memory(memory) if memory else self.of_name(namespace, name)
                    new = (it for it in links if it not in found and _mirrored(it) not in found)
                    found |= dict.fromkeys(list(islice(new, limit - len(found))))
        return list(found)

    def lineage(self, memory: Memory) -> tuple[list[Memory], list[Link]]:
        """All that it replaced and that replaced it, at any remove, archived or not."""
        family, links, waiting = {memory.id: memory}, {}, [memory]
        while waiting:
            for old, new in self._successions(waiting.pop()):
                links[old.id] = self._succession(old, new)
                waiting += (it for it in (old, new) if it.id not in family)
                family |= {old.id: old, new.id: new}
        ended = sorted(links.values(), key=lambda link: link.valid_from or self._now)
        order = dict.fromkeys([*(link.object_id or "" for link in ended), *family])
        return [family[memory_id] for memory_id in order], ended

    def _around(self, namespace: str, held: _Held) -> Iterator[Link]:
        rows = mentions.of_memory(self._store, held.id)
        names, things = _keys(rows, "named"), _things(rows)
        yield from self._own(namespace, held, rows)
        for other, _ in self._mentioning(namespace, "links_to", names):
            if other.id != held.id:
                yield _link("links_to", other, held, other)
        yield from self._describing(namespace, things)
        yield from self._about(namespace, [*names, *things])
        for other, _ in self._mentioning(namespace, "source", _keys(rows, "source")):
            if other.id != held.id:
                yield _link("same_source", held, other, other)

    def _own(self, namespace: str, held: _Held, rows: list[Row]) -> Iterator[Link]:
        for row in rows:
            if row["type"] in _STATEMENTS:
                yield _link(row["type"], row["subject"], row["object"], held)
            elif row["type"] == "links_to":
                targets = self._named(namespace, row["object_key"])
                yield from (_link("links_to", held, it, held) for it in targets if it != held)

    def _about(self, namespace: str, keys: list[str]) -> Iterator[Link]:
        for kind in _STATEMENTS:
            for query in (mentions.by_subject, mentions.by_object):
                for held, row in self._mentioning(namespace, kind, keys, query):
                    yield _link(kind, row["subject"], row["object"], held)

    def _describing(self, namespace: str, keys: Iterable[str]) -> Iterator[Link]:
        for key in keys:
            for held, row in islice(self._mentioning(namespace, "named", [key]), NAMESAKES):
                yield _link("describes", held, row["object"], held)

    def _named(self, namespace: str, key: str) -> list[_Held]:
        if (namespace, key) not in self._namesakes:
            found = islice(self._mentioning(namespace, "named", [key]), NAMESAKES)
            self._namesakes[namespace, key] = [held for held, _ in found]
        return self._namesakes[namespace, key]

    def _mentioning(
        self, namespace: str, kind: str, keys: Iterable[str], query: _Lookup = mentions.by_object
    ) -> Iterator[tuple[_Held, Row]]:
        for key in keys:
            for row in query(self._store, namespace, kind, key):
                if held := self._held(row["memory_id"]):
                    yield held, row

    def _held(self, memory_id: str) -> _Held | None:
        if memory_id not in self._known:
            memory = memories.get(self._store, memory_id)
            self._known[memory_id] = self._as_held(memory) if memory else None
        return self._known[memory_id]

    def _as_held(self, memory: Memory) -> _Held | None:
        start, end = memory.content.valid_from, memory.content.valid_until
        if start is None and self._as_of:
            # As in a search, a successor without a start begins where its predecessor ends.
            replaced = (old for old, new in self._successions(memory) if new.id == memory.id)
            ends = (old.content.valid_until for old in replaced if self._is_served(old))
            start = max(filter(None, ends), default=None)
        moment = self._as_of or self._now
        if not self._is_served(memory) or (start and start > moment) or (end and end <= moment):
            return None
        return _Held(memory.id, memory.title, start, end)

    def _is_served(self, memory: Memory) -> bool:
        expiry = memory.content.expires_at
        return memory.status != "archived" and not (expiry and expiry <= self._now)

    def _successions(self, memory: Memory) -> Iterator[tuple[Memory, Memory]]:
        if new := memories.get(self._store, memory.superseded_by or ""):
            yield memory, new
        for old_id in memories.superseded_by(self._store, memory.id):
            if old := memories.get(self._store, old_id):
                yield old, memory

    def _shows_succession(self, old: Memory, new: Memory) -> bool:
        began = old.content.valid_until
        too_early = self._as_of and began and began > self._as_of
        return self._is_served(old) and self._is_served(new) and not too_early

    @staticmethod
    def _succession(old: Memory, new: Memory) -> Link:
        began = old.content.valid_until
        return Link("supersedes", new.title, new.id, old.title, old.id, new.id, began, None)


def _link(kind: str, subject: _Held | str, target: _Held | str, support: _Held) -> Link:
    """It holds while every memory that it touches does."""
    touched = [it for it in (subject, target, support) if isinstance(it, _Held)]
    return Link(
        kind,
        *_end(subject),
        *_end(target),
        support.id,
        max((it.valid_from for it in touched if it.valid_from), default=None),
        min((it.valid_until for it in touched if it.valid_until), default=None),
    )


def _end(end: _Held | str) -> tuple[str, str | None]:
    return (end.title, end.id) if isinstance(end, _Held) else (end, None)


def _mirrored(link: Link) -> Link:
    """`same_source` reads the same from either end."""
    if link.type != "same_source":
        return link
    ends = (link.object, link.object_id, link.subject, link.subject_id)
    return Link(link.type, *ends, link.subject_id or "", link.valid_from, link.valid_until)


def _keys(rows: list[Row], kind: str) -> list[str]:
    return [row["object_key"] for row in rows if row["type"] == kind]


def _things(rows: list[Row]) -> list[str]:
    """The names that these mentions make statements about."""
    stated = (row for row in rows if row["type"] in _STATEMENTS)
    return list(dict.fromkeys(row[end] for row in stated for end in ("subject_key", "object_key")))


def _once(links: Iterable[Link]) -> Iterator[Link]:
    seen: set[Link] = set()
    for link in links:
        if link not in seen:
            seen.add(link)
            yield link
