"""View as agent: the hub answers under its own policies, and the page only shows the answer."""

from datetime import datetime
from typing import Any

from starlette.responses import Response

from memsteward_syncd.console.sessions import Notice
from memsteward_syncd.console.visit import Visit
from memsteward_syncd.domain.records import ANONYMOUS, Period
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import EmbeddingError, UsageError
from memsteward_syncd.store import agents

_A_PAGE = 25


def show(visit: Visit) -> Response:
    store, name = visit.host.store, visit.asked("agent")
    answer: dict[str, Any] = {}

    def fetch(limit: int, skip: int) -> list[dict[str, Any]]:
        answer.update(visit.host.hub.call("view", _request(visit) | {"limit": limit, "skip": skip}))
        return [row | {"period": _period(row)} for row in answer.get("memories", ())]

    page = visit.paged(_A_PAGE, fetch) if name else None
    return visit.show(
        "viewing.html",
        page=page,
        whoami=answer.get("caller"),
        refusal=answer.get("refusal"),
        agents=[*(agent.name for agent in agents.every(store)), ANONYMOUS],
    )


def _request(visit: Visit) -> dict[str, Any]:
    name, query = visit.asked("agent"), visit.asked("q")
    if "\x00" in "".join(visit.query.values()):
        raise UsageError("The hub takes no NUL character.")
    request: dict[str, Any] = {
        "agent": None if name == ANONYMOUS else name,
        "query": query,
        "namespace": visit.asked("namespace"),
        "include_shared": "shared" in visit.query,
    }
    if query:
        # As the gateway does for an agent.
        embedder = visit.host.embedder
        try:
            request["embedding"] = embedder.embed_query(query).tolist()
            request["embedding_model"] = embedder.model
        except EmbeddingError as error:
            visit.tell(Notice(f"Searched by keyword alone. {error}", "warn"))
    return request


def _period(row: dict[str, Any]) -> Period:
    start, end = (
        row.get(it) and datetime.fromisoformat(row[it]) for it in ("valid_from", "valid_until")
    )
    if end and end <= clock.now():
        return "past"
    return "future" if start and start > clock.now() else "current"
