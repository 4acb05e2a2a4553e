"""The embedded hub, as whichever user runs the tests. Root and others keep data in other places."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError, HubUnreachableError
from memsteward_syncd.hub.embedded import EmbeddedHub, places
from memsteward_syncd.hub.embedded.binaries import ensure_binaries, is_installed
from memsteward_syncd.hub.embedded.lifecycle import EmbeddedSettings, abandoned_clusters

START = (
    "from memsteward_syncd.home import Home; from memsteward_syncd.hub.embedded import EmbeddedHub;"
    "print(EmbeddedHub(Home.locate()).start())"
)
AWKWARD_NAME = "a home $HOME 'with' \"quotes\" 家/" + "long" * 50


def query(url, statement, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def start_with_a_note(home):
    url = EmbeddedHub(home).start()
    query(url, "create table notes as select 'kept' as note")
    return url


def notes(home):
    return [note for (note,) in query(EmbeddedHub(home).start(), "table notes")]


def start_in_another_process(home):
    return subprocess.Popen(
        [sys.executable, "-c", START],
        env={**os.environ, "MEMSTEWARD_HOME": str(home.root), "PGPORT": "1", "LANG": "none"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        umask=0o077,
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Started by three commands at once, which have all ended."""
    home = Home(tmp_path_factory.mktemp("embedded") / AWKWARD_NAME)
    try:
        starts = [start_in_another_process(home) for _ in range(3)]
        urls = {start.communicate()[0].strip() for start in starts}
        assert len(urls) == 1
        assert EmbeddedHub(home).is_running()
        start_with_a_note(home)
        yield home
    finally:
        EmbeddedHub(home).destroy()


def test_it_is_an_unprivileged_postgres_with_pgvector_and_unicode(shared):
    hub = EmbeddedHub(shared)
    assert query(
        hub.start(),
        "select current_setting('is_superuser'), current_setting('jit'), '[3,4]'::halfvec <-> "
        "'[0,0]', lower('ÄЯ'), to_tsvector('simple', 'ÄЯ')::text",
    ) == [("off", "off", 5, "äя", "'äя':1")]
    assert hub.cluster.process().uids().effective != 0


def test_it_needs_a_password_and_listens_on_loopback_alone(shared):
    url = EmbeddedHub(shared).start()
    for login in ("postgres", "cluster_admin", "authenticator"):
        with pytest.raises(psycopg.OperationalError, match="authentication failed"):
            psycopg.connect(url, user=login, password="guess")
    assert query(
        url,
        "select current_setting('listen_addresses'), current_setting('unix_socket_directories')",
    ) == [("127.0.0.1", "")]


def test_the_home_and_the_data_stay_private(shared):
    paths = [shared.root, *shared.root.rglob("*"), EmbeddedHub(shared).cluster.data]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_the_log_quotes_no_statement_parameter_or_row(shared):
    hub = EmbeddedHub(shared)
    url = hub.start()
    query(url, "create table checked (body text check (body = ''))")
    for statement, parameters in [
        ("insert into checked values (%s)", ["zebra-41"]),
        ("select %s::uuid", ["zebra-41"]),
        ("select 'zebra-41' from nowhere", None),
    ]:
        with pytest.raises(psycopg.Error):
            query(url, statement, parameters)
    log = hub.cluster.log.read_text()
    assert "ready to accept connections" in log
    assert "zebra-41" not in log


def test_it_comes_back_after_kill_9_in_the_middle_of_a_query(shared):
    hub = EmbeddedHub(shared)
    url = hub.start()
    busy = "select count(*) from pg_stat_activity where query like 'set %' and state = 'active'"
    with ThreadPoolExecutor() as pool:
        pool.submit(query, url, "set statement_timeout = '20s'; do $$ begin loop end loop; end $$")
        wait_until(lambda: query(url, busy) == [(1,)])
        hub.cluster.process().kill()
        wait_until(lambda: not hub.is_running())
        assert hub.start() == url
    assert notes(shared) == ["kept"]


def test_a_process_that_inherited_the_servers_id_is_left_alone(shared):
    hub = EmbeddedHub(shared)
    pid_file = hub.cluster.data / "postmaster.pid"
    stale = pid_file.read_text().partition("\n")[2]
    hub.stop()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid_file.write_text(f"{bystander.pid}\n{stale}")
        assert not hub.is_running()
        hub.stop()
        assert notes(shared) == ["kept"]
        assert bystander.poll() is None


def test_it_moves_to_another_port_when_its_own_was_taken_and_stays_there(shared):
    hub = EmbeddedHub(shared)
    first = hub.start()
    hub.stop()
    with socket.create_server(("127.0.0.1", int(conninfo_to_dict(first)["port"]))):
        second = hub.start()
    hub.stop()
    assert first != second == hub.start()


def test_a_server_that_cannot_start_says_why(shared):
    hub = EmbeddedHub(shared)
    hub.stop()
    overrides = hub.cluster.data / "postgresql.auto.conf"
    overrides.write_text("no_such_setting = 1\n")
    with pytest.raises(
        HubUnreachableError, match=r"did not start: .*contains errors.*postgres.log"
    ):
        hub.start()
    overrides.write_text("")
    assert notes(shared) == ["kept"]


@pytest.mark.parametrize("running", [True, False])
def test_a_copied_home_gets_a_hub_of_its_own(shared, new_home, running):
    original = EmbeddedHub(shared)
    query(original.start(), "checkpoint")
    if not running:
        original.stop()
    copy = new_home()
    shutil.copytree(shared.root, copy.root)
    assert not EmbeddedHub(copy).is_running()
    query(EmbeddedHub(copy).start(), "insert into notes values ('in the copy')")
    assert notes(copy) == ["kept", "in the copy"]
    EmbeddedHub(copy).destroy()
    assert original.is_running() == running
    assert notes(shared) == ["kept"]


def test_a_moved_home_keeps_its_hub_and_a_new_one_at_its_path_starts_empty(new_home):
    first, moved = new_home("first"), new_home("moved")
    start_with_a_note(first)
    folder = EmbeddedHub(first).cluster.folder
    first.root.rename(moved.root)
    assert (folder in [cluster.folder for cluster in abandoned_clusters()]) == places.is_root()
    assert query(EmbeddedHub(first).start(), "select to_regclass('notes')") == [(None,)]
    assert notes(moved) == ["kept"]
    assert folder not in [cluster.folder for cluster in abandoned_clusters()]


def test_an_interrupted_first_start_and_lost_data_both_heal(new_home):
    home = new_home()
    hub = EmbeddedHub(home)
    with start_in_another_process(home) as start:
        wait_until(lambda: hub.cluster and list(hub.cluster.folder.glob("draft-*/PG_VERSION")))
        os.killpg(start.pid, signal.SIGKILL)
    start_with_a_note(home)
    assert not list(hub.cluster.folder.glob("draft-*"))

    server = hub.cluster.process()
    shutil.rmtree(hub.cluster.data, ignore_errors=True)
    told = []
    assert query(hub.start(told.append), "select to_regclass('notes')") == [(None,)]
    assert "data is gone" in told[0]
    wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)

    folder = hub.cluster.folder
    hub.destroy()
    assert (hub.exists(), hub.is_running(), folder.exists()) == (False, False, False)


def test_asking_about_a_hub_creates_none(new_home):
    home = new_home()
    hub = EmbeddedHub(home)
    hub.stop()
    assert (hub.exists(), hub.is_running(), home.root.exists()) == (False, False, False)


def test_a_wrong_postgres_bin_is_named(new_home, tmp_path):
    home = new_home()
    EmbeddedSettings(postgres_bin=tmp_path).save(home)
    with pytest.raises(HostError, match="postgres_bin"):
        EmbeddedHub(home).start()


def test_a_failed_download_says_why_and_is_not_taken_for_done(tmp_path):
    with pytest.raises(HostError, match=r"could not be fetched: .*no-channel"):
        ensure_binaries(print, channel=(tmp_path / "no-channel").as_uri(), cache=tmp_path)
    assert not is_installed(tmp_path / "17")


@pytest.mark.slow
def test_an_interrupted_download_starts_over_and_shows_progress(tmp_path):
    def interrupt(line):
        if " MB" in line:
            for child in psutil.Process().children():
                if str(tmp_path / "17") in child.cmdline():
                    child.kill()

    with pytest.raises(HostError, match="interrupted"):
        ensure_binaries(interrupt, cache=tmp_path)
    told = []
    programs = ensure_binaries(told.append, cache=tmp_path)
    assert any(" MB" in line for line in told)
    assert " 17." in subprocess.check_output([programs / "postgres", "--version"], text=True)
