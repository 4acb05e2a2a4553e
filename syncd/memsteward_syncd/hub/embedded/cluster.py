"""One Postgres data folder and its server process."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import psutil

from memsteward_syncd.home.errors import HostError, HubUnreachableError
from memsteward_syncd.hub.embedded.places import is_root, passable_folder, server_account

SUPERUSER = "cluster_admin"
LOOPBACK = "127.0.0.1"

_START_SECONDS = 300  # Crash recovery may have a gigabyte of WAL to replay.
_STOP_SECONDS = 30
_START_ATTEMPTS = 20
_POLL_SECONDS = 0.01
# Lines of postmaster.pid.
_PID, _PORT, _STATUS = 0, 3, 7


class Cluster:
    """`folder` holds `data/`, the settings and the log. Callers serialise `create` and `start`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.log = folder / "postgres.log"

    def exists(self) -> bool:
        return (self.data / "PG_VERSION").exists()

    def create(self, programs: Path, setup_sql: str, *, durable: bool = True) -> None:
        """Run initdb and then `setup_sql` as the superuser; all of it happens or none."""
        draft = self._new_draft()
        _run(
            [
                programs / "initdb",
                "--username",
                SUPERUSER,
                "--no-sync",
                "--encoding=UTF8",
                "--locale-provider=builtin",
                "--builtin-locale=C.UTF-8",
                "--locale=C",
                f"--lc-ctype={_unicode_ctype()}",
                "--pgdata",
                draft,
                "--auth=reject",
                "--set",
                "dynamic_shared_memory_type=mmap",
                "--set",
                "timezone=UTC",
            ],
            draft,
        )
        # With -j, a semicolon followed by an empty line ends the input's one command.
        _run(
            [
                programs / "postgres",
                "--single",
                "-j",
                "-F",
                "-D",
                draft,
                "-c",
                "exit_on_error=on",
                "-c",
                "log_min_error_statement=panic",
                "postgres",
            ],
            draft,
            setup_sql,
        )
        if durable:
            _run([programs / "initdb", "--sync-only", "--pgdata", draft], draft)
        self._publish(draft)

    def clone(self, programs: Path, source: "Cluster", password: str) -> None:
        """Become a copy of `source`, running or not; `password` is its superuser's."""
        draft = self._new_draft()
        if port := source.port():
            _run(
                [
                    programs / "pg_basebackup",
                    "--checkpoint=fast",
                    "--no-password",
                    "-D",
                    draft,
                    "--host",
                    LOOPBACK,
                    "--port",
                    str(port),
                    "--username",
                    SUPERUSER,
                ],
                draft,
                environment={"PGPASSWORD": password},
            )
        else:
            shutil.copytree(source.data, draft, symlinks=True, dirs_exist_ok=True)
            hand_over(draft)
        self._publish(draft)

    def start(
        self, programs: Path, port: int | None = None, settings: Mapping[str, str] | None = None
    ) -> int:
        """Start the server unless it runs, on `port` if that is free. Returns its port."""
        if running_port := self._await_ready():
            return running_port
        self._write_settings(settings or {})
        cause = ""
        for _ in range(_START_ATTEMPTS):
            self._clear_crash()
            port = port if port and _is_free(port) else _free_port()
            if self._launch(programs, port):
                return port
            cause = _cause(self.log.read_text(errors="replace"))
            if not re.search("TCP/IP sockets|shared memory block", cause):
                break
            time.sleep(0.25)
        raise HubUnreachableError(f"The embedded hub did not start: {cause} (see {self.log})")

    def stop(self, *, immediately: bool = False) -> None:
        if (server := self.process()) is None:
            return
        if (immediately or not _end(server, signal.SIGINT)) and not _end(server, signal.SIGQUIT):
            raise HostError(f"The embedded hub (process {server.pid}) did not stop.")

    def stop_strays(self) -> None:
        """End a server whose data was deleted under it, before it can write into the new data."""
        for process in psutil.process_iter(["name"]):
            with suppress(psutil.Error):
                if process.info["name"] == "postgres" and str(self.data) in process.cmdline():
                    _end(process, signal.SIGQUIT)

    def destroy(self) -> None:
        self.stop(immediately=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def port(self) -> int | None:
        """The port, while the server accepts connections."""
        lines = self._pid_file()
        ready = len(lines) > _STATUS and lines[_STATUS] in ("ready", "standby")
        return int(lines[_PORT]) if ready and self.process() else None

    def process(self) -> psutil.Process | None:
        """The server, not a process that inherited its id or that serves a copied folder."""
        try:
            server = psutil.Process(int(self._pid_file()[_PID]))
        except (IndexError, ValueError, psutil.NoSuchProcess):
            return None
        return server if self._serves_data(server) else None

    def _serves_data(self, process: psutil.Process) -> bool:
        try:
            if process.name() != "postgres" or not _is_alive(process):
                return False
            try:
                return self.data.samefile(process.cwd())
            except psutil.AccessDenied:  # Root in a container may not look into other users.
                words = process.cmdline()
                title = f"postgres: {self.folder.name}: "
                return str(self.data) in words or (is_root() and " ".join(words).startswith(title))
        except (psutil.Error, OSError):
            return False

    def _pid_file(self) -> list[str]:
        try:
            text = (self.data / "postmaster.pid").read_text(errors="replace")
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.split("\n")]

    def _await_ready(self) -> int | None:
        """Wait out a server that is still starting or already stopping."""
        deadline = time.monotonic() + _START_SECONDS
        while self.process():
            if port := self.port():
                return port
            self._pause(deadline)
        return None

    def _pause(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise HubUnreachableError(f"The embedded hub is not ready yet (see {self.log}).")
        time.sleep(_POLL_SECONDS)

    def _clear_crash(self) -> None:
        """A killed server leaves its lock file, and backends that are busy with a query."""
        if not self._pid_file():
            return
        for process in psutil.process_iter():
            if self._serves_data(process):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGQUIT)
        (self.data / "postmaster.pid").unlink(missing_ok=True)

    def _launch(self, programs: Path, port: int) -> bool:
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".previous.log"))
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            server = subprocess.Popen(
                [
                    programs / "postgres",
                    "-D",
                    self.data,
                    "-h",
                    LOOPBACK,
                    "-p",
                    str(port),
                    "-c",
                    f"config_file={self.folder / 'postgresql.conf'}",
                    "-c",
                    f"hba_file={self.folder / 'pg_hba.conf'}",
                    "-c",
                    f"ident_file={self.data / 'pg_ident.conf'}",
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **_as_owner_of(self.data),
            )
        # Reap it, should it end while this process lives.
        threading.Thread(target=server.wait, name="postgres-reaper", daemon=True).start()
        deadline = time.monotonic() + _START_SECONDS
        while server.returncode is None:
            if self.port():
                return True
            self._pause(deadline)
        return False

    def _write_settings(self, overrides: Mapping[str, str]) -> None:
        settings = {"cluster_name": self.folder.name, **_memory_settings(), **overrides}
        contents = {
            "postgresql.conf": bundled("postgresql.conf")
            + "".join(f"{name} = '{value}'\n" for name, value in settings.items()),
            "pg_hba.conf": "".join(
                f"host {database} all {LOOPBACK}/32 scram-sha-256\n"
                for database in ("all", "replication")
            ),
        }
        for name, text in contents.items():
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o644 if is_root() else 0o600)

    def _new_draft(self) -> Path:
        # A fresh name each time: an interrupted command's initdb may still be writing the last.
        for leftover in passable_folder(self.folder).glob("draft-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        draft = self.folder / f"draft-{os.urandom(4).hex()}"
        draft.mkdir(mode=0o700)
        hand_over(draft)
        return draft

    def _publish(self, draft: Path) -> None:
        if self.data.exists() and any(self.data.iterdir()):
            self.data.rename(self.folder / f"damaged-{os.urandom(4).hex()}")
        draft.replace(self.data)


def bundled(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def hand_over(folder: Path) -> None:
    """As root, give a data folder to the server's user."""
    if account := server_account():
        for path in (*folder.rglob("*"), folder):
            os.lchown(path, account.uid, account.gid)


def _as_owner_of(data: Path, environment: Mapping[str, str] | None = None) -> dict[str, Any]:
    # A bare environment: the caller's PG* variables, locale and secrets are not the server's.
    options: dict[str, Any] = {
        "cwd": "/",
        "env": {"PATH": os.defpath, "LC_ALL": "C", **(environment or {})},
    }
    if is_root():
        owner = data.stat()
        options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    return options


def _run(
    command: Sequence[str | Path],
    data: Path,
    stdin: str = "",
    environment: Mapping[str, str] | None = None,
) -> None:
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        **_as_owner_of(data, environment),
    )
    if done.returncode != 0:
        raise HostError(f"The embedded hub could not be set up: {_cause(done.stderr)}")


def _cause(log: str) -> str:
    lines = log.strip().splitlines() or ["Postgres ended without a message"]
    for line in lines:
        if found := re.search("(?:FATAL|PANIC|error): +(.*)", line):
            return found[1]
    return lines[-1]


def _unicode_ctype() -> str:
    """Postgres 17 lower-cases words for text search by the C library's locale."""
    if sys.platform == "darwin":
        return "en_US.UTF-8"
    try:
        listed = subprocess.run(["locale", "-a"], capture_output=True, errors="replace").stdout
    except FileNotFoundError:
        return "C"
    names = [name for name in listed.split() if name.lower().replace("-", "").endswith(".utf8")]
    return min(names, key=lambda name: not name.startswith(("C.", "en_US.")), default="C")


def _memory_settings() -> dict[str, str]:
    megabytes = psutil.virtual_memory().total // 2**20
    with suppress(OSError, ValueError):
        megabytes = min(megabytes, int(Path("/sys/fs/cgroup/memory.max").read_text()) // 2**20)
    return {
        "shared_buffers": f"{min(max(megabytes // 8, 64), 1024)}MB",
        "maintenance_work_mem": f"{min(max(megabytes // 16, 64), 512)}MB",
        "effective_cache_size": f"{megabytes // 2}MB",
    }


def _end(process: psutil.Process, request: signal.Signals) -> bool:
    with suppress(psutil.NoSuchProcess):
        process.send_signal(request)
    deadline = time.monotonic() + _STOP_SECONDS
    while _is_alive(process) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return not _is_alive(process)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _free_port() -> int:
    # Below the range of outgoing connections, so that the port is likely still free next time.
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        if _is_free(port):
            return port
    raise HostError(f"The embedded hub found no free port on {LOOPBACK}.")
