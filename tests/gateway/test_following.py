"""A running host and its gateway outlive the loss of the hub's schema or of the gateway's login."""

import httpx
import pytest

from memsteward_syncd.gateway import GatewayServer, create_app
from memsteward_syncd.gateway.following import HomeBackend
from memsteward_syncd.home.errors import HubRefusedError
from tests.support.gateway import ANON_KEY
from tests.support.host import eventually


def test_both_come_back_without_a_restart(loop):
    token = loop.agent("writer")
    memory_id = loop.remember(token, "The staging database is called heron.")
    app = create_app(HomeBackend(loop.host.home, "a password"), anon_key=ANON_KEY)
    with GatewayServer(app) as gateway:

        def is_found():
            headers = {"apikey": ANON_KEY, "x-memsteward-token": token}
            url = f"{gateway.url}/rest/v1/rpc/memory_search"
            return memory_id in httpx.post(url, json={"query": "heron"}, headers=headers).text

        assert is_found()
        loop.hub.owner("drop schema memsteward cascade")
        with pytest.raises(HubRefusedError):
            loop.host.sync()
        loop.host.sync()
        assert is_found()

        [(login, pid)] = loop.hub.owner(
            "select usename, pid from pg_stat_activity"
            " where datname = current_database() and application_name = 'memsteward-gateway'"
        )
        loop.hub.owner(f"alter role {login} password 'another'")
        loop.hub.owner("select pg_terminate_backend(%s, 5000)", [pid])
        assert not is_found()
        eventually(is_found)
