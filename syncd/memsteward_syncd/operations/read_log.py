"""Keeps the read log within a size, however much agents read. Curation prunes it by age."""

from memsteward_syncd.host import Host
from memsteward_syncd.store import served

HUB_READS = 200_000
HOST_ROWS = 2_000_000

_PAGE = 2_000
_BEFORE_ANY = "1970-01-01T00:00:00Z"


def bound(host: Host) -> None:
    """Neither side forgets who was served what: corrections and `impact` depend on that."""
    if served.count(host.store) > HOST_ROWS:
        with host.store.transaction():
            served.keep_first_and_last(host.store)
    removed = _PAGE
    while removed == _PAGE:
        with host.step().turn() as link:
            removed = link.call("prune", before=_BEFORE_ANY, keep=HUB_READS, limit=_PAGE)["removed"]
