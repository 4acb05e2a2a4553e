"""`memsteward connect`. The `cli` fixture's home starts out on the `database` fixture."""

import io
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsteward import Client
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.connection import HubSettings
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.store import candidates
from memsteward_syncd.store.database import Store
from tests.support.gateway import ANON_KEY, SECRET_KEY, legacy_key, serve_service_api
from tests.support.host import command, daemon, eventually
from tests.support.hub import HubDriver
from tests.support.pgbouncer import pooled
from tests.support.postgres import start_postgres

LONG = "Releases go out on Tuesday after the checks. " * 40 + "The canary region is Oslo."


@pytest.fixture
def other(postgres):
    """Not a clone of the template, which would have the same hub id as `database`."""
    with postgres.empty_database() as database:
        schema.migrate(database.url)
        yield database


def rows(database, query):
    with database.connect() as owner:
        return owner.execute(query).fetchall()


def texts(database):
    return {
        text for (text,) in rows(database, "select coalesce(body, '') from memsteward.memories")
    }


def test_a_move_carries_agents_memories_tombstones_and_the_old_inbox(cli, loop, empty_database):
    token = loop.agent("writer", clearance="high")
    kept = loop.remember(token, "The staging database is called heron.")
    forgotten = loop.remember(token, "The locker code is written on the whiteboard.")
    loop.remember(token, LONG)
    loop.remember(token, "The audit found gaps in payroll.", sensitivity="high")
    cli("forget", forgotten, "--yes")
    waiting = loop.submit(token, "Invoices are sent on the first of the month.")

    with pooled(empty_database) as through:
        shown = cli("connect", through.url)
        assert through.server.password not in json.dumps(shown) + cli("connect", as_json=False)
        assert cli("audit", "verify")
    assert shown == {
        "hub": "database",
        "address": f"127.0.0.1:{through.server.port}/{through.name}",
        "max_sensitivity": "medium",
        "bodies": False,
        "whole": 2,
        "summary_only": 1,
        "kept_on_host": 1,
    }
    with HubDriver(empty_database, host_id=loop.store.host_id) as hub:
        assert [hit["id"] for hit in hub.call("memory_search", token, query="heron")] == [kept]
        assert hub.call("memory_read", token, id=waiting)["text"].startswith("Invoices")
        assert hub.host("tombstones") == [forgotten]
    assert not any("Oslo" in text or "payroll" in text for text in texts(empty_database))
    assert loop.host.home.credentials.stat().st_mode & 0o077 == 0
    assert loop.hub.owner("select from memsteward.inbox where payload is not null") == []


def test_tightening_withdraws_text_and_loosening_brings_it_back(cli, loop, database):
    token = loop.agent("writer", clearance="high")
    loop.remember(token, LONG)
    loop.remember(token, "The audit found gaps in payroll.", sensitivity="high")
    everything, vectors = texts(database), rows(database, "select from memsteward.vectors")
    assert cli("connect", "--no-bodies", "--max-sensitivity", "low")["kept_on_host"] == 1
    assert texts(database) == {""}
    assert loop.found(token, "Oslo") == loop.found(token, "payroll") == []
    assert cli("connect", "--bodies", "--max-sensitivity", "high")["whole"] == 2
    assert texts(database) == everything
    assert len(rows(database, "select from memsteward.vectors")) == len(vectors) >= 2


@pytest.mark.parametrize("key", [SECRET_KEY, legacy_key("service_role")], ids=["sb", "legacy"])
def test_a_project_is_connected_by_its_secret_key(cli, loop, other, monkeypatch, key):
    loop.remember(loop.agent("writer"), LONG)
    with serve_service_api(other, secret_key=key) as project:
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{key}\n"))
        printed = cli("connect", project.url, "--bodies", as_json=False)
        assert key not in printed
        assert "still serves its copy" in printed
        assert "refused the anon key" in cli("connect", "--anon-key", "wrong", exits=1)["error"]
        assert "never be the secret" in cli("connect", "--anon-key", key, exits=1)["error"]
        assert cli("connect", "--anon-key", ANON_KEY)["bodies"]
    assert texts(other) == {LONG}
    assert HubSettings.load(loop.host.home).anon_key == ANON_KEY


def test_a_hub_that_cannot_be_used_changes_nothing(cli, host, postgres, empty_database, other):
    before = host.home.credentials.read_text()
    wrong = other.url.replace(postgres.password, "zebra-41")
    with (
        serve_service_api(empty_database) as bare,
        postgres.empty_database(vector_schema=None) as plain,
    ):
        for arguments, cause in [
            ([wrong], "authentication failed"),
            (["mysql://me:zebra-41@db/x"], "not valid"),
            ([plain.url], "vector"),
            ([bare.url, "--secret-key", SECRET_KEY], "db sql"),
            ([bare.url, "--secret-key", ANON_KEY], "public key"),
            (["embedded", "--no-bodies"], "gets everything"),
        ]:
            error = cli("connect", *arguments, exits=1)["error"]
            assert cause in error
            assert "zebra-41" not in error
    assert host.home.credentials.read_text() == before


def test_an_owner_who_cannot_make_the_gateways_login_is_told_the_grant(cli, host):
    before = HubSettings.load(host.home)
    with start_postgres() as server:
        url = server.empty_database().url
        server.administer("revoke admin option for anon from postgres cascade")
        (remedy,) = re.findall(r"run: (.*;)", cli("connect", url, exits=1)["error"])
        assert HubSettings.load(host.home) == before
        server.administer(remedy)
        cli("connect", url)


def test_another_hosts_hub_is_never_written(cli, host, other):
    with HubDriver(other) as hub:
        hub.publish("Not yours.")
    assert "another host" in cli("connect", other.url, exits=1)["error"]
    assert HubSettings.load(host.home).database_url != other.url
    assert "stored, but not in use" in cli("connect", other.url, "--force", exits=1)["error"]
    assert HubSettings.load(host.home).database_url == other.url
    assert texts(other) == {"Not yours."}


def test_a_hub_that_was_left_takes_back_its_own_host_alone(cli, loop, database, other, new_home):
    loop.remember(loop.agent("writer"), "The staging database is called heron.")
    cli("connect", other.url)
    assert command(new_home("stranger"), "connect", database.url).returncode == 1
    cli("restore", cli("backup")["path"])
    cli("connect", database.url, "--bodies")
    assert texts(database) == {"The staging database is called heron."}


def test_a_lost_old_hub_needs_force_but_a_changed_password_does_not(cli, loop, database, other):
    loop.remember(loop.agent("writer"), "The staging database is called heron.")
    stale = HubSettings(database_url=database.url.replace(database.server.password, "old"))
    stale.save(loop.host.home)
    assert cli("connect", database.url)["bodies"]
    stale.save(loop.host.home)
    assert "--force" in cli("connect", other.url, exits=1)["error"]
    assert texts(other) == set()
    cli("connect", other.url, "--force")
    assert texts(other) == {"The staging database is called heron."}


def test_the_environment_would_override_it(cli, database, other, monkeypatch):
    monkeypatch.setenv("MEMSTEWARD_DATABASE_URL", database.url)
    assert "Unset it" in cli("connect", other.url, exits=1)["error"]


@pytest.mark.slow
def test_a_running_daemon_moves_to_a_project_and_back_and_loses_nothing(new_home, database):
    home = new_home()
    accepted, stop = [], threading.Event()

    def run(*arguments):
        done = command(home, *arguments, "--json")
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    def keep_proposing(agent):
        while not stop.wait(0.1):
            accepted.append(str(agent.propose(f"Build {len(accepted)} passed.", "ci.log").id))

    with daemon(home) as up, serve_service_api(database) as project, ThreadPoolExecutor() as pool:
        token = run("agent", "add", "a", "--namespace", "acme/web", "--per-minute", 9999)["token"]
        with Client(up.address["url"], up.address["anon_key"], token) as agent:
            agent.propose("The automobile needs new tyres before winter.", "garage.md")
            eventually(lambda: agent.search("car wheels for snow"))
            agent.handoff("Half of the tyres are changed.")
            data = EmbeddedHub(home).cluster.folder
            proposing = pool.submit(keep_proposing, agent)
            try:
                run("connect", project.url, "--secret-key", SECRET_KEY, "--anon-key", ANON_KEY)
                assert agent.search("car wheels for snow")
                assert not data.exists()
                assert not EmbeddedHub(home).exists()
                assert run("connect", "embedded")["hub"] == "embedded"
            finally:
                stop.set()
            proposing.result()
            project.stop()
            assert agent.search("car wheels for snow")
            assert "Half of the tyres" in agent.wake().text
        run("sync")
    assert not EmbeddedHub(home).is_running()
    store = Store(home.store)
    assert [receipt for receipt in accepted if not candidates.get(store, receipt)] == []
    store.close()
