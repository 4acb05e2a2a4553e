"""The real command, as a newcomer runs it."""

import json
import socket

import httpx

from memsteward import Client
from memsteward_syncd.hub.embedded import EmbeddedHub
from tests.support.host import command, daemon, eventually

FACT = "Deploys are frozen on Fridays."


def as_json(home, *arguments):
    done = command(home, *arguments, "--json")
    assert done.returncode == 0, done
    return json.loads(done.stdout)


def test_up_governs_comes_back_after_a_kill_and_stops_whole(new_home, tmp_path):
    home = new_home("home")
    with (tmp_path / "log").open("w") as log, daemon(home, stderr=log) as first:
        receipt = as_json(home, "propose", FACT, "--source", "docs/runbook.md")
        eventually(lambda: as_json(home, "search", "can I ship before the weekend on a Friday?"))
        as_json(home, "feedback", receipt["id"], "wrong")
        eventually(lambda: "Contested" in command(home, "search", "deploys").stdout)
        status = as_json(home, "status")
        assert (status["healthy"], status["memories"]) == (True, 1)
        assert status["url"] == first.address["url"]
        assert "already running" in command(home, "up", "--port", "0").stderr
        first.kill()
    lines = (tmp_path / "log").read_text().splitlines()
    assert any(json.loads(line)["message"] == "Synced" for line in lines if line.startswith("{"))
    assert not any("Fridays" in line for line in lines)

    token = as_json(home, "agent", "add", "reader", "--namespace", "local/default")["token"]
    assert [it["id"] for it in as_json(home, "search", "deploys")] == [receipt["id"]]
    with daemon(home) as second:
        url = second.address["url"]
        EmbeddedHub(home).stop()
        eventually(lambda: httpx.get(f"{url}/healthz").status_code == 200)
        with Client(url, second.address["anon_key"], token) as reader:
            assert [it.summary for it in reader.search("deploys")] == [FACT]
    assert second.returncode == 0
    assert not EmbeddedHub(home).is_running()


def test_up_uses_the_database_url_instead(new_home, empty_database):
    home = new_home("home")
    with daemon(home, MEMSTEWARD_DATABASE_URL=empty_database.url):
        assert as_json(home, "whoami")["agent"] == "local"
    assert not EmbeddedHub(home).exists()


def test_a_port_in_use_and_an_unreachable_hub_get_one_line(new_home):
    home = new_home("home")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        in_use = command(home, "up", "--port", port)
    away = command(
        home, "up", "--port", "0", MEMSTEWARD_DATABASE_URL=f"postgres://u@127.0.0.1:{port}/d"
    )
    for done, cause in ((in_use, "in use"), (away, str(port))):
        (line,) = done.stderr.splitlines()
        assert (done.returncode, done.stdout) == (1, "")
        assert cause in line
