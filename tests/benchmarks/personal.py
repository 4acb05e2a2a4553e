"""The personal preset through the real intake: which facts end an older one.

python -m tests.benchmarks.personal [--gates FOLDER] [--judge rules] [--show]
"""

import argparse
import tempfile
from pathlib import Path

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.governance import agents, intake, policy_file
from memsteward_syncd.governance.submissions import Submission
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.models.judging.settings import JudgeSettings
from memsteward_syncd.operations import judge_model
from memsteward_syncd.store import memories
from tests.benchmarks.real_text import NUMBERS, lines, share
from tests.gates.labelled import cases, stores

NAMESPACE = "acme/chat"


def told(host, bodies):
    """What became of each fact of one new subject: a memory, or None."""
    subject = f"user-{next(NUMBERS)}"
    ids = []
    for body in bodies:
        proposal = Proposal(body=body, source="chat", subject=subject)
        submission = Submission(NAMESPACE, proposal, "hub", agent="backend")
        ids.append(intake.submit(host.steward, [submission])[0].id)
    return [memories.get(host.store, it) for it in ids]


def labelled(host, part):
    for label in ("changed", "further"):
        outcomes = [told(host, pair.split(" || ")) for pair in cases(part, label)]
        replaced = sum(bool(old and new and old.superseded_by == new.id) for old, new in outcomes)
        print(f"{part}, {label} facts that end the older one: {share(replaced, len(outcomes))}")


def lives(host, title, streams, show=False):
    stored = [it for bodies in streams.values() for it in told(host, bodies)]
    ended = [it for it in stored if it and it.superseded_by]
    print(f"{title}: stored {share(sum(map(bool, stored)), len(stored))}", end=", ")
    print(f"ended by a later one {share(len(ended), len(stored))}")
    for old in ended if show else ():
        print(f"  {old.content.body} || {memories.get(host.store, old.superseded_by).content.body}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=Path)
    parser.add_argument("--judge", choices=("default", "rules"), default="default")
    parser.add_argument("--show", action="store_true", help="list what the conversations ended")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Host(Home(Path(folder))) as host:
        host.store.connection.execute("PRAGMA synchronous = OFF")
        JudgeSettings(provider=options.judge).save(host.home)
        judge_model.fetch(host, lambda: False)
        policy_file.use(host.home, "personal", NAMESPACE)
        agents.add(host.steward, "backend", [NAMESPACE], for_users=True, auto_per_day=1_000_000)
        labelled(host, "held_out")
        lives(host, "held_out, whole people", stores("held_out", "people"))
        if options.gates:
            streams = {}
            for line in lines(options.gates / "streams/locomo-observations.jsonl"):
                streams.setdefault(line["stream"], []).append(line["body"])
            lives(host, "LoCoMo", streams, options.show)


if __name__ == "__main__":
    main()
