"""One signed-in request, as a page's function sees it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import RedirectResponse, Response

from memsteward_syncd.console.rendering import render
from memsteward_syncd.console.sessions import Notice, Session
from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.cards import Card, card
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, UsageError
from memsteward_syncd.host import Host
from memsteward_syncd.store import agents, candidates, memories
from memsteward_syncd.store.work import count_held
from memsteward_syncd.sync.health import describe

T = TypeVar("T")
_LARGEST_NUMBER = 1_000_000_000


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Visit:
    host: Host
    session: Session
    base: str
    # Below `base`.
    path: str
    names: Mapping[str, str]
    query: QueryParams
    form: QueryParams

    @cached_property
    def steward(self) -> Steward:
        reviewer, steward = self.session.reviewer, self.host.steward
        return replace(steward, actor=f"reviewer:{reviewer.name}") if reviewer else steward

    @cached_property
    def namespaces(self) -> list[str]:
        reviewer, known = self.session.reviewer, agents.namespaces(self.host.store)
        return [it.name for it in known if reviewer is None or reviewer.covers(it.name)]

    @cached_property
    def agents(self) -> list[str]:
        ours, known = set(self.namespaces), agents.every(self.host.store)
        return [it.name for it in known if not self.is_limited or ours.intersection(it.grants)]

    @property
    def is_limited(self) -> bool:
        return bool(self.session.reviewer and self.session.reviewer.namespaces)

    def viewing(self) -> AbstractContextManager[None]:
        """Meanwhile, the store holds only what is in the visitor's namespaces."""
        return self.host.store.viewing(self.namespaces if self.is_limited else None)

    def memory(self, given: str) -> Memory:
        with self.viewing():
            return memories.require(self.host.store, given)

    def card(self, given: str) -> Card:
        with self.viewing():
            return card(self.steward, candidates.require(self.host.store, given))

    def asked(self, name: str) -> str | None:
        """A query parameter; None when it is missing or blank. A subject keeps its spaces."""
        given = self.query.get(name, "")
        return (given.strip() and (given if name == "subject" else given.strip())) or None

    def given(self, name: str) -> str:
        if name not in self.form:
            raise UsageError(f"The form lacks its field {name!r}. Load the page again.")
        return self.form[name]

    def paged(self, size: int, fetch: Callable[[int, int], Sequence[T]]) -> Page[T]:
        """`fetch` takes a limit and an offset. One row too many shows that a next page exists."""
        number = max(whole_number("page", self.asked("page") or "1"), 1)
        rows = fetch(size + 1, (number - 1) * size)
        return Page(rows[:size], number, len(rows) > size)

    def url(self, path: str, **query: object) -> str:
        return self.base + with_query(path, query)

    def here(self, **changes: object) -> str:
        """This page's path and query, below `base`."""
        return with_query(self.path, {**self.query, **changes})

    def show(self, template: str, /, status: int = 200, **context: Any) -> Response:
        notices, self.session.notices = self.session.notices, []
        with self.viewing():
            due, held = (
                candidates.count_due(self.host.store, clock.now()),
                count_held(self.host.store),
            )
        context |= {"visit": self, "url": self.url, "operator": self.session.reviewer is None}
        return render(template, status, notices=notices, due=due, held=held, **context)

    def tell(self, notice: Notice) -> None:
        self.session.notices.append(notice)

    def go(self, path: str) -> Response:
        return RedirectResponse(f"{self.base}/{path.lstrip('/')}", 303)

    def done(self, text: str, path: str, *, undoable: bool = False) -> Response:
        """Push a change to the hub, say how that went, and move on."""
        self.tell(Notice(text, undoable=undoable))
        try:
            warnings = describe(self.host.flush().stuck)
        except HostError as error:
            warnings = [f"The change is saved, and stays queued for the hub. {error}"]
        if warnings and self.session.reviewer:
            warnings = ["The change is saved, and may stay queued for the hub for now."]
        for warning in warnings:
            self.tell(Notice(warning, "warn"))
        return self.go(path)


def with_query(path: str, query: Mapping[str, object]) -> str:
    encoded = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{encoded}" if encoded else path


def whole_number(name: str, text: str) -> int:
    text = text.strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= _LARGEST_NUMBER):
        raise UsageError(f"{name} must be a whole number from 0 to {_LARGEST_NUMBER:,}.")
    return int(text)
