"""The webhook, against a receiver on a free loopback port."""

import json
import re
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from memsteward_syncd.daemon.runner import running
from memsteward_syncd.governance import erasure
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.home.local import GatewaySettings
from memsteward_syncd.models.embedding import EmbeddingSettings
from memsteward_syncd.operations.alerts import delivery
from memsteward_syncd.operations.alerts.notifier import Notifier
from memsteward_syncd.operations.alerts.settings import WebhookSettings
from tests.support.host import eventually

PAGE = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text("utf-8")
RULE = "Zebrafinch releases need two approvals."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.got.append((self.path, self.headers, body))
        if self.server.status == "hang":
            self.server.over.wait(60)
            return
        self.send_response(self.server.status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(loop, cli):
    EmbeddingSettings(word_vectors=False).save(loop.host.home)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.status, server.over = [], 204, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/hidden-path"
        server.secret = cli("webhook", server.url)["signing_secret"]
        assert [it["type"] for it in taken(server)] == ["test"]
        yield server
        server.over.set()
        server.shutdown()


def taken(receiver):
    documented = {}
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.S)[0], documented)
    got, receiver.got = receiver.got, []
    for _, headers, body in got:
        assert documented["is_genuine"](receiver.secret, headers, body)
        assert not documented["is_genuine"](receiver.secret, headers, body + b" ")
    return [json.loads(body) for _, _, body in got]


def later(monkeypatch, **span):
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + timedelta(**span))


def test_sync_tells_each_piece_of_news_once_and_without_text(loop, cli, receiver, monkeypatch):
    loop.propose(loop.agent("builder"), RULE, kind="rule")
    cli("sync")
    assert taken(receiver) == []
    later(monkeypatch, hours=25)
    for _ in range(2):
        cli("sync")
    overdue, report = taken(receiver)
    assert (overdue["data"], report["data"]["waiting"]) == ({"waiting": {"acme/web": 1}}, 1)
    assert "zebrafinch" not in json.dumps([overdue, report]).lower()

    config = loop.host.home.config
    sound = config.read_text()
    for text, failing in ((f"{sound}\n[nonsense]", ["settings"]), (sound, [])):
        config.write_text(text)
        for _ in range(2):
            cli("sync")
        assert [it["data"]["failing"] for it in taken(receiver)] == [failing]


def test_titles_go_only_when_allowed_and_stay_text(loop, receiver, monkeypatch):
    token = loop.agent("builder", clearance="high")
    title = "<!channel> @everyone **now** [docs](https://evil.example) & <@U1>"
    loop.propose(token, RULE, kind="rule", title=title)
    loop.propose(token, "Salaries are reviewed by the walrus.", kind="rule", sensitivity="high")
    loop.do(erasure.erase, loop.propose(token, "Ask the heron first.", kind="rule")["id"])
    WebhookSettings(titles=True, events=("overdue",)).save(loop.host.home)
    later(monkeypatch, hours=25)
    Notifier(loop.host).notify()
    (message,) = taken(receiver)
    assert not re.search("walrus|heron", json.dumps(message))
    assert "&lt;!channel&gt;" in message["text"]
    assert r"\*\*now\*\* \[docs\]" in message["content"]
    assert not re.search(r"@\w|://|evil\.ex|(?<!\\)<", message["text"] + message["content"])
    assert (message["mrkdwn"], message["allowed_mentions"]) == (False, {"parse": []})


@pytest.mark.parametrize("status", [500, 307, "hang"])
def test_a_message_that_is_not_taken_is_sent_again(loop, cli, receiver, monkeypatch, status):
    monkeypatch.setattr(delivery, "SECONDS", 0.5)
    loop.propose(loop.agent("builder"), RULE, kind="rule")
    WebhookSettings(events=("overdue",)).save(loop.host.home)
    later(monkeypatch, hours=25)
    receiver.status = status
    with pytest.raises(HostError) as failure:
        Notifier(loop.host).notify()
    assert "hidden-path" not in str(failure.value)
    assert cli("status")["healthy"]
    later(monkeypatch, hours=2)
    assert "webhook" in cli("status")["problems"][0]
    receiver.status = 200
    Notifier(loop.host).notify()
    assert len({(path, headers["webhook-id"]) for path, headers, _ in receiver.got}) == 1
    assert (len(taken(receiver)), cli("status")["healthy"]) == (2, True)


def test_the_daemon_decides_while_a_receiver_hangs(loop, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "SECONDS", 600)
    token = loop.agent("builder")
    loop.propose(token, RULE, kind="rule")
    WebhookSettings(overdue_hours=1e-9).save(loop.host.home)
    receiver.status = "hang"
    with running(loop.host.home, GatewaySettings(port=0)):
        eventually(lambda: receiver.got)
        loop.submit(token, "Nightly builds run on ARM runners.")
        eventually(lambda: loop.found(token, "nightly"), seconds=30)
        receiver.over.set()


def test_a_url_is_stored_only_once_it_works(cli, receiver):
    assert "https://" in cli("webhook", "hooks.example/x", exits=2)["error"]
    receiver.status = 404
    assert "404" in cli("webhook", f"{receiver.url}/typo", exits=1)["error"]
    receiver.status = 200
    assert cli("webhook")["signing_secret"] == receiver.secret
    assert receiver.got[-1][0] == "/hooks/hidden-path"
    cli("webhook", "off")
    cli("webhook", exits=2)
