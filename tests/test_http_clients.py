"""The one factory of the host's HTTP clients."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.http import http_client


class Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def server(monkeypatch):
    """It is also the proxy, which a client tells from a server by sending it the whole URL."""
    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", server.url)
        yield server
        server.shutdown()


def test_only_other_machines_are_reached_through_the_proxy(server):
    for url in (f"{server.url}/here", "http://models.invalid/there"):
        with http_client(httpx.Client, url, seconds=5) as client:
            client.get(url)
    assert server.paths == ["/here", "http://models.invalid/there"]


def test_an_unusable_proxy_is_named_and_does_not_stop_loopback(server, monkeypatch):
    monkeypatch.setenv("all_proxy", server.url.replace("http", "socks4"))
    with http_client(httpx.Client, server.url, seconds=5) as client:
        assert client.get(server.url).status_code == 204
    with pytest.raises(HostError, match="proxy"):
        http_client(httpx.Client, "http://models.invalid", seconds=5)
