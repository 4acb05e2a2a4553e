"""Speed and vector recall of memory_search on a large hub, with synthetic texts and vectors."""

import argparse
import json
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from memsteward_syncd.home import Home
from memsteward_syncd.hub import schema
from memsteward_syncd.hub.embedded import EmbeddedHub
from tests.benchmarks.corpora import Synthetic
from tests.benchmarks.timing import interleaved, progress
from tests.support.hub import NAMESPACE, HubDriver
from tests.support.postgres import start_postgres
from tests.support.search import Library, OwnedDatabase

# Who sees how much. Each share is private to its agent and scattered over all topics.
SHARES = {"wide": 0.8, "tenth": 0.1, "hundredth": 0.01, "thousandth": 0.001, "rest": 0.089}
SEARCH = "select public.memory_search(%s, embedding => %s::real[], tags => %s)"
# The baselines run on a plain table of their own, without RLS or any filter.
BARE_HNSW = "select key from bare order by embedding operator(extensions.<#>) %s limit 10"
ILIKE = "select key from bare where body ilike any (%s) order by length(body) limit 10"
EXACT_BM25 = """
    with hits as (
        select key, length, (counts -> term)::float8 as count,
               count(*) over (partition by term) as n
        from memsteward.term_counts,
            (select distinct unnest(memsteward.stems(memsteward.words(%s), 'english'))) asked (term)
        where counts ? term
    ), totals as (
        select sum(memories) as total, sum(total_length) / sum(memories) as average
        from memsteward.cohorts
    )
    select sum(ln(1 + (total - n + 0.5) / (n + 0.5)) * count * 1.7
               / (count + 0.7 * (0.1 + 0.9 * greatest(length, 30) / greatest(average, 30))))
    from hits, totals group by key order by 1 desc limit 10
"""


@contextmanager
def open_hub(keep):
    """With `keep`, the embedded hub of that home, which outlasts the run."""
    with ExitStack() as stack:
        if keep:
            embedded = EmbeddedHub(Home(keep.resolve()))
            database = OwnedDatabase(embedded.start())
            stack.callback(embedded.stop)
            schema.migrate(database.url)
        else:
            settings = {"fsync": "off", "shared_buffers": "1GB", "maintenance_work_mem": "512MB"}
            postgres = stack.enter_context(start_postgres(settings=settings))
            database = stack.enter_context(postgres.migrated_database())
        yield stack.enter_context(HubDriver(database))


def fill(library, texts, vectors, owners):
    hub = library.hub
    library.use_model("synthetic", vectors.shape[1])
    if hub.owner("select to_regclass('public.bare') is not null")[0][0]:
        if hub.owner("select count(*) from bare")[0][0] != len(texts):
            raise SystemExit("The kept hub has another size. Give --keep another folder.")
        return
    if hub.owner("select exists (select from memsteward.memories)")[0][0]:
        raise SystemExit("The kept hub is not the benchmark's. Give --keep another folder.")
    began = time.perf_counter()
    memories = [
        hub.memory(
            text,
            source=str(place),
            scope="private",
            owner=owner,
            allowed_agents=["everything"],
            tags=[f"tenth-{place % 10}", f"thousandth-{place % 1000}"],
        )
        for place, (text, owner) in enumerate(zip(texts, owners, strict=True))
    ]
    for start in range(0, len(memories), 10_000):
        progress(f"Pushing memories, {start:,} of {len(memories):,} done")
        library.add_all(memories[start : start + 10_000], vectors[start : start + 10_000])
    print(f"Pushed and indexed {len(texts) / (time.perf_counter() - began):.0f} memories a second")
    progress("Building the bare HNSW index")
    hub.owner(
        "create table bare as select key, body, embedding"
        " from memsteward.memories join memsteward.vectors using (key);"
        "set max_parallel_maintenance_workers = 0;"
        "create index on bare using hnsw (embedding extensions.halfvec_ip_ops)"
    )
    hub.owner("vacuum analyze")


def measure_speed(hub, questions):
    agent, owner = hub.connection("anon"), hub.connection()
    headers = json.dumps({"x-memsteward-token": hub.add_agent("everything", NAMESPACE)})
    # As behind PostgREST or the gateway. The read log is written, and is part of the time.
    agent.execute(
        "select set_config('request.headers', %s, false),"
        " set_config('request.path', '/rpc/memory_search', false)",
        [headers],
    )
    owner.execute("set max_parallel_workers_per_gather = 0")

    def search(question, tags=None, embedding=True):
        text, vector = question
        agent.execute(SEARCH, [text, f"{{{vector}}}" if embedding else None, tags]).fetchall()

    asked = [(text, ",".join(f"{x:.6f}" for x in vector)) for text, vector in questions]
    # A kept hub has just been started, with empty buffers.
    for question in asked:
        search(question)
        search(question, tags=["tenth-3"])
        owner.execute(BARE_HNSW, [f"[{question[1]}]"])
    times = interleaved(
        {
            "bare HNSW": lambda q: owner.execute(BARE_HNSW, [f"[{q[1]}]"]).fetchall(),
            "hybrid": search,
            "keyword": partial(search, embedding=False),
            "hybrid, tag on 10%": partial(search, tags=["tenth-3"]),
            "hybrid, tag on 0.1%": partial(search, tags=["thousandth-3"]),
            "ILIKE scan": lambda q: owner.execute(
                ILIKE, [[f"%{word}%" for word in q[0].rstrip(".").split()]]
            ).fetchall(),
        },
        asked,
    )
    for name in ("hybrid", "hybrid, tag on 10%"):
        print(f"{name}: {times[name] / times['bare HNSW']:.1f}x the time of bare HNSW")
    print(f"hybrid is {times['ILIKE scan'] / times['hybrid']:.0f}x as fast as the ILIKE scan")


def measure_size(library, count):
    sizes = library.hub.owner(
        "select relname, pg_total_relation_size(oid) from pg_class"
        " where relname = any (%s) and relnamespace = 'memsteward'::regnamespace order by 1",
        [["memories", "term_counts", "postings", "vectors"]],
    )
    print("\nbytes for each memory:", ", ".join(f"{name} {size // count}" for name, size in sizes))


def measure_slowest(library, texts, vector):
    """The calls that come nearest to `anon`'s time limit."""
    token, page = library.hub.add_agent("everything", NAMESPACE), " ".join(texts[:40])[:8000]
    last = {"query": page, "embedding": vector.tolist(), "skip": 900, "max_results": 100}
    for name, rpc, arguments in [
        ("a pasted page, places 901 to 1,000", "memory_search", last),
        ("the same with a tag", "memory_search", last | {"tags": ["tenth-3"]}),
        ("the largest context", "memory_context", {"query": page, "budget": 200_000}),
        ("the last page of a list", "memory_list", {"skip": len(texts) - 20}),
        ("a briefing of everything", "memory_wake", {"since": "2000-01-01", "budget": 100_000}),
    ]:
        began = time.perf_counter()
        library.hub.call(rpc, token, **arguments)
        print(f"{name:36}{(time.perf_counter() - began) * 1000:6.0f} ms")


def measure_recall(library, questions, vectors, owners):
    """The query's one word is in no memory, so the order is the vectors' alone."""
    print("\nagainst an exact search   vector recall@10   questions judged off topic")
    for agent, share in list(SHARES.items())[:4]:
        token = library.hub.add_agent(agent, NAMESPACE)
        visible = np.flatnonzero(owners == agent)
        seen = vectors[visible]
        recalls = []
        for _, vector in questions:
            exact = visible[np.argsort(-(seen @ vector))[:10]]
            hits = library.search("unknown", token, embedding=vector)
            if hits:
                recalls.append(np.isin(exact, [int(hit["source"]) for hit in hits]).mean())
        print(f"an agent that sees {share:5.1%} {mean(recalls):17.3f}", end="")
        print(f"{1 - len(recalls) / len(questions):29.0%}")


def measure_bm25(library, questions):
    """Among equal scores, any choice counts as right."""
    token, shares = library.hub.add_agent("everything", NAMESPACE), []
    for text, _ in questions:
        exact = [score for (score,) in library.hub.owner(EXACT_BM25, [text])]
        found = [hit["signals"]["bm25"] for hit in library.search(text, token)]
        shares.append(sum(score >= exact[-1] - 1e-3 for score in found) / len(exact))
    print(f"\nkeyword top ten that exhaustive BM25 agrees with: {mean(shares):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder for a hub that later runs reuse")
    options = parser.parse_args()
    synthetic = Synthetic()
    texts, vectors = synthetic.draw(options.memories)
    owners = np.random.default_rng(2).choice(list(SHARES), len(texts), p=list(SHARES.values()))
    questions = list(zip(*synthetic.draw(options.queries, words=4), strict=True))
    with open_hub(options.keep) as hub:
        library = Library(hub)
        fill(library, texts, vectors, owners.tolist())
        measure_speed(hub, questions)
        measure_size(library, len(texts))
        measure_slowest(library, texts, questions[0][1])
        measure_recall(library, questions, vectors, owners)
        measure_bm25(library, questions[:50])


if __name__ == "__main__":
    main()
