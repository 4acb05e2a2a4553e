"""Finding a memory, its history, and changing it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast, get_args

from starlette.responses import Response

from memsteward_syncd.console import charts, editing
from memsteward_syncd.console.comparison import condensed_diff
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.domain.publication import describe_readers
from memsteward_syncd.domain.records import Memory, Period, Revision
from memsteward_syncd.governance import lifecycle
from memsteward_syncd.governance.graph.links import Link, links_of
from memsteward_syncd.home.errors import HostError, NotFoundError, UsageError
from memsteward_syncd.operations import statistics
from memsteward_syncd.operations.searching import search
from memsteward_syncd.store import candidates, memories, mentions, served
from memsteward_syncd.store.database import Store
from memsteward_syncd.text.diff import Piece

_A_PAGE = 25
_REVISIONS_A_PAGE = 20
_INDEXED_ON_A_VISIT = 500
_FILTERS = ("namespace", "owner", "kind", "scope", "sensitivity", "tag", "subject")
_PERIODS = (*get_args(Period), "all")
_CHANGES: dict[str, tuple[Callable[..., Memory], str]] = {
    "rollback": (lifecycle.rollback, "Rolled back"),
    "archive": (lifecycle.archive, "Archived"),
    "deprecate": (lifecycle.deprecate, "Deprecated"),
    "reinstate": (lifecycle.reinstate, "Reinstated"),
}


@dataclass(frozen=True)
class _Step:
    """A revision, and how it differs from the one before."""

    state: Revision
    diff: list[Piece]
    fields: list[tuple[str, Any, Any]]


def show_list(visit: Visit) -> Response:
    store, text = visit.host.store, visit.asked("q")
    period = visit.asked("period") or "current"
    if period not in _PERIODS:
        raise UsageError(f"period must be one of {', '.join(_PERIODS)}.")
    filters: dict[str, Any] = {name: visit.asked(name) for name in _FILTERS}
    chosen = memories.Filter(period=cast(Period, period), **filters)

    def fetch(limit: int, offset: int) -> list[Memory]:
        if not text:
            return list(memories.find(store, chosen, limit=limit, offset=offset))
        found = search(visit.steward, text, chosen, visit.namespaces)
        with suppress(NotFoundError):
            named = memories.require(store, text)
            found = [named, *(memory for memory in found if memory.id != named.id)]
        return found[offset : offset + limit]

    return visit.show(
        "memories.html",
        page=visit.paged(_A_PAGE, fetch),
        periods=_PERIODS,
        filtered=any(filters.values()),
        subject_in=candidates.namespaces_of(store, chosen.subject) if chosen.subject else [],
    )


def show_memory(visit: Visit) -> Response:
    store, given = visit.host.store, visit.names["id"]
    # Findings and audit events name a candidate by the id that its memory would have.
    became_one = memories.get(store, given) or memories.is_forgotten(store, given)
    if not became_one and candidates.get(store, given):
        return visit.go(f"/review/{given}")
    memory = memories.require(store, given)
    history = memories.history(store, memory.id)
    pairs = list(zip([None, *history], history, strict=False))[::-1]
    about = candidates.about(store, memory.id)
    published = memory.status != "archived" and visit.host.publishing().publication(memory.content)
    return visit.show(
        "memory.html",
        memory=memory,
        publication=published or None,
        audience=describe_readers(memory.namespace, memory.owner, memory.content),
        page=visit.paged(
            _REVISIONS_A_PAGE,
            lambda limit, offset: [_step(*pair) for pair in pairs[offset : offset + limit]],
        ),
        timeline=charts.timeline(_succession(store, memory)),
        supersessions=_supersessions(store, memory),
        links=_links(store, memory),
        support=statistics.support(store, memory),
        readers=[
            it for it in served.readers(store, memory.id) if it["agent"] in (None, *visit.agents)
        ],
        waiting=[candidate for candidate in about if candidate.status == "pending"],
    )


def change(visit: Visit) -> Response:
    if (chosen := _CHANGES.get(visit.given("change"))) is None:
        raise UsageError("That is not a change. Load the page again.")
    operation, done = chosen
    memory = operation(visit.steward, visit.memory(visit.names["id"]).id, seen=_seen(visit))
    return visit.done(f"{done}. The memory is {memory.status}.", f"/memories/{memory.id}")


def show_edit(visit: Visit) -> Response:
    memory = visit.memory(visit.names["id"])
    return editing.show_form(visit, memory.content, memory=memory, seen=memory.revision)


def edit(visit: Visit) -> Response:
    memory, seen = visit.memory(visit.names["id"]), _seen(visit)
    try:
        edited = lifecycle.edit(
            visit.steward,
            memory.id,
            editing.changes(memory.content, visit.form),
            seen=seen,
            accept_findings="accept_findings" in visit.form,
        )
    except HostError as error:
        return editing.show_form(
            visit,
            memory.content,
            error,
            memory=memory,
            seen=memory.revision,
            outrun=seen != memory.revision,
        )
    outcome = f"Saved as revision {edited.revision}." if edited != memory else "Nothing differed."
    return visit.done(outcome, f"/memories/{memory.id}")


def _seen(visit: Visit) -> int:
    return whole_number("seen", visit.given("seen"))


def _step(before: Revision | None, state: Revision) -> _Step:
    if before is None:
        return _Step(state, [], [])
    old, new = dict(before.content), dict(state.content)
    old_body, new_body = old.pop("body"), new.pop("body")
    fields = [(name, old[name], new[name]) for name in new if old[name] != new[name]]
    return _Step(state, condensed_diff(old_body, new_body) if old_body != new_body else [], fields)


def _replaced(store: Store, memory: Memory) -> list[Memory]:
    return [memories.require(store, it) for it in memories.superseded_by(store, memory.id)]


def _links(store: Store, memory: Memory) -> list[Link] | None:
    """None while reading the graph would first have to index a large import."""
    if len(mentions.owed(store, _INDEXED_ON_A_VISIT + 1)) > _INDEXED_ON_A_VISIT:
        return None
    with store.viewing(None):
        links = links_of(store, memory)

    def is_in_view(link: Link) -> bool:
        ends = filter(None, (link.memory_id, link.subject_id, link.object_id))
        return all(memories.get(store, end) for end in ends)

    return [link for link in links if link.type != "supersedes" and is_in_view(link)]


def _supersessions(store: Store, memory: Memory) -> list[tuple[str, Memory]]:
    """Unlike the graph's, these include archived memories."""
    links = [("Supersedes", old) for old in _replaced(store, memory)]
    if successor := memories.get(store, memory.superseded_by or ""):
        links.insert(0, ("Superseded by", successor))
    return links


def _succession(store: Store, memory: Memory, reach: int = 5) -> list[Memory]:
    """The memory among those that it replaced and that replaced it, oldest first."""
    line = [memory]
    for _ in range(reach):
        if (earlier := _replaced(store, line[0])) and earlier[0] not in line:
            line.insert(0, earlier[0])
        if (later := memories.get(store, line[-1].superseded_by or "")) and later not in line:
            line.append(later)
    return line
