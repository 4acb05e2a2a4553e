"""The audit chain."""

from contextlib import suppress

from starlette.responses import Response

from memsteward_syncd.console import editing
from memsteward_syncd.console.visit import Visit, whole_number
from memsteward_syncd.home.errors import NotFoundError
from memsteward_syncd.store import audit, candidates, memories
from memsteward_syncd.store.database import Store
from memsteward_syncd.sync.anchoring import check_chain

_A_PAGE = 50
# A longer chain takes a noticeable time to walk, so it is verified on request.
_VERIFIED_UNASKED = 10_000


def show(visit: Visit) -> Response:
    store, since, before = visit.host.store, visit.asked("since"), visit.asked("before")
    chosen = audit.Filter(
        action=(visit.asked("action") or "").lower() or None,
        actor=visit.asked("actor"),
        namespace=visit.asked("namespace"),
        id=_whole_id(store, visit.asked("id")),
        since=editing.moment("Since", since) if since else None,
    )
    end = whole_number("before", before) if before else None
    events = audit.find(store, chosen, before=end, limit=_A_PAGE + 1)
    head = audit.head(store)
    verify = "verify" in visit.query or head.seq <= _VERIFIED_UNASKED
    return visit.show(
        "audit.html",
        events=events[:_A_PAGE],
        has_more=len(events) > _A_PAGE,
        head=head,
        check=check_chain(store, visit.host.hub) if verify and not visit.is_limited else None,
    )


def _whole_id(store: Store, given: str | None) -> str | None:
    """The page shows only an id's first characters."""
    for require in (memories.require, candidates.require) if given else ():
        with suppress(NotFoundError):
            return require(store, given or "").id
    return given
