"""What one caller's flood costs another agent's search, and what large proposals cost the operator.

Run as `python -m tests.benchmarks.flood [PATH]`, where PATH is anything that `import` reads; the
default is this project's docs. Everything goes through a real `memsteward up`. Each figure is a
ratio to the same call on the idle daemon, timed just before.
"""

import argparse
import asyncio
import itertools
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from memsteward import Client
from memsteward_syncd.governance import agents
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.store import memories
from tests.support.host import command, daemon, eventually

NAMESPACE = "bench/notes"
LARGE_PROPOSALS = 20


class Connection:
    """A bare socket, since an HTTP library would take a large share of the two cores."""

    @classmethod
    async def open(cls, address, token):
        self, place = cls(), urlsplit(address["url"])
        self.reader, self.writer = await asyncio.open_connection(place.hostname, place.port)
        self.head = f"host: {place.netloc}\r\napikey: {address['anon_key']}\r\n"
        self.head += f"x-memsteward-token: {token}\r\n" if token else ""
        return self

    async def call(self, rpc, arguments):
        body = json.dumps(arguments)
        self.writer.write(
            f"POST /rest/v1/rpc/{rpc} HTTP/1.1\r\n{self.head}"
            f"content-length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        await self.reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
        return int(head.split()[1])


class Texts:
    def __init__(self, host):
        found = list(memories.find(host.store, memories.Filter(), limit=2000))
        self.titles = [host.publishing().publication(it.content).title for it in found]
        self.words = " ".join(it.content.body for it in found).split()
        self.chance = random.Random(1)

    def prose(self, characters):
        """Runs of the corpus's words, never the same twice."""
        parts = []
        while sum(map(len, parts)) < characters:
            start = self.chance.randrange(len(self.words))
            parts.append(" ".join(self.words[start : start + 40]) + "\n\n")
        return "".join(parts)[:characters]


def floods(texts, tokens):
    """For each flood, its clients: how many, with which token, and what each calls."""
    pool = itertools.cycle([texts.prose(8_000) for _ in range(500)])
    titles = itertools.cycle(texts.titles)

    def long_search():
        return "memory_search", {"query": next(pool), "namespace": NAMESPACE}

    def largest(query):
        return texts.chance.choice(
            [
                ("memory_context", {"query": query, "budget": 200_000}),
                ("memory_search", {"query": query, "max_results": 100}),
                ("memory_wake", {"budget": 100_000}),
            ]
        )

    revoked = (64, tokens["revoked"], long_search)
    return {
        "64 with a revoked token": [revoked],
        "32 with 8,000-character queries": [(32, tokens["flooder"], long_search)],
        "32 of those without a token": [(32, None, long_search)],
        "32 with the largest budgets": [(32, tokens["flooder"], lambda: largest(next(titles)))],
        "All of it at once": [revoked, (32, tokens["flooder"], lambda: largest(next(pool)))],
    }


async def search_times(address, token, titles, seconds):
    connection, times, queries = await Connection.open(address, token), [], itertools.cycle(titles)
    end = time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        assert await connection.call("memory_search", {"query": next(queries)}) == 200
        times.append(time.perf_counter() - began)
        await asyncio.sleep(0.02)
    connection.writer.close()
    return times


async def beside(flood, address, measure, answers):
    is_over = False

    async def client(token, next_call):
        connection = await Connection.open(address, token)
        while not is_over:
            status = await connection.call(*next_call())
            answers[status] += 1
        connection.writer.close()

    async with asyncio.TaskGroup() as clients:
        for count, token, next_call in flood:
            for _ in range(count):
                clients.create_task(client(token, next_call))
        await asyncio.sleep(1)
        times = await measure()
        is_over = True
    return times


def searches(address, texts, tokens, seconds, rounds):
    def measure():
        return search_times(address, tokens["reader"], texts.titles, seconds)

    print(f"{'Another agent searches beside':34}idle ms  flood ms  median     p95  flood's answers")
    for name, flood in floods(texts, tokens).items():
        idle, busy, answers = [], [], Counter()
        for _ in range(rounds):
            idle += asyncio.run(measure())
            busy += asyncio.run(beside(flood, address, measure, answers))
        tail = quantiles(busy, n=20)[-1] / quantiles(idle, n=20)[-1]
        print(
            f"{name:34}{median(idle) * 1000:7.1f}{median(busy) * 1000:10.1f}"
            f"{median(busy) / median(idle):7.2f}x{tail:7.2f}x  {dict(answers)}"
        )


def beside_large_proposals(host, address, texts, tokens, rounds):
    def client(name):
        return Client(address["url"], address["anon_key"], tokens[name])

    def revoke():
        name = f"leaver{len(tokens)}"
        tokens[name] = agents.add(host.steward, name, [NAMESPACE])
        host.flush()
        began = time.perf_counter()
        assert command(host.home, "agent", "revoke", name).returncode == 0
        return time.perf_counter() - began

    def propose():
        began = time.perf_counter()
        receipt = reader.propose(texts.prose(100), "a.md")
        eventually(lambda: reader.receipt(receipt.id).status != "submitted", seconds=600)
        return time.perf_counter() - began

    def search():
        return median(asyncio.run(search_times(address, tokens["reader"], texts.titles, 1)))

    def waiting():
        return host.hub.call("hello", {})["inbox"]

    calls = {"`agent revoke`": revoke, "Another's search": search, "Another's proposal": propose}
    with client("reader") as reader, client("flooder") as flooder:
        idle = {name: [call() for _ in range(rounds)] for name, call in calls.items()}
        busy = {name: [] for name in calls}
        for _, (name, call) in itertools.product(range(rounds), calls.items()):
            for _ in range(LARGE_PROPOSALS - waiting()):
                flooder.propose(texts.prose(200_000), "large.md")
            busy[name].append(call())
            assert waiting(), "The large proposals were decided before the call ended."
    print(f"\n{'Beside 20 large proposals':34}idle ms   busy ms  median   worst")
    for name in calls:
        before, during = median(idle[name]), median(busy[name])
        print(
            f"{name:34}{before * 1000:7.0f}{during * 1000:10.0f}"
            f"{during / before:7.2f}x{max(busy[name]) / before:7.2f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=Path(__file__).parents[2] / "docs")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            imported = command(home, "import", options.path, "--namespace", NAMESPACE, "--approve")
            assert imported.returncode == 0, imported
            with daemon(home, stderr=subprocess.DEVNULL) as up, Host(home) as host:
                tokens = {
                    name: agents.add(host.steward, name, [NAMESPACE], per_minute=10**6)
                    for name in ("reader", "flooder", "revoked")
                }
                agents.revoke(host.steward, "revoked")
                host.flush()
                eventually(lambda: is_warm(home), seconds=900)
                texts = Texts(host)
                print(f"{len(texts.titles)} memories, {options.rounds} rounds")
                searches(up.address, texts, tokens, options.seconds, options.rounds)
                beside_large_proposals(host, up.address, texts, tokens, options.rounds)
        finally:
            EmbeddedHub(home).destroy()


def is_warm(home):
    time.sleep(2)
    return not json.loads(command(home, "status", "--json").stdout)["warming"]


if __name__ == "__main__":
    main()
