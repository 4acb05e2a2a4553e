"""What one end user costs among 10,000, against the same among 100. Each has 20 memories.

Store, gates, models, embedded hub and daemon are the real ones. The facts are model-written, and
each subject draws theirs from one pool, so that filling embeds each text once.
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from memsteward import Client
from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import intake, policy_file
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.embedding import default_embedder
from memsteward_syncd.operations import judge_model, syncing, word_vectors
from memsteward_syncd.store import memories, rechecks
from tests.benchmarks import corpora
from tests.benchmarks.timing import interleaved, progress
from tests.gates.labelled import cases
from tests.support.host import NAMESPACE, Loop, daemon, eventually
from tests.support.search import OwnedDatabase

FEW, EACH, BATCH = 100, 20, 25
PAIRS = [pair.split(" || ") for label in ("changed", "further") for pair in cases("tuning", label)]
KNOWN, NEW = (sorted(set(facts)) for facts in zip(*PAIRS, strict=True))
QUESTIONS = [question for it in corpora.unshared_words() for question, _ in it.questions]


class Remembering:
    """The default embedder, which embeds no text twice."""

    def __init__(self):
        real = default_embedder()
        self.model, self.dimensions, self.baseline = real.model, real.dimensions, real.baseline
        self._vector = cache(lambda text: real.embed([text])[0])

    def embed(self, texts):
        return np.array([self._vector(text) for text in texts])


def name(number):
    return f"user-{number:06}"


def fill(home, count):
    """Gives their facts to those who have none, so that a kept home is made whole again."""
    with Host(home, embedder=Remembering()) as host:
        policy_file.use(home, "personal", NAMESPACE)
        of_subject = partial(memories.of_subject, host.store, NAMESPACE)
        missing = [name(number) for number in range(count) if not of_subject(name(number))]
        for start in range(0, len(missing), BATCH):
            if start % 500 == 0:
                progress(f"Filling, {start:,} of {len(missing):,} subjects done")
            facts = (
                Proposal(body=body, subject=subject, source="chat")
                for subject in missing[start : start + BATCH]
                for body in random.Random(subject).sample(KNOWN, EACH)
            )
            intake.submit(
                host.steward, [Submission(NAMESPACE, it, "import", approve=True) for it in facts]
            )
            host.flush()
        # An idle sync is one with nothing left over from the import.
        while rechecks.due(host.store, 1):
            host.flush()


class App:
    def __init__(self, loop, count):
        self.loop, self.host, self.count = loop, loop.host, count
        self.token = loop.agent(f"backend-{time.time_ns()}", for_users=True)
        self.chosen = range(0, count, count // FEW)[:FEW]

    def search(self, turn):
        query = QUESTIONS[turn % len(QUESTIONS)]
        self.loop.call("memory_search", self.token, query=query, subject=name(self.chosen[turn]))

    def propose(self, turn):
        """From the call until the fact is published."""
        receipt = self.loop.submit(self.token, NEW[turn], subject=name(self.chosen[turn]))
        self.sync()
        assert self.loop.call("memory_receipt", self.token, id=receipt)["status"] != "submitted"

    def sync(self, _turn=None):
        syncing.sync(self.host, thorough=False)

    def erase(self, numbers):
        """The seconds of the calls, and those of the sync."""
        began = time.perf_counter()
        for number in numbers:
            told = self.loop.call("memory_forget", self.token, subject=name(number))
            assert told["forgotten"] > 0
        called = time.perf_counter()
        self.sync()
        taken = called - began, time.perf_counter() - called
        assert not any(memories.of_subject(self.host.store, NAMESPACE, name(it)) for it in numbers)
        return taken


@contextmanager
def open_app(folder, count):
    home = Home(folder.resolve() / str(count))
    fill(home, count)
    with Host(home) as host:
        judge_model.fetch(host, lambda: False)
        word_vectors.build(host)
        loop = Loop(host, OwnedDatabase(host.hub.owner_url()))
        with loop.hub:
            loop.hub.owner("vacuum analyze")
            yield App(loop, count)


def compare(few, many):
    for step in ("search", "propose", "sync"):
        many.sync(), few.sync()
        steps = {f"{step}, {app.count:,} subjects": getattr(app, step) for app in (few, many)}
        small, large = interleaved(steps, range(FEW)).values()
        print(f"{step}: {large / small:.2f}x")


def measure_erasure(app):
    progress("Erasing")
    # Those who were searched and proposed for go too, so a kept home starts each run alike.
    _, one = map(median, zip(*(app.erase([it]) for it in (1, 2, 3)), strict=True))
    calls, hundred = app.erase(app.chosen)
    print(f"memory_forget takes {calls / FEW * 1000:.0f} ms a subject")
    print(f"the sync that erases one takes {one:.1f} s, 100 {hundred:.1f} s: {hundred / one:.2f}x")


def measure_daemon(app):
    """Its peak while 300 users each tell a fact and ask a question, and one is erased."""
    progress("Running the daemon")
    with daemon(app.host.home) as process:
        address, watched, peak = process.address, psutil.Process(process.pid), 0

        def sampled(result):
            nonlocal peak
            peak = max(peak, watched.memory_info().rss)
            return result

        with Client(address["url"], address["anon_key"], app.token) as backend:
            for turn in range(300):
                user = backend.for_subject(name(app.count - 1 - turn))
                user.propose(NEW[turn % len(NEW)], "chat")
                sampled(user.search(QUESTIONS[turn % len(QUESTIONS)]))
            user.forget()
            waiting = "select count(*) from memsteward.inbox where acknowledged_at is null"
            eventually(lambda: sampled(app.loop.hub.owner(waiting) == [(0,)]), seconds=600)
    print(f"the daemon's peak memory: {peak / 1e6:.0f} MB")


def measure_size(app):
    ((hub, held),) = app.loop.hub.owner(
        "select pg_database_size(current_database()), count(*) from memsteward.memories"
    )
    store = app.host.home.store.stat().st_size
    print(f"{held:,} memories: the hub takes {hub / 1e6:.0f} MB, the store {store / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=10_000, help="at least 500")
    parser.add_argument("--keep", type=Path, help="a folder for the large home, to reuse")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        apps = []
        for folder, count in ((scratch, FEW), (options.keep or scratch, options.subjects)):
            hub = EmbeddedHub(Home(folder.resolve() / str(count)))
            stack.callback(hub.destroy if folder is scratch else hub.stop)
            apps.append(stack.enter_context(open_app(folder, count)))
        few, many = apps
        measure_size(many)
        compare(few, many)
        measure_erasure(many)
        measure_daemon(many)


if __name__ == "__main__":
    main()
