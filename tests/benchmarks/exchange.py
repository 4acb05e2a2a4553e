"""What links, export and the projection cost, at a size and at ten times that size.

python -m tests.benchmarks.exchange [MEMORIES]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.bundle.records import verify
from memsteward_syncd.exchange.bundle.writing import write_bundle
from memsteward_syncd.exchange.projection import folders, refresh, upkeep
from memsteward_syncd.governance import intake
from memsteward_syncd.governance.graph import index
from memsteward_syncd.governance.graph.links import Graph
from memsteward_syncd.governance.graph.mentions import find_mentions
from memsteward_syncd.governance.submissions import Prepared, Submission
from memsteward_syncd.models.embedding import default_embedder
from tests.support.hub import NAMESPACE, HubDriver
from tests.support.postgres import start_postgres
from tests.support.stores import new_steward


def proposal(number):
    """All share one source, link to one note and name one service: the worst case for links."""
    body = (
        f"Service {number} depends on Postgres. It was moved to the new cluster in spring, and its "
        f"alerts go to the usual channel. See [[Note 0]] and [[Note {number // 2}]]."
    )
    return Proposal(body=body, title=f"Note {number}", source=f"inventory.csv:{number}")


def mentions(content):
    return find_mentions(content.title, content.body, content.source, titled=True)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def on_the_host(contents, root):
    """Microseconds for each memory."""
    with new_steward(root / "home") as steward:
        store, path = steward.store, root / "bundle"
        batch = [Prepared(Submission(NAMESPACE, it, "import", approve=True), []) for it in contents]
        intake.decide(steward, batch)
        folder = folders.add(store, root / "vault", NAMESPACE)
        steps = {
            "find mentions": lambda: list(map(mentions, contents)),
            "index them on the host": lambda: index.catch_up(store),
            "whole graph": lambda: list(Graph(store).of_namespace(NAMESPACE)),
            "export": lambda: write_bundle(store, path, None, include_content=True),
            "verify": lambda: verify(path),
            "first projection": lambda: refresh.refresh(steward, folder),
            "later refresh": lambda: refresh.refresh(steward, folder),
            "daemon's idle check": lambda: upkeep.keep_current(steward),
        }
        return {
            f"{name}, µs a memory": 1e6 * seconds(it) / len(contents) for name, it in steps.items()
        }


def in_the_hub(contents, server):
    with server.migrated_database() as database, HubDriver(database) as hub:
        token, pushing, rows = hub.add_agent("ana"), [0, 0], []
        for batch, start in enumerate(range(0, len(contents), 250)):
            # Every other batch goes without mentions, as the baseline.
            pushed = [
                hub.memory(it.body, title=it.title, mentions=[] if batch % 2 else mentions(it))
                for it in contents[start : start + 250]
            ]
            pushing[batch % 2] += seconds(lambda pushed=pushed: hub.apply(memories=pushed))
            rows += pushed
        for start in range(250, len(contents), 500):
            late = zip(rows[start : start + 250], contents[start:], strict=False)
            hub.apply(
                memories=[
                    row | {"mentions": mentions(it), "version": hub.version()} for row, it in late
                ]
            )

        def median(rpc, **arguments):
            calls = (seconds(lambda: hub.call(rpc, token, **arguments)) for _ in range(30))
            return 1e3 * statistics.median(calls)

        return {
            "store mentions in the hub, µs a memory": 2e6 * (pushing[0] - pushing[1]) / len(rows),
            "memory_read, ms": median("memory_read", id=rows[0]["id"]),
            "memory_related by id, ms": median("memory_related", id=rows[0]["id"]),
            "memory_related by name, ms": median("memory_related", name="postgres"),
            "memory_search, ms": median("memory_search", query="service 7"),
            "memory_context, ms": median("memory_context", query="service 7"),
        }


def main(size):
    embedder, columns = default_embedder(), []
    sample = [proposal(number).body for number in range(500)]
    embedder.embed(sample[:1])
    print(
        f"Embedding: {1e6 * seconds(lambda: embedder.embed(sample)) / len(sample):,.0f} µs a memory"
    )
    with start_postgres() as server:
        for count in (size, 10 * size):
            contents = [proposal(number) for number in range(count)]
            with tempfile.TemporaryDirectory() as root:
                columns.append(on_the_host(contents, Path(root)) | in_the_hub(contents, server))
    print(f"{'':42}{size:>10,}{10 * size:>10,}")
    for name, small in columns[0].items():
        print(f"{name:42}{small:>10,.1f}{columns[1][name]:>10,.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000)
