"""Agents read from a streaming replica."""

import time

import httpx
import pytest

from memsteward_syncd.hub.embedded.binaries import ensure_binaries
from memsteward_syncd.models.embedding import default_embedder
from tests.support.gateway import ANON_KEY, serve_gateway
from tests.support.hub import HubDriver
from tests.support.postgres import Database, PostgresServer, scratch_cluster, start_postgres
from tests.support.search import Library

pytestmark = pytest.mark.slow


@pytest.fixture
def primary_and_replica():
    programs = ensure_binaries(print)
    with start_postgres(embedded=True) as server, scratch_cluster() as standby:
        primary = server.migrated_database()
        standby.clone(programs, server.cluster, server.password)
        (standby.data / "standby.signal").touch()
        settings = {"primary_conninfo": primary.url, "max_connections": "200"}
        port = standby.start(programs, settings=settings)
        yield primary, Database(PostgresServer(server.host, port, server.password), primary.name)


def catch_up(hub, replica):
    [(position,)] = hub.owner("select pg_current_wal_insert_lsn()")
    hub.owner("checkpoint")
    deadline = time.monotonic() + 60
    with replica.connect() as reader:
        while not reader.execute("select pg_last_wal_replay_lsn() >= %s", [position]).fetchone()[0]:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_reads_work_and_follow_the_primary_and_writes_are_refused(primary_and_replica):
    primary, replica = primary_and_replica
    embedder = default_embedder()
    with HubDriver(primary) as hub, serve_gateway(replica, embedder=embedder) as gateway:
        library = Library(hub, embedder)
        memory = library.add("The automobile needs new tyres before winter.")
        library.add("Another automobile needs tyres too.", namespace="other/garage")
        token = library.token()
        catch_up(hub, replica)

        def call(name, **arguments):
            headers = {"apikey": ANON_KEY, "x-memsteward-token": token}
            url = f"{gateway.url}/rest/v1/rpc/memory_{name}"
            return httpx.post(url, json=arguments, headers=headers, timeout=60)

        for query in ("tyres", "car wheels for snow"):
            assert [hit["id"] for hit in call("search", query=query).json()] == [memory["id"]]
        assert call("read", id=memory["id"]).json()["text"] == memory["body"]
        assert "tyres" in call("context", query="tyres").json()["text"]
        assert call("propose", body="New.", source="test").status_code == 405
        assert hub.mirror_reads() == []

        hub.withdraw(memory)
        catch_up(hub, replica)
        assert call("search", query="tyres").json() == []
        hub.add_agent("reader-0", token=token, revoked=True)
        catch_up(hub, replica)
        assert call("whoami").status_code == 401
