"""Searches a second with 32 agents, and the time from proposal to search, under `memsteward up`.

Run as `python -m tests.benchmarks.gateway PATH`, where PATH is anything that `import` reads. The
queries are the memories' titles. The baseline is the same RPC over SQL, with the vector ready.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import psutil

from memsteward import Client
from memsteward_syncd.governance import agents
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.judging import entailment
from memsteward_syncd.store import memories
from tests.gates.labelled import stores
from tests.support.host import command, daemon

AGENTS = 32
NAMESPACE = "bench/notes"
SEARCH = "select public.memory_search($1, embedding => $2, embedding_model => $3)::text"


async def over_http(address, bodies, token):
    """A bare socket, since an HTTP library would take a large share of the two cores."""
    place = urlsplit(address["url"])
    reader, writer = await asyncio.open_connection(place.hostname, place.port)
    head = (
        f"POST /rest/v1/rpc/memory_search HTTP/1.1\r\nhost: {place.netloc}\r\n"
        f"apikey: {address['anon_key']}\r\nx-memsteward-token: {token}\r\ncontent-length: "
    ).encode()

    async def search(number):
        writer.write(b"%s%d\r\n\r\n%s" % (head, len(bodies[number]), bodies[number]))
        headers = await reader.readuntil(b"\r\n\r\n")
        assert headers.startswith(b"HTTP/1.1 200") and b"keyword-only" not in headers, headers
        await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))

    return search, writer.close


async def over_sql(url, calls, token):
    connection = await asyncpg.connect(url, server_settings={"role": "anon"})
    headers = json.dumps({"x-memsteward-token": token})
    await connection.execute("select set_config('request.headers', $1, false)", headers)
    return lambda number: connection.fetchval(SEARCH, *calls[number]), connection.terminate


async def load(connect, tokens, queries, seconds):
    """Searches a second, and the 95th percentile of their times."""
    clients = [await connect(token) for token in tokens]
    await asyncio.gather(*(search(0) for search, _ in clients))
    numbers, times, start = itertools.cycle(range(queries)), [], time.perf_counter()

    async def work(search):
        while (began := time.perf_counter()) < start + seconds:
            await search(next(numbers))
            times.append(time.perf_counter() - began)

    await asyncio.gather(*(work(search) for search, _ in clients))
    rate = len(times) / (time.perf_counter() - start)
    for _, close in clients:
        close()
    return rate, statistics.quantiles(times, n=20)[-1]


def throughput(host, address, tokens, seconds):
    titles = [
        host.publishing().publication(memory.content).title
        for memory in memories.find(host.store, memories.Filter(), limit=2000)
    ]
    model = host.embedder.model
    calls = [(title, host.embedder.embed_query(title).tolist(), model) for title in titles]
    names = ("query", "embedding", "embedding_model")
    with_vector = [json.dumps(dict(zip(names, call, strict=True))).encode() for call in calls]
    plain = [json.dumps({"query": title}).encode() for title in titles]
    cases = {
        "SQL, vector ready (baseline)": partial(over_sql, host.hub.owner_url(), calls),
        "gateway, vector sent": partial(over_http, address, with_vector),
        "gateway embeds the query": partial(over_http, address, plain),
    }
    rounds = [
        [asyncio.run(load(case, tokens, len(titles), seconds)) for case in cases.values()]
        for _ in range(3)
    ]
    print(f"{len(titles)} queries, {len(tokens)} agents; the median of 3 rounds")
    for place, name in enumerate(cases):
        rate, p95 = (statistics.median(one[place][part] for one in rounds) for part in (0, 1))
        ratio = statistics.median(one[place][0] / one[0][0] for one in rounds)
        print(f"  {name:30} {rate:6.0f} a second  {ratio:.2f}x  p95 {p95 * 1000:.0f} ms")


def latency(address, token, proposals):
    """Each proposal meets a daemon that has gone idle, at a random point between two polls."""
    draw, times = random.Random(1), []
    with Client(address["url"], address["anon_key"], token) as agent:
        for fact in stores("held_out")["platform"][:proposals]:
            time.sleep(draw.uniform(1.2, 1.6))
            began = time.perf_counter()
            receipt = agent.propose(fact, "a.md")
            while (decided := agent.receipt(receipt.id)).status == "submitted":
                time.sleep(0.01)
            if decided.status == "approved":
                assert decided.memory_id in [hit.id for hit in agent.search(fact)]
                times.append(time.perf_counter() - began)
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"Proposal to search: median {median:.2f} s, p95 {p95:.2f} s")
    print(f"  ({len(times)} of {proposals} were approved without review, and count)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--proposals", type=int, default=60)
    options = parser.parse_args()
    entailment.prepare()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            imported = command(home, "import", options.path, "--namespace", NAMESPACE, "--approve")
            assert imported.returncode == 0, imported
            with daemon(home, stderr=subprocess.DEVNULL) as up, Host(home) as host:
                tokens = [agents.add(host.steward, f"a{n}", [NAMESPACE]) for n in range(AGENTS)]
                host.flush()
                latency(up.address, tokens[0], options.proposals)
                throughput(host, up.address, tokens, options.seconds)
                print(f"The daemon holds {psutil.Process(up.pid).memory_info().rss >> 20} MB")
        finally:
            EmbeddedHub(home).destroy()


if __name__ == "__main__":
    main()
