"""Agents propose over HTTP to the real daemon while it, its hub and its disk keep failing."""

import json
import os
import random
import resource
import signal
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

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import agents, erasure, intake
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import write_private
from memsteward_syncd.home.local import LocalSecrets
from memsteward_syncd.host import Host
from memsteward_syncd.hub.connection import HubSettings
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.hub.embedded.cluster import SUPERUSER
from memsteward_syncd.operations.recovery import backups, drift
from memsteward_syncd.store import audit, memories
from memsteward_syncd.sync.anchoring import check_chain
from tests.support.cutting import CuttingRelay
from tests.support.host import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

AGENTS = 8
# How often each comes in a hundred. Those that restart the daemon take longest.
FAULTS = {
    "cut_host_commit": 25,
    "cut_agent_commit": 25,
    "jump_clock": 20,
    "restart_postgres": 9,
    "fill_disk": 6,
    "kill": 5,
    "kill_forget": 4,
    "kill_restore": 3,
    "kill_connect": 3,
}
FAULTY = [sys.executable, "-m", "tests.support.faulty"]
SETTINGS = '[embedding]\nword_vectors = false\n[judge]\nprovider = "rules"\n'
SUBJECTS = ("billing", "search", "export", "login", "mailer", "upload", "report", "audit")
TRAITS = ("retries {} times", "keeps {} workers", "times out after {} seconds", "batches {} rows")


class Stack:
    def __init__(self, home, hub, chance):
        self.home, self.hub, self.chance = home, hub, chance
        self.first_url = hub.start()
        self.relay = CuttingRelay(port := urlsplit(self.first_url).port)
        second = f"{self.first_url.rpartition('/')[0]}/second"
        identity = json.loads((hub._identity_file).read_text())
        admin = {"user": SUPERUSER, "password": identity["admin_password"], "autocommit": True}
        with psycopg.connect(self.first_url, dbname="template1", **admin) as server:
            server.execute("create database second template postgres owner postgres")
        # The hub in use comes first.
        self.urls = [self.first_url, second]
        self.relayed = {it: it.replace(f":{port}/", f":{self.relay.port}/") for it in self.urls}
        home.create().config.write_text(SETTINGS)
        HubSettings(database_url=self.relayed[self.url]).save(home)
        self.clock = home.root.with_name("clock")
        write_private(self.clock, "0")
        self.environment = os.environ | {"FAULTY_CLOCK": str(self.clock)}
        self.forgotten, self.revoked = [], []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.gateway = f"http://127.0.0.1:{self.port}"
        self.daemon = None

    @property
    def url(self):
        return self.urls[0]

    def start(self):
        with self.home.root.with_name("log").open("a") as log:
            up = [*FAULTY, "up", "--port", str(self.port)]
            self.daemon = subprocess.Popen(up, stdout=log, stderr=log, env=self.environment)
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
        assert self.hub.start() == self.first_url

    def jump_clock(self, flow):
        """The host's alone. The next proposals must be decided all the same."""
        hours = self.chance.choice([-48, -1, -0.02, 0, 1, 48])
        write_private(self.clock, str(hours * 3600))
        flow()
        eventually(lambda: unacknowledged(self.url) == 0, seconds=300)

    def kill_forget(self, flow):
        flow()
        for step in self.steps(16):
            word, memory_id = self.plant()
            if self.is_killed(step, "forget", memory_id, "--yes"):
                break
        with Host(self.home) as host:
            if not memories.is_forgotten(host.store, memory_id):
                assert not self.is_killed(0, "forget", memory_id, "--yes")
        eventually(lambda: self.places_holding([word]) == [], seconds=300)

    def kill_restore(self, flow):
        """The backup has a memory and an agent that are then taken away, unknown to the hub."""
        flow()
        _, memory_id = self.plant()
        self.daemon.terminate()
        self.daemon.wait()
        with Host(self.home) as host:
            name = f"leaver{len(self.revoked)}"
            self.revoked.append(agents.add(host.steward, name, ["acme/p0"]))
            host.flush()
            backup = backups.create(self.home, host.store)
            agents.revoke(host.steward, name)
            erasure.erase(host.steward, memory_id)
        next(step for step in self.steps(45) if self.is_killed(step, "restore", backup))
        self.start()

    def kill_connect(self, flow):
        flow()
        for step in self.steps(60):
            self.urls.reverse()
            if self.is_killed(step, "connect", self.relayed[self.url]):
                break
        assert not self.is_killed(0, "connect", self.relayed[self.url])

    def steps(self, most):
        """Where to kill a command: earlier each time that it got through."""
        step = self.chance.randint(1, most)
        while step:
            yield step
            step //= 2

    def is_killed(self, step, *arguments):
        environment = self.environment | {"FAULTY_STEP": str(step)}
        done = subprocess.run([*FAULTY, *arguments], env=environment, capture_output=True)
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        return done.returncode != 0

    def plant(self):
        word = "zq" + "".join(self.chance.choices("bcdfgaeiou", k=10))
        note = Proposal(body=f"The locker is labelled {word}.", source="ops/lockers.md")
        with Host(self.home) as host:
            (planted,) = intake.submit(
                host.steward, [Submission("acme/lockers", note, "import", approve=True)]
            )
            host.flush()
        self.forgotten.append(word)
        return word, planted.id

    def places_holding(self, words):
        """In another process: closing a file here would drop this one's SQLite locks on it."""
        pattern = "|".join(words)
        grep = ["grep", "-rlaE", "--exclude-dir=backups", pattern, self.home.root]
        places = subprocess.run(grep, capture_output=True).stdout.split()
        with psycopg.connect(self.url) as hub:
            tables = "select tablename from pg_tables where schemaname = 'memsteward'"
            holds = "select from memsteward.{} t where t::text ~ %s"
            return places + [
                table
                for (table,) in hub.execute(tables).fetchall()
                if hub.execute(holds.format(table), [pattern]).rowcount
            ]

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
    ("proposals", "faults"), [(180, 9), pytest.param(5_000, 1_000, marks=pytest.mark.slow)]
)
def test_no_fault_loses_or_repeats_a_proposal(new_home, monkeypatch, proposals, faults):
    chance, home = random.Random(20261225), new_home("host")
    monkeypatch.setenv("MEMSTEWARD_HOME", str(home.root))
    stack = Stack(home, EmbeddedHub(new_home("hub")), chance)
    with Host(home) as host:
        limits = {"per_minute": 10**6, "auto_per_day": 10**6}
        tokens = [
            agents.add(host.steward, f"a{n}", [f"acme/p{n % 3}"], **limits) for n in range(AGENTS)
        ]
    schedule = [name for name, share in FAULTS.items() for _ in range(faults * share // 100)]
    schedule = schedule if len(schedule) == faults else list(FAULTS)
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
                time.sleep(chance.uniform(0, 0.5))

            for number, fault in enumerate(schedule):
                print(number, fault, flush=True)
                getattr(stack, fault)(flow)
                accepted = [it.result() for it in sent]
            eventually(lambda: unacknowledged(stack.url) == 0, seconds=300)
            eventually(lambda: stack.places_holding(stack.forgotten) == [], seconds=300)
            for token in stack.revoked:
                reply = http.post("/memory_whoami", headers={"x-memsteward-token": token})
                assert reply.status_code == 401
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
    from_agents = "SELECT id, status FROM candidates WHERE via = 'hub'"
    in_store = dict(map(tuple, host.store.connection.execute(from_agents)))
    decided = (it["candidate_id"] for it in audit.find(host.store, audit.Filter("candidate")))
    assert len(set(accepted)) == proposals
    assert Counter(it for it in decided if it in in_store) == dict.fromkeys(accepted, 1)
    with psycopg.connect(url) as hub:
        assert dict(hub.execute("select id::text, status from memsteward.inbox")) == in_store
    assert set(in_store.values()) >= {"approved", "pending"}
    assert drift.find(host).counts() == {}
    chain = check_chain(host.store, host.hub)
    assert (chain.fault, chain.hub_error) == (None, None)
