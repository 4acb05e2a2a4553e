"""What was taken away outlives a restore, a lost store, a move and a killed command."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from memsteward_syncd.domain.publication import PublishSettings
from memsteward_syncd.governance import agents, lifecycle
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.embedding import EmbeddingSettings
from memsteward_syncd.operations.recovery import takeover
from memsteward_syncd.store import memories
from tests.support.host import NAMESPACE, command, connect_home
from tests.support.hub import HubDriver, refused, signed_in
from tests.support.leaks import places_holding

BUILDS = "Nightly builds run on ARM runners."
DOCS = "The docs site is built with MkDocs."
LOCKER = "The locker by the entrance is labelled zebrafinch."

KILLED_IN = """
import os, pkgutil, sys
from memsteward_syncd.cli.app import main
module, name = sys.argv.pop(1).rsplit(".", 1)
owner = pkgutil.resolve_name(f"memsteward_syncd.{module}")
setattr(owner, name, lambda *_: os.kill(os.getpid(), 9))
main()
"""


@pytest.fixture(autouse=True)
def _without_word_vectors(host):
    EmbeddingSettings(word_vectors=False).save(host.home)


def kill_in(function, home, monkeypatch, *arguments):
    monkeypatch.setenv("MEMSTEWARD_HOME", str(home.root))
    done = subprocess.run([sys.executable, "-c", KILLED_IN, function, *map(str, arguments)])
    assert done.returncode == -signal.SIGKILL


def wipe(loop):
    loop.hub.owner("drop schema memsteward cascade")
    schema.migrate(loop.hub.database.url)


def lose_store(loop):
    loop.host.close()
    for path in loop.host.home.root.glob("store.db*"):
        path.unlink()


@contextmanager
def successor(loop, tmp_path):
    with Host(connect_home(Home(tmp_path / "new"), loop.hub.database)) as host:
        yield host, takeover.take_over(host)


@pytest.mark.parametrize("loss", [wipe, lose_store])
def test_a_restore_lets_no_user_back_in(loop, cli, loss):
    cli("namespace", "users", NAMESPACE, "--issuer", "an-issuer")
    token = cli("agent", "add", "app", "--namespace", NAMESPACE, "--for-users")["token"]
    path = cli("backup")["path"]
    cli("namespace", "users", NAMESPACE, "--none")
    cli("agent", "update", "app", "--no-for-users")
    loss(loop)

    cli("restore", path)

    assert "for_users" not in loop.call("memory_whoami", token)
    assert loop.call("memory_whoami", signed_in("alice", "an-issuer"))["grants"] == []


@pytest.mark.parametrize("loss", [wipe, lose_store])
@pytest.mark.parametrize("rewind", [[], ["--rewind"]])
def test_a_restore_undoes_no_taking(loop, cli, loss, rewind):
    reader = loop.agent("reader", clearance="low")
    tokens = {name: loop.agent(name) for name in ("leaver", "rogue", "rotated", "builder")}
    loop.remember(tokens["rogue"], DOCS)
    builds = loop.remember(tokens["builder"], BUILDS)
    handoff = loop.call("memory_handoff", tokens["builder"], working_on="Feeding the zebrafinch.")
    cli("sync")
    path = cli("backup")["path"]
    cli("agent", "revoke", "leaver")
    cli("agent", "rotate", "rotated")
    cli("agent", "quarantine", "rogue", "--since", "1h")
    cli("edit", builds, "--set", "sensitivity=medium")
    cli("work", "drop", handoff["id"], "--yes")
    loss(loop)

    assert cli("restore", path, *rewind)["warnings"] == []
    for name in ("leaver", "rogue", "rotated"):
        with refused(401):
            loop.call("memory_whoami", tokens[name])
    assert loop.found(reader, "nightly MkDocs") == []
    assert loop.found(tokens["builder"], "nightly MkDocs") == [builds]
    assert places_holding(loop, "zebrafinch") == []
    cli("doctor")
    cli("agent", "release", "rogue")
    assert loop.found(tokens["rogue"], "MkDocs")


def test_a_restore_says_when_it_keeps_another_policy(loop, cli):
    cli("policy", "use", "review-all", "--namespace", NAMESPACE)
    path = cli("backup")["path"]
    assert cli("restore", path)["warnings"] == []
    cli("policy", "use", "team", "--namespace", NAMESPACE)
    assert "policy.toml is kept" in cli("restore", path)["warnings"][0]


def test_with_no_witness_left_restore_says_so(loop, cli):
    loop.remember(loop.agent("builder"), BUILDS)
    path = cli("backup")["path"]
    wipe(loop)
    lose_store(loop)
    assert "take it away again" in cli("restore", path, as_json=False)


def test_what_was_forgotten_stays_out_of_a_store_that_took_over(loop, cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "locker.md").write_text(LOCKER)
    again = ("import", tmp_path / "notes", "--namespace", NAMESPACE, "--approve")
    cli(*again)
    cli("forget", cli("list")[0]["id"], "--yes")
    lose_store(loop)
    cli("take-over")
    (tmp_path / "notes" / "locker.md").rename(tmp_path / "notes" / "moved.md")
    cli(*again)
    assert (cli("list"), cli("review", "list")) == ([], [])


def test_an_old_body_does_not_stand_in_for_a_redacted_one(loop, cli):
    PublishSettings().save(loop.host.home)
    opening = "Workers drain the queue in order. " * 60
    long = loop.remember(loop.agent("builder"), opening + LOCKER, title="Queue", summary="Order.")
    path = cli("backup")["path"]
    loop.do(lifecycle.edit, long, {"body": opening, "summary": "Order."})
    lose_store(loop)
    assert cli("restore", path)["summary_only"] == [long]
    assert "zebrafinch" not in cli("list")[0]["body"]


def test_a_change_of_which_the_hub_has_only_the_event_is_not_undone(loop, tmp_path):
    token, leaver = loop.agent("builder"), loop.agent("leaver")
    builds = loop.remember(token, BUILDS)
    lifecycle.edit(loop.steward, builds, {"sensitivity": "high"})
    agents.revoke(loop.steward, "leaver")
    with loop.host.step().turn() as link:
        link.apply()
    with successor(loop, tmp_path) as (host, adopted):
        host.sync()
    assert (adopted.disputed, loop.found(token, "nightly")) == ([builds], [])
    with refused(401):
        loop.call("memory_whoami", leaver)


def test_where_two_hosts_changed_one_thing_the_safer_state_wins(loop, tmp_path):
    token, leaver = loop.agent("builder"), loop.agent("leaver")
    builds = loop.remember(token, BUILDS)
    with successor(loop, tmp_path) as (host, _):
        agents.grant(host.steward, "leaver", "acme/api")
        lifecycle.edit(host.steward, builds, {"tags": ["ci"]})
        host.sync()
    agents.revoke(loop.steward, "leaver")
    lifecycle.edit(loop.steward, builds, {"sensitivity": "high"})
    assert takeover.take_over(loop.host).disputed == ["leaver", builds]
    loop.host.sync()
    assert memories.require(loop.store, builds).status == "archived"
    assert loop.found(token, "nightly") == []
    with refused(401):
        loop.call("memory_whoami", leaver)


def test_a_new_hub_gets_receipts_and_corrections(loop, cli, postgres):
    token = loop.agent("builder")
    builds = loop.remember(token, BUILDS)
    waiting = loop.propose(token, DOCS, kind="rule")
    loop.found(token, "nightly")
    loop.do(lifecycle.archive, builds)
    with postgres.migrated_database() as database:
        cli("connect", database.url)
        with HubDriver(database, host_id=loop.store.host_id) as new:
            carried = new.call("memory_receipt", token, id=waiting["id"])
            assert (carried["status"], carried["findings"]) == ("pending", waiting["findings"])
            (correction,) = new.call("memory_corrections", token)
            assert (correction["memory_id"], correction["change"]) == (builds, "withdrawn")


@pytest.mark.parametrize("function", ["restoring._replace_store", "restoring.take_over"])
def test_a_killed_restore_is_cleared_or_finished(loop, cli, monkeypatch, function):
    token = loop.agent("builder")
    locker = loop.remember(token, LOCKER)
    path = cli("backup")["path"]
    loop.remember(token, BUILDS)
    kill_in(f"operations.recovery.{function}", loop.host.home, monkeypatch, "restore", path)
    cli("sync")
    cli("forget", locker, "--yes")
    assert places_holding(loop, "zebrafinch") == []
    assert [it["body"] for it in cli("list")] == [BUILDS]
    cli("doctor")


@pytest.mark.slow
def test_forget_removes_the_embedded_hub_that_a_killed_connect_left(
    new_home, empty_database, monkeypatch, tmp_path
):
    home = new_home("moving")
    (tmp_path / "locker.md").write_text(LOCKER)
    command(home, "import", tmp_path / "locker.md", "--namespace", NAMESPACE, "--approve")
    folder = EmbeddedHub(home).cluster.data
    kill_in("operations.connecting._fill", home, monkeypatch, "connect", empty_database.url)
    assert folder.exists()
    with Host(home) as host:
        (memory,) = memories.find(host.store, memories.Filter())
    assert command(home, "forget", memory.id, "--yes").returncode == 0
    assert not folder.exists()


def test_forget_names_what_tells_the_same_and_can_take_it_along(loop, cli):
    token = loop.agent("builder", NAMESPACE, "acme/api")
    first = loop.remember(token, "Zebrafinch Ito works from the Porto office.")
    second = loop.remember(token, "Zebrafinch Ito is based in Lyon.", supersedes=first)
    last = loop.remember(token, "Zebrafinch Ito moved to Graz last spring.", supersedes=second)
    copy = loop.remember(token, "Last spring, zebrafinch Ito moved to Graz!", namespace="acme/api")
    cli("archive", copy)
    quoting = f"{BUILDS} We heard that Zebrafinch Ito moved to Graz last week. {DOCS}"
    quote = loop.propose(token, quoting, kind="rule")["id"]
    builds, spring = (loop.remember(token, it) for it in (BUILDS, "We moved to Vite last spring."))

    preview = cli("forget", last, "--dry-run")
    assert {it["id"]: it["relation"] for it in preview["related"]} == {
        **dict.fromkeys((first, second), "predecessor"),
        **dict.fromkeys((copy, quote), "near-copy"),
    }
    assert "No memory" in cli("forget", last, "ffffffff", "--yes", exits=1)["error"]
    assert len(cli("forget", last[:8], spring, "--with-related", "--yes")["ids"]) == 6
    assert places_holding(loop, "zebrafinch") == []
    assert [it["id"] for it in cli("list", "--period", "all")] == [builds]
