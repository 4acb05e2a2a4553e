"""The gateway in front of this host's hub."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from memsteward_syncd.domain.limits import ReadLimits
from memsteward_syncd.gateway import create_app
from memsteward_syncd.gateway.following import HomeBackend
from memsteward_syncd.gateway.rpc import Answered
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.issuers import Issuers
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.host import Host, configured_embedder
from memsteward_syncd.hub.connection import Stamp, file_stamp
from memsteward_syncd.models.embedding import for_queries

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from memsteward_syncd.models.embedding import Embedder

_Value = TypeVar("_Value")


class _Followed(Generic[_Value]):
    """What the settings make now. While the file is half edited, what they made before."""

    def __init__(self, home: Home, make: Callable[[Home], _Value], first: _Value) -> None:
        self._home, self._make, self._value = home, make, first
        self._read_at: Stamp = None

    def __call__(self) -> _Value:
        if (changed_at := file_stamp(self._home.config)) != self._read_at:
            self._read_at = changed_at
            with suppress(HostError):
                self._value = self._make(self._home)
        return self._value

    def __getattr__(self, name: str) -> object:
        return getattr(self(), name)


def _query_embedder(home: Home) -> "Embedder":
    return for_queries(configured_embedder(home))


def anon_key(host: Host) -> str:
    """The gateway's own key, which stays the same when the hub changes."""
    return LocalSecrets.ensure(host.home).anon_key


def gateway_app(
    host: Host, healthy: Callable[[], bool] | None = None, answered: Answered | None = None
) -> "Starlette":
    backend = HomeBackend(host.home, LocalSecrets.ensure(host.home).gateway_password)
    embedder = _Followed(host.home, _query_embedder, _query_embedder(host.home))
    return create_app(
        backend,
        anon_key=anon_key(host),
        embedder=cast("Embedder", embedder),
        healthy=healthy,
        answered=answered,
        issuers=lambda: list(Issuers.load(host.home).issuers),
        limits=_Followed(host.home, ReadLimits.load, ReadLimits()),
    )
