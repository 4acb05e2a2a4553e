"""The slowest call of each host function on a large hub, against Supabase's limit of 8 s.

It also counts an idle sync's calls at 100 memories and at the full size, and the rows that one
change sends. Texts and vectors are synthetic; store, gates, sync and hub are the real ones.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import erasure, intake, lifecycle
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.operations import syncing
from memsteward_syncd.operations.recovery import backups, doctor, takeover
from tests.benchmarks.corpora import Synthetic
from tests.benchmarks.timing import progress
from tests.support.host import NAMESPACE, Loop
from tests.support.search import OwnedDatabase

LIMIT_SECONDS = 8


class SyntheticEmbedder:
    model, dimensions, baseline = "synthetic", 384, 0.0

    def __init__(self):
        self.corpus = Synthetic()

    def embed(self, texts):
        return np.asarray(self.corpus.draw(len(texts))[1])

    def embed_query(self, text):
        return self.embed([text])[0]


def record_calls(host):
    """The list fills with (name, seconds, memory rows)."""
    calls, real = [], host.hub.call

    def call(name, request):
        began = time.perf_counter()
        answer = real(name, request)
        rows = len(request.get("memories", ()))
        calls.append((name, time.perf_counter() - began, rows))
        return answer

    host.hub.call = call
    return calls


def add(host, count, words=30):
    for start in range(0, count, 500):
        if start % 10_000 == 0:
            progress(f"Adding memories, {start:,} of {count:,} done")
        texts = host.embedder.corpus.draw(min(500, count - start), words)[0]
        proposals = (Proposal(body=text, source="synthetic") for text in texts)
        batch = [Submission(NAMESPACE, it, "import", approve=True) for it in proposals]
        added = intake.submit(host.steward, batch)
        host.flush()
    return added[-1].id


def counted(calls, work):
    start = len(calls)
    work()
    return calls[start:]


def timed(label, work):
    began = time.perf_counter()
    work()
    print(f"{label}: {time.perf_counter() - began:.1f} s", flush=True)


def exercise(host, loop, calls, size):
    token = loop.agent("bench", auto_per_day=10**6)
    for count in (100, size - 100):
        last = add(host, count)
        host.sync()
        idle = counted(calls, host.sync)
        edit = counted(calls, lambda it=last: loop.do(lifecycle.edit, it, {"tags": ["edited"]}))
        held = host.store.connection.execute("SELECT count(*) FROM memories").fetchone()[0]
        rows = sum(call[2] for call in edit)
        print(
            f"{held} memories: an idle sync makes {len(idle)} call(s), an edit sends {rows} row(s)"
        )
    add(host, 6, words=28_000)
    progress("Proposing and searching")
    for text in host.embedder.corpus.draw(1_000)[0]:
        loop.submit(token, text)
        loop.found(token, text[:20])
    host.sync()
    timed("forget", lambda: (loop.do(erasure.erase, last), syncing.finish_erasure(host)))
    timed("doctor", lambda: print([it.name for it in doctor.examine(host) if not it.ok], "failed"))
    timed("backup", lambda: backups.create(host.home, host.store))
    timed("take-over", lambda: takeover.take_over(host))
    host.embedder.model = "another"
    host.sync(thorough=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    size = parser.parse_args().memories
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            with Host(home, embedder=SyntheticEmbedder()) as host:
                host.flush()
                calls = record_calls(host)
                exercise(host, Loop(host, OwnedDatabase(host.hub.owner_url())), calls, size)
        finally:
            EmbeddedHub(home).destroy()
    slowest = defaultdict(float)
    for name, seconds, _ in calls:
        slowest[name] = max(slowest[name], seconds)
    for name, seconds in sorted(slowest.items(), key=lambda item: -item[1]):
        print(f"{name:<16}{seconds:7.3f} s  {seconds / LIMIT_SECONDS:5.2f}x the limit")


if __name__ == "__main__":
    main()
