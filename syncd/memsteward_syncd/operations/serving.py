"""The gateway in front of this host's hub."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from memsteward_syncd.gateway import create_app
from memsteward_syncd.gateway.following import HomeBackend
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.host import Host, configured_embedder
from memsteward_syncd.hub.connection import Stamp, file_stamp
from memsteward_syncd.models.embedding import for_queries

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from memsteward_syncd.models.embedding import Embedder


class _ConfiguredEmbedder:
    """Stands for whichever embedder the settings name now."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._read_at: Stamp = None
        self._embedder = for_queries(configured_embedder(home))

    def __getattr__(self, name: str) -> object:
        changed_at = file_stamp(self._home.config)
        if changed_at != self._read_at:
            self._read_at = changed_at
            # A half-edited file is the sync's to report; searches go on with the last model.
            with suppress(HostError):
                self._embedder = for_queries(configured_embedder(self._home))
        return getattr(self._embedder, name)


def anon_key(host: Host) -> str:
    """The gateway's own key, which stays the same when the hub changes."""
    return LocalSecrets.ensure(host.home).anon_key


def gateway_app(host: Host, healthy: Callable[[], bool] | None = None) -> "Starlette":
    backend = HomeBackend(host.home, LocalSecrets.ensure(host.home).gateway_password)
    embedder = cast("Embedder", _ConfiguredEmbedder(host.home))
    return create_app(backend, anon_key=anon_key(host), embedder=embedder, healthy=healthy)
