"""The SQLite connection: migrations and transactions. The other modules hold the queries."""

import hashlib
import hmac
import re
import secrets
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from memsteward_syncd.home.errors import HostError

if TYPE_CHECKING:
    from memsteward_syncd.store.neighbours import NeighbourIndex

_BUSY_SECONDS = 60

# A row by column name, with its JSON columns parsed.
Row = dict[str, Any]


class Store:
    """One connection, for one thread at a time. Other threads and processes open their own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.view: tuple[str, ...] | None = None
        # SQLite gives the WAL and its index the mode of the main file.
        if not path.exists():
            path.touch(mode=0o600)
        self.connection = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self.connection.row_factory = sqlite3.Row
        # SQLite's own lower() knows only ASCII.
        self.connection.create_function("mentions", 2, _mentions, deterministic=True)
        # FULL, because the hub wipes a candidate as soon as it hears that the host has it.
        self.connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -32000;"
        )
        if self.format_version != format_version() or self.meta("host_id") is None:
            self._migrate()

    def close(self) -> None:
        self.connection.close()

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    @property
    def format_version(self) -> int:
        return int(self.connection.execute("PRAGMA user_version").fetchone()[0])

    @cached_property
    def neighbours(self) -> "NeighbourIndex":
        from memsteward_syncd.store.neighbours import NeighbourIndex

        return NeighbourIndex(self.connection)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. Inside another transaction, this one is simply part of it."""
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.connection.commit()
        finally:
            self.connection.rollback()

    @contextmanager
    def viewing(self, namespaces: Sequence[str] | None) -> Iterator[None]:
        """Meanwhile, statements that take `:view` know only these namespaces. None is all.

        It is for showing. Whatever decides or syncs must see the whole store.
        """
        outer, self.view = self.view, None if namespaces is None else tuple(namespaces)
        try:
            yield
        finally:
            self.view = outer

    def meta(self, key: str) -> str | None:
        rows = self.connection.execute(statements("database")["get_meta"], {"key": key}).fetchall()
        return str(rows[0][0]) if rows else None

    def set_meta(self, key: str, value: str | None) -> None:
        if value != self.meta(key):
            statement = statements("database")["clear_meta" if value is None else "set_meta"]
            self.connection.execute(statement, {"key": key, "value": value})

    def copy_to(self, path: Path) -> None:
        """Through SQLite, so that it is one transaction even for a reader of either file."""
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as destination:
            self.connection.backup(destination)
            destination.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def damage(self, *, thorough: bool) -> str | None:
        check = "PRAGMA integrity_check(1)" if thorough else "PRAGMA quick_check(1)"
        verdict: str = self.connection.execute(check).fetchone()[0]
        return None if verdict == "ok" else verdict

    @property
    def host_id(self) -> str:
        return str(self.meta("host_id"))

    def keyed_hash(self, *parts: str, key: str | None = None) -> str:
        """A hash that confirms a guess at the text only for whoever has the store's key."""
        message = "\x00".join(parts).encode("utf-8", "surrogatepass")
        secret = bytes.fromhex(key) if key else self._hash_key
        return hmac.new(secret, message, hashlib.sha256).hexdigest()[:32]

    def scrub(self) -> None:
        """Remove deleted text from the bytes of the file and of the WAL."""
        # secure_delete alone misses the copies that a page split leaves in unused space.
        self.connection.execute("VACUUM")
        # SQLite waits for readers, but gives up at once beside another connection's checkpoint.
        deadline = time.monotonic() + _BUSY_SECONDS
        while self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() >= deadline:
                raise HostError(
                    "Another program keeps reading the store, so erased text is still in its WAL. "
                    "Close that program and run `memsteward sync`."
                )
            time.sleep(0.05)

    @cached_property
    def _hash_key(self) -> bytes:
        return bytes.fromhex(str(self.meta("hash_key")))

    def _migrate(self) -> None:
        with FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o600):
            if self.format_version > format_version():
                raise HostError(
                    f"{self.path} has format version {self.format_version}, but this Memsteward "
                    f"reads up to {format_version()}. Upgrade Memsteward."
                )
            self.connection.execute("PRAGMA journal_mode = WAL").fetchall()
            for number, script in _migrations():
                if number > self.format_version:
                    self._apply(f"{script}\n;PRAGMA user_version = {number};")
            with self.transaction():
                if self.meta("host_id") is None:
                    self.set_meta("host_id", str(uuid.uuid4()))
                    self.set_meta("hash_key", secrets.token_hex(32))

    def _apply(self, script: str) -> None:
        try:
            self.connection.executescript(f"BEGIN IMMEDIATE; {script} COMMIT;")
        finally:
            self.connection.rollback()


class Rehearsal(Store):
    """A copy in a file without a name. Rolling back instead would lock the daemon out."""

    def __init__(self, store: Store) -> None:
        self.path, self.view = store.path, None
        self.connection = sqlite3.connect("", isolation_level=None)
        self.connection.row_factory = sqlite3.Row
        store.connection.backup(self.connection)


def _mentions(text: str, folded_words: str) -> bool:
    folded = text.casefold()
    return all(word in folded for word in folded_words.split(" "))


def format_version() -> int:
    return _migrations()[-1][0]


@cache
def _migrations() -> list[tuple[int, str]]:
    folder = files("memsteward_syncd.store") / "migrations"
    return sorted(
        (int(script.name[:4]), script.read_text("utf-8"))
        for script in folder.iterdir()
        if script.name.endswith(".sql")
    )


@cache
def statements(file: str) -> dict[str, str]:
    text = (files("memsteward_syncd.store") / "queries" / f"{file}.sql").read_text("utf-8")
    _, *parts = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
