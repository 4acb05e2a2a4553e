"""A real host on a real hub, and the real command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.support.hub import HubDriver

NAMESPACE = "acme/web"


def connect_home(home, database, *, publish_everything=True, word_vectors=False):
    """Point a home at a test database. With `publish_everything` it acts like the embedded hub."""
    from memsteward_syncd.domain.publication import EVERYTHING
    from memsteward_syncd.hub.connection import HubSettings
    from memsteward_syncd.models.embedding import EmbeddingSettings

    HubSettings(database_url=database.url).save(home)
    if not word_vectors:
        EmbeddingSettings(word_vectors=False).save(home)
    if publish_everything:
        EVERYTHING.save(home)
    return home


class Loop:
    """Agents call the RPCs as `anon`; the host governs in this process."""

    def __init__(self, host, database):
        self.host = host
        self.steward = host.steward
        self.store = host.store
        self.hub = HubDriver(database, host_id=host.store.host_id)

    def agent(self, name, *grants, **limits):
        """Add an agent and return its token."""
        from memsteward_syncd.governance import agents

        limits = {"per_minute": 100_000} | limits
        token = agents.add(self.steward, name, grants or [NAMESPACE], **limits)
        self.host.flush()
        return token

    def call(self, rpc, token, **arguments):
        return self.hub.call(rpc, token, **arguments)

    def submit(self, token, body, **fields):
        """Propose without syncing; returns the receipt's id."""
        fields = {"source": "docs/runbook.md"} | fields
        return self.call("memory_propose", token, body=body, **fields)["id"]

    def propose(self, token, body, **fields):
        """Propose and sync; returns the receipt."""
        receipt_id = self.submit(token, body, **fields)
        self.host.sync()
        return self.call("memory_receipt", token, id=receipt_id)

    def remember(self, token, body, **fields):
        """Propose, approve if it is held, and publish; returns the memory's id."""
        from memsteward_syncd.governance import review

        receipt = self.propose(token, body, **fields)
        if receipt["status"] == "pending":
            self.do(review.approve, receipt["id"])
        else:
            assert receipt["status"] == "approved", receipt
        return receipt["id"]

    def do(self, operation, *arguments, **options):
        """Run a governance operation and push its effect."""
        result = operation(self.steward, *arguments, **options)
        self.host.flush()
        return result

    def found(self, token, query, **arguments):
        """The ids that a search returns."""
        return [row["id"] for row in self.call("memory_search", token, query=query, **arguments)]


@pytest.fixture
def host(database, tmp_path):
    from memsteward_syncd.home import Home
    from memsteward_syncd.host import Host

    with Host(connect_home(Home(tmp_path / "home"), database)) as opened:
        yield opened


@pytest.fixture
def loop(host, database):
    opened = Loop(host, database)
    with opened.hub:
        yield opened


@pytest.fixture
def cli(host, monkeypatch, capsys):
    """Runs `memsteward ... --json` in this process, on `host`'s home, and returns its JSON."""
    from memsteward_syncd.cli.app import main

    monkeypatch.setenv("MEMSTEWARD_HOME", str(host.home.root))

    def run(*arguments, exits=0, as_json=True):
        flags = ["--json"] if as_json else []
        monkeypatch.setattr(sys, "argv", ["memsteward", *map(str, arguments), *flags])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert (ended.value.code or 0) == exits, printed
        return json.loads(printed.out) if as_json else printed.out + printed.err

    return run


def command(home, *arguments, **environment):
    """The real command, in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "memsteward_syncd", *map(str, arguments)],
        env=os.environ | {"MEMSTEWARD_HOME": str(home.root)} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )


@contextmanager
def daemon(home, *, stderr=None, **environment):
    """`memsteward up` on a free port. The process has what it printed as `.address`."""
    process = subprocess.Popen(
        [sys.executable, "-m", "memsteward_syncd", "up", "--port", "0", "--json"],
        env=os.environ | {"MEMSTEWARD_HOME": str(home.root)} | environment,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )
    with process:
        try:
            process.address = json.loads(process.stdout.readline())
            assert "error" not in process.address, process.address
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


def eventually(probe, seconds=60):
    """The first truthy result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result
