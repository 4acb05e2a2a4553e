"""A first reading, for what a record cannot tell by itself: projects, and what supersedes it."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.domain.records import MemoryStatus, Past
from memsteward_syncd.exchange.importing.feed import DEFAULT_NAMESPACE, Feed, Options
from memsteward_syncd.exchange.importing.projects import PROJECT_LIMIT, route
from memsteward_syncd.exchange.records import Record
from memsteward_syncd.exchange.scratch import Scratch
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import origins
from memsteward_syncd.store.database import Store
from memsteward_syncd.store.origins import Origin

_WAITED = "It awaited review where it came from."
_UNKNOWN_PREDECESSOR = "A record supersedes one that is not in the source; that link was left out."
_LANDS_AS: dict[str, MemoryStatus] = {"archived": "archived", "superseded": "superseded"}


@dataclass(frozen=True)
class Entry:
    """A record with its place in the store."""

    record: Record
    namespace: str
    origin: Origin
    # None when it has no text to propose: it is as it was, or was rejected or forgotten there.
    submission: Submission | None
    successor_id: str | None = None


def collection_of(store: Store, feed: Feed, options: Options) -> str:
    namespace = options.namespace or DEFAULT_NAMESPACE
    return store.keyed_hash(feed.via, feed.origin, namespace, options.project or "")


class Survey:
    def __init__(self, store: Store, feed: Feed, options: Options, scratch: Scratch) -> None:
        self.collection = collection_of(store, feed, options)
        self.total = 0
        self.notices: dict[str, None] = {}
        self._store, self._feed, self._options, self._scratch = store, feed, options, scratch
        projects: dict[str | None, None] = {}
        for item in feed.items():
            self.total += 1
            if isinstance(item, Record) and item.proposal:
                projects[item.project] = None
                self._note(item)
            if len(projects) > PROJECT_LIMIT:
                raise HostError(f"The source has more than {PROJECT_LIMIT:,} projects; split it.")
        self.routes = self._route(projects)

    def entry(self, record: Record) -> Entry | None:
        """None for a record of a project that is not being imported."""
        namespace = self.routes.get(record.project)
        if namespace is None:
            if self._options.project:
                return None
            # Nothing else is left of its project, so it can only be one that was forgotten.
            namespace = route([record.project], self._options)[record.project]
        key = self._unique_key(namespace, record)
        record, successor_id = self._with_succession(namespace, record)
        origin = Origin(key, self.collection, self._digest(record), record.state)
        known = origins.get(self._store, key)
        same = known and (known.digest, known.state) == (origin.digest, origin.state)
        wanted = not same and record.state not in ("rejected", "forgotten")
        submission = self._submission(namespace, record, successor_id) if wanted else None
        return Entry(record, namespace, origin, submission, successor_id)

    def keep(self, key: str) -> None:
        """The record is still there, although it could not be read."""
        for namespace in {*self.routes.values(), self._options.namespace or DEFAULT_NAMESPACE}:
            self._scratch.put(f"seen {self._key(namespace, None, key)}", "1")

    def missing(self) -> Iterator[list[Origin]]:
        """What an earlier import read from the collection, and this one has not."""
        for page in origins.pages(self._store, self.collection):
            yield [origin for origin in page if f"seen {origin.key}" not in self._scratch]

    def _note(self, record: Record) -> None:
        name = _name(record.project, record.key)
        self._scratch.put(f"listed {name}")
        for older in record.replaces:
            self._scratch.put(f"id {_name(record.project, older)}", str(uuid.uuid4()))
            self._scratch.put(f"id {name}", str(uuid.uuid4()))
            if record.state not in ("waiting", "rejected", "forgotten") and older != record.key:
                began = (record.proposal and record.proposal.valid_from) or record.created_at
                successor = f"{clock.stamp(began)} {record.key}"
                self._scratch.put(f"successor {_name(record.project, older)}", successor)

    def _route(self, projects: dict[str | None, None]) -> dict[str | None, str]:
        store, named = self._store, self._options.namespace or DEFAULT_NAMESPACE
        remembered = origins.project(store, self.collection)
        # One that is gone keeps its place too, or the next would move in with its memories.
        marks = {store.keyed_hash(project or ""): project or "" for project in (*projects, named)}
        routes = route(projects, self._options, remembered and marks.get(remembered, ""))
        first = next((name for name in projects if routes.get(name) == named), None)
        if first and not remembered:
            origins.save_project(store, self.collection, store.keyed_hash(first))
        return {name: namespace for name, namespace in routes.items() if name in projects}

    def _key(self, namespace: str, project: str | None, key: str) -> str:
        origin = "" if self._feed.keys_are_global else self._feed.origin
        return self._store.keyed_hash(self._feed.via, origin, namespace, _name(project, key))

    def _unique_key(self, namespace: str, record: Record) -> str:
        """A key that comes twice names two records. Intake folds them if they are the same."""
        key = self._key(namespace, record.project, record.key)
        earlier = int(self._scratch.get(f"seen {key}") or 0)
        self._scratch.put(f"seen {key}", str(earlier + 1))
        if earlier:
            key = self._store.keyed_hash(key, str(earlier))
            self._scratch.put(f"seen {key}", "1")
        return key

    def _digest(self, record: Record) -> str:
        content = record.proposal
        if content is None:
            return ""
        if self._feed.compared_by_body:
            return self._store.keyed_hash(content.body.casefold())
        # A note's source starts with its path below whichever folder was imported.
        source, body = content.source.removeprefix(record.place.file), content.body.rstrip()
        rest = content.model_dump_json(exclude={"body", "source"}, exclude_defaults=True)
        return self._store.keyed_hash(body, source, rest)

    def _id_of(self, namespace: str, project: str | None, key: str) -> str | None:
        """The id that a record at either end of a supersession has, or is about to get."""
        known = origins.get(self._store, self._key(namespace, project, key))
        return (known and known.item_id) or self._scratch.get(f"id {_name(project, key)}")

    def _with_succession(self, namespace: str, record: Record) -> tuple[Record, str | None]:
        successor = self._scratch.get(f"successor {_name(record.project, record.key)}")
        if successor is None or record.state not in ("current", "waiting", "superseded"):
            return record, None
        began, _, key = successor.partition(" ")
        ended = replace(record, state="superseded", updated_at=datetime.fromisoformat(began))
        return ended, self._id_of(namespace, record.project, key)

    def _submission(self, namespace: str, record: Record, successor_id: str | None) -> Submission:
        assert record.proposal is not None
        content = record.proposal
        if record.state == "superseded":
            content = _ended(content, record.updated_at)
        elif predecessor := self._predecessor(namespace, record):
            content = content.model_copy(update={"supersedes": predecessor})
        status = _LANDS_AS.get(record.state, "active")
        return Submission(
            namespace,
            content,
            self._feed.via,
            id=self._new_id(record),
            approve=self._options.approve,
            hold=_WAITED if record.state == "waiting" else None,
            past=Past(
                owner=record.owner,
                created_at=record.created_at,
                status=status,
                superseded_by=successor_id,
            ),
        )

    def _new_id(self, record: Record) -> str:
        reserved = self._scratch.get(f"id {_name(record.project, record.key)}")
        if reserved is None or f"used {reserved}" in self._scratch:
            return str(uuid.uuid4())
        self._scratch.put(f"used {reserved}")
        return reserved

    def _predecessor(self, namespace: str, record: Record) -> uuid.UUID | None:
        """The memory to close when this one is approved. One in the source closes by itself."""
        for older in record.replaces:
            if f"listed {_name(record.project, older)}" not in self._scratch:
                try:
                    return uuid.UUID(older)
                except ValueError:
                    self.notices[_UNKNOWN_PREDECESSOR] = None
            elif record.state == "waiting":
                return uuid.UUID(self._id_of(namespace, record.project, older))
        return None


def _name(project: str | None, key: str) -> str:
    return f"{project or ''}\x00{key}"


def _ended(content: Proposal, at: datetime | None) -> Proposal:
    """A window that is closed by now, whatever the clocks of the source said."""
    until = min(filter(None, (at, content.valid_until, clock.now())))
    return content.model_copy(update={"valid_until": max(until, content.valid_from or until)})
