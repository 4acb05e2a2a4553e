import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store.database import Store, format_version


def test_every_file_of_a_home_is_owner_only(loop):
    loop.remember(loop.agent("builder"), "Nightly builds run on ARM runners.")
    home = loop.host.home.root
    assert (home / "store.db-wal").exists()
    assert [path for path in (home, *home.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_stores_opened_at_once_are_one_store(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(Store, [tmp_path / "store.db"] * 6))
    assert len({(store.host_id, store.format_version) for store in stores}) == 1


def test_a_newer_store_is_refused(tmp_path):
    Store(tmp_path / "store.db").connection.execute(f"PRAGMA user_version = {format_version() + 1}")
    with pytest.raises(HostError, match="Upgrade Memsteward"):
        Store(tmp_path / "store.db")


def test_a_failed_transaction_leaves_nothing(tmp_path):
    store = Store(tmp_path / "store.db")
    with pytest.raises(sqlite3.OperationalError), store.transaction():
        store.set_meta("half", "done")
        store.connection.execute("SELECT * FROM missing")
    assert store.meta("half") is None


def test_hashes_differ_between_stores(tmp_path):
    first, second = Store(tmp_path / "a.db"), Store(tmp_path / "b.db")
    assert first.keyed_hash("text") == Store(tmp_path / "a.db").keyed_hash("text")
    assert first.keyed_hash("text") != second.keyed_hash("text")


def test_a_scrub_waits_for_another_connections_checkpoint(tmp_path):
    store, rival, reader = (Store(tmp_path / "store.db") for _ in range(3))
    reader.connection.executescript("BEGIN; SELECT * FROM meta;")
    checkpoint = threading.Thread(
        target=rival.connection.execute, args=["PRAGMA wal_checkpoint(FULL)"]
    )

    def get_in_first(statement):
        if "checkpoint" in statement and checkpoint.ident is None:
            checkpoint.start()
            time.sleep(0.2)
            threading.Timer(0.3, reader.connection.rollback).start()

    store.connection.set_trace_callback(get_in_first)
    store.scrub()
    checkpoint.join()
    assert (tmp_path / "store.db-wal").stat().st_size == 0
