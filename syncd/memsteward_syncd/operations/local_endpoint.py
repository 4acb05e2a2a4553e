"""Where the agent commands go on the host itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memsteward_syncd.home import Home, presence
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import LocalSecrets


@dataclass(frozen=True)
class LocalEndpoint:
    url: str
    key: str
    token: str


@contextmanager
def local_endpoint(home: Home) -> Iterator[LocalEndpoint]:
    """The daemon's gateway or, without a daemon, one that lasts as long as the block."""
    daemon = presence.find(home)
    if daemon and daemon.url and daemon.anon_key:
        yield LocalEndpoint(daemon.url, daemon.anon_key, LocalSecrets.load(home).token or "")
        return
    if not home.store.exists():
        raise HostError(
            f"Nothing is set up in {home.root}. Run `memsteward up`, or set MEMSTEWARD_URL, "
            "MEMSTEWARD_KEY and MEMSTEWARD_TOKEN to reach another host."
        )

    from memsteward_syncd.gateway import GatewayServer
    from memsteward_syncd.host import Host
    from memsteward_syncd.operations.serving import anon_key, gateway_app
    from memsteward_syncd.operations.setup import set_up

    with Host(home) as host:
        token = set_up(host).token or ""
        host.flush()
        app, key = gateway_app(host), anon_key(host)
    with GatewayServer(app) as server:
        yield LocalEndpoint(server.url, key, token)
