"""One caller cannot use up the gateway."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from memsteward_syncd.gateway import admission, connections
from tests.support.gateway import ANON_KEY, serve_gateway
from tests.support.host import eventually


class Embedder:
    """Holds each query that says "slow" until it is told to go on."""

    model = "tiny"

    def __init__(self):
        self.queries, self.go_on = [], threading.Event()

    def embed_query(self, query):
        self.queries.append(query)
        assert "slow" not in query or self.go_on.wait(30)
        return np.ones(3, np.float32)


@pytest.fixture
def embedder():
    return Embedder()


@pytest.fixture
def server(hub, embedder):
    hub.host("set_model", model="tiny", dimensions=3)
    with serve_gateway(hub.database, embedder=embedder) as served:
        yield served
        embedder.go_on.set()


@pytest.fixture
def call(server):
    with httpx.Client(base_url=f"{server.url}/rest/v1/rpc/", timeout=30) as http:
        yield (
            lambda token, rpc="memory_search", **arguments: (
                http.post(
                    rpc, json=arguments, headers={"apikey": ANON_KEY, "x-memsteward-token": token}
                ).status_code
            )
        )


def opened(server, stack, sent=b""):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 20))
    connection.sendall(sent)
    return connection


def upload(token):
    head = f"POST /rest/v1/rpc/memory_propose HTTP/1.1\r\napikey: {ANON_KEY}\r\n"
    head += f"x-memsteward-token: {token}\r\ncontent-length: 3000000\r\n\r\n"
    return head.encode() + b" " * 70_000


def answer(connection):
    try:
        return connection.recv(12)
    except ConnectionResetError:
        return b""


def test_a_refused_token_costs_no_embedding(hub, call, embedder):
    token = hub.add_agent("ana")
    assert call("unknown", query="a") == 401
    assert call(token, query="b") == 200
    hub.add_agent("ana", token=token, revoked=True)
    assert [call(token, query=query) for query in "cde"] == [401] * 3
    assert embedder.queries == ["b", "c"]
    hub.add_agent("ana", token=token)
    assert call(token, query="f") == 200


def test_a_flood_waits_its_turn_while_another_agent_is_served(hub, call, embedder):
    flooder, other = hub.add_agent("flooder"), hub.add_agent("other")
    with ThreadPoolExecutor(24) as pool:
        flood = [pool.submit(call, flooder, query="slow " * 1_000) for _ in range(24)]
        eventually(lambda: embedder.queries)
        assert call(other, query="deploy") == 200
        assert not any(it.done() for it in flood)
        embedder.go_on.set()
        assert [it.result() for it in flood] == [200] * 24


def test_stalled_uploads_hold_two_places_of_their_own_sender(hub, server, call, monkeypatch):
    monkeypatch.setattr(admission, "_WAIT_SECONDS", 0.3)
    staller, other = hub.add_agent("staller"), hub.add_agent("other")
    with ExitStack() as stack:
        for _ in range(2):
            opened(server, stack, upload(staller))
        eventually(lambda: call(staller, "memory_propose", body="x" * 99_000, source="a") == 429)
        assert answer(opened(server, stack, upload("unknown"))) == b"HTTP/1.1 401"
        assert call(other, "memory_propose", body="x" * 99_000, source="a") == 200
        assert call(staller, query="deploy") == 200


def test_a_request_that_never_ends_is_cut_off(hub, server, monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.3)
    monkeypatch.setattr(connections, "BODY_SECONDS", 0.6)
    beginnings = [b"", b"\r\n", b"POST /mcp HTTP/1.1\r\nhost:", upload(hub.add_agent("ana"))]
    with ExitStack() as stack:
        stalled = [opened(server, stack, sent) for sent in beginnings]
        assert [answer(it) for it in stalled] == [b""] * 4


def test_silent_connections_make_way_for_a_caller(hub, server, call, monkeypatch):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 20)
    monkeypatch.setattr(connections, "HEAD_SECONDS", 600)
    with ExitStack() as stack:
        silent = [opened(server, stack) for _ in range(60)]
        assert call(hub.add_agent("ana"), query="deploy") == 200
        assert [answer(it) for it in silent[:40]] == [b""] * 40
