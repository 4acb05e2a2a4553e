"""Agents propose over HTTP to the real daemon while it, its hub and its disk keep failing."""

import random
import resource
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from memsteward_syncd.governance import agents
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubSettings
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.operations.recovery import drift
from memsteward_syncd.store import audit
from memsteward_syncd.sync.anchoring import check_chain
from tests.support.cutting import CuttingRelay
from tests.support.host import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

AGENTS = 8
FAULTS = ("kill", "restart_postgres", "cut_host_commit", "cut_agent_commit", "fill_disk")
SUBJECTS = ("billing", "search", "export", "login", "mailer", "upload", "report", "audit")
TRAITS = ("retries {} times", "keeps {} workers", "times out after {} seconds", "batches {} rows")


class Stack:
    def __init__(self, home, hub):
        self.hub = hub
        self.url = hub.start()
        self.relay = CuttingRelay(port := urlsplit(self.url).port)
        HubSettings(database_url=self.url.replace(f":{port}/", f":{self.relay.port}/")).save(home)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.gateway = f"http://127.0.0.1:{self.port}"
        self.daemon = None

    def start(self):
        up = [sys.executable, "-m", "memsteward_syncd", "up", "--port", str(self.port)]
        self.daemon = subprocess.Popen(up, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: self.health() is not None, seconds=120)

    def health(self):
        assert self.daemon.poll() is None, "The daemon ended by itself."
        try:
            return httpx.get(f"{self.gateway}/healthz").status_code
        except httpx.TransportError:
            return None

    def kill(self, flow):
        flow()
        self.daemon.kill()
        self.daemon.wait()
        self.start()

    def restart_postgres(self, flow):
        flow()
        self.hub.cluster.stop(immediately=True)
        assert self.hub.start() == self.url

    def cut_host_commit(self, flow):
        self.cut(flow, b'"receipts"', b"commit")

    def cut_agent_commit(self, flow):
        self.cut(flow, b"/rpc/memory_propose")

    def cut(self, flow, *sequence):
        self.relay.cut_after(*sequence)
        flow()
        assert self.relay.has_cut.wait(120)

    def fill_disk(self, flow):
        """No file may grow or be written past its first byte."""
        eventually(lambda: self.health() == 200, seconds=120)
        limits = resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        flow()
        eventually(lambda: self.health() == 503, seconds=120)
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, limits)


def propose_until_accepted(http, token, body):
    arguments = {"body": body, "source": "ops/notes.md", "idempotency_key": str(uuid.uuid4())}
    for _ in range(2_000):
        try:
            reply = http.post(
                "/memory_propose", json=arguments, headers={"x-memsteward-token": token}
            )
            if reply.status_code < 500:
                return reply.raise_for_status().json()["id"]
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    raise AssertionError("The gateway never came back.")


@pytest.mark.parametrize(
    ("proposals", "faults"), [(400, 10), pytest.param(5_000, 100, marks=pytest.mark.slow)]
)
def test_no_fault_loses_or_repeats_a_proposal(new_home, monkeypatch, proposals, faults):
    chance, home = random.Random(20261225), new_home("host")
    monkeypatch.setenv("MEMSTEWARD_HOME", str(home.root))
    stack = Stack(home, EmbeddedHub(new_home("hub")))
    with Host(home) as host:
        limits = {"per_minute": 10**6, "auto_per_day": 10**6}
        tokens = [
            agents.add(host.steward, f"a{n}", [f"acme/p{n % 3}"], **limits) for n in range(AGENTS)
        ]
    schedule = [FAULTS[n % len(FAULTS)] for n in range(faults)]
    chance.shuffle(schedule)
    headers, sent = {"apikey": LocalSecrets.ensure(home).anon_key}, []
    stack.start()
    try:
        with (
            httpx.Client(
                base_url=f"{stack.gateway}/rest/v1/rpc", headers=headers, timeout=30
            ) as http,
            ThreadPoolExecutor(AGENTS) as pool,
        ):

            def flow():
                """Start the next share of proposals, and return at a random moment of it."""
                for _ in range(proposals // faults):
                    trait = chance.choice(TRAITS).format(chance.randrange(2, 9))
                    name = f"{chance.choice(SUBJECTS)}-{chance.randrange(proposals // 20)}"
                    body = f"The {name} service {trait}."
                    sent.append(
                        pool.submit(propose_until_accepted, http, chance.choice(tokens), body)
                    )
                time.sleep(chance.uniform(0, 1.2))

            for fault in schedule:
                getattr(stack, fault)(flow)
                accepted = [it.result() for it in sent]
        eventually(lambda: unacknowledged(stack.url) == 0, seconds=300)
    finally:
        stack.daemon.terminate()
        stack.daemon.wait()
    with Host(home) as host:
        assert_all_decided_once(host, stack.url, accepted, proposals)
    stack.relay.close()


def unacknowledged(url):
    with psycopg.connect(url) as hub:
        return hub.execute("select from memsteward.inbox where payload is not null").rowcount


def assert_all_decided_once(host, url, accepted, proposals):
    assert host.sync().stuck == []
    decisions = Counter(
        it["candidate_id"] for it in audit.find(host.store, audit.Filter("candidate"))
    )
    assert len(set(accepted)) == proposals
    assert decisions == dict.fromkeys(accepted, 1)
    in_store = dict(map(tuple, host.store.connection.execute("SELECT id, status FROM candidates")))
    with psycopg.connect(url) as hub:
        assert dict(hub.execute("select id::text, status from memsteward.inbox")) == in_store
    assert set(in_store.values()) >= {"approved", "pending"}
    assert drift.find(host).counts() == {}
    chain = check_chain(host.store, host.hub)
    assert (chain.fault, chain.hub_error) == (None, None)
