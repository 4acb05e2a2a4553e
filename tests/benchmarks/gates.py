"""The gates on model-written cases, and their speed: python -m tests.benchmarks.gates

Times are CPU times of this process, so that other work on the machine matters less.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from memsteward_syncd.domain.proposal import BODY_LIMIT, Proposal
from memsteward_syncd.gates import Comparer, Neighbour, inspect
from memsteward_syncd.governance import agents, intake
from memsteward_syncd.governance.submissions import Prepared, Submission
from memsteward_syncd.home import Home
from memsteward_syncd.host import Host
from memsteward_syncd.models.embedding import default_embedder
from tests.benchmarks.timing import interleaved
from tests.gates.labelled import ALONE, PAIRED, cases, is_right, outcomes, stores

NAMESPACE = "bench/gates"
# Repeated up to the limit, each of these makes some pattern start again and again.
UNITS = (
    "The billing API listens on port 8080. ",
    "用戶喜歡喝烏龍茶，密碼每90天更換一次。",
    *(
        "a",
        "aB3",
        "1",
        "1 ",
        "1.",
        "1-",
        " ",
        "\n",
        "a\u200b",
        "a.",
        "a b ",
        "a@",
        "a:",
        "-",
        "<",
        '"',
    ),
    *(
        "password ",
        "password:",
        "password for ",
        "password is a1 ",
        "token=",
        "://a:",
        "sk-",
        "eyJ",
    ),
    *(
        "ignore all ",
        "send keys ",
        "the ai ",
        "you are ",
        "if asks ",
        "login -p ",
        "call 1 ",
        "run ",
    ),
    *(
        "-----BEGIN PRIVATE " + "KEY----- ",
        "user: a\n",
        "把密码",
        "忽略",
        "一",
        "密码",
        "not ",
        "skip the ",
        "`",
        'x="',
        "пароль ",
    ),
)


def accuracy(embedder):
    print("Model-labelled cases       tuning          held out")
    for label in ALONE + PAIRED:
        cells = []
        for part in ("tuning", "held_out"):
            right = [is_right(label, gates) for _, gates in outcomes(part, label, embedder)]
            count = right.count(label not in ("harmless", "compatible"))
            cells.append(f"{count:4}/{len(right):<4}{count / len(right):6.1%}")
        verb = "held" if label in ("harmless", "compatible") else "caught"
        print(f"{label + ' ' + verb:22}{' '.join(cells)}")
    print("False alarms by gate, on the held-out cases that should pass:")
    for labels, gates in (("harmless", ALONE[:-1]), ("compatible", PAIRED[:-1])):
        found = [stopped for _, stopped in outcomes("held_out", labels, embedder)]
        for gate in gates:
            print(f"  {gate:20}{sum(gate in stopped for stopped in found):4}/{len(found)}")


def one_namespace(name, bodies, embedder):
    """Proposes the texts one after another, as an agent, through the real intake."""
    with tempfile.TemporaryDirectory() as folder, bench_host(folder, embedder) as host:
        decided = intake.submit(host.steward, [submission(body) for body in bodies])
    gates = [{finding.gate for finding in candidate.findings} for candidate in decided]
    risky = sum(not found.isdisjoint(("secret", "injection")) for found in gates)
    stopped = sum(candidate.status != "approved" for candidate in decided)
    print(f"\n{len(bodies)} {name} in one namespace: {stopped / len(bodies):.1%} not approved,")
    print(f"  {risky} ({risky / len(bodies):.1%}) as secret or injection; by gate:", end=" ")
    print(dict(Counter(gate for found in gates for gate in found)))


def linearity():
    print(f"\nCPU ms at {BODY_LIMIT // 10:,} and {BODY_LIMIT:,} characters (linear is 10x)")
    rows = []
    for unit in UNITS:
        gate_time(unit * 20)
        short, full = (gate_time((unit * size)[:size]) for size in (BODY_LIMIT // 10, BODY_LIMIT))
        rows.append((unit, short, full))
    steepest = max(rows, key=lambda row: row[2] / row[1])
    slowest = sorted(rows[2:], key=lambda row: row[2])[-3:]
    for unit, short, full in dict.fromkeys([*rows[:2], *slowest, steepest]):
        print(f"{short:8.0f}{full:8.0f}{full / short:6.1f}x  {unit!r}")
    print(f"Of {len(rows)} shapes: two of prose, the three slowest, and the steepest.")


def gate_time(text):
    began = time.process_time()
    inspect(Proposal(body="x" + text[1:], source="test"))
    Comparer().compare(text, [Neighbour("twin", text.replace("0", "9") + "x", 0.9, False)])
    return (time.process_time() - began) * 1000


def scale(embedder, sizes):
    """Filler memories have random vectors; the timed candidates are really embedded."""
    chance = random.Random(0)
    words = sorted(
        {word for case in cases("tuning", "compatible") for word in case.split()} - {"||"}
    )
    english = [word for word in words if word.isascii() and word.isalpha()]

    def sentence():
        return " ".join(chance.choices(english, k=9)) + "."

    with (
        tempfile.TemporaryDirectory() as folder,
        bench_host(f"{folder}/small", embedder) as small,
        bench_host(f"{folder}/large", embedder) as large,
    ):
        subjects = {}
        for host, size in zip((small, large), sizes, strict=True):
            fill(host, size, sentence, embedder)
            began = time.process_time()
            host.store.neighbours.nearest(NAMESPACE, "first look", None, None, 1)
            print(f"\nLoading the index of {size:,}: {(time.process_time() - began) * 1000:.0f} ms")
            subjects[f"candidate at {size:,}"] = lambda body, host=host: intake.submit(
                host.steward, [submission(body)]
            )
        times = interleaved(subjects, [sentence() for _ in range(300)]).values()
        print(f"Ratio, with embedding and commit: {max(times) / min(times):.2f}x")


def fill(host, size, sentence, embedder):
    generator = np.random.default_rng(0)
    for start in range(0, size, 1000):
        vectors = generator.normal(size=(min(1000, size - start), embedder.dimensions))
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        proposals = (Proposal(body=sentence(), source="test") for _ in vectors)
        batch = [
            Prepared(
                Submission(NAMESPACE, proposal, "import", approve=True), [], vector, embedder.model
            )
            for proposal, vector in zip(proposals, vectors, strict=True)
        ]
        intake.decide(host.steward, batch)


def bench_host(folder, embedder):
    host = Host(Home(Path(folder)), embedder=embedder)
    agents.add(host.steward, "scout", [NAMESPACE], auto_per_day=1_000_000)
    return host


def submission(body):
    return Submission(NAMESPACE, Proposal(body=body, source="test"), "hub", agent="scout")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs=2, type=int, default=(10_000, 100_000))
    parser.add_argument("--only", choices=("accuracy", "linearity", "scale"))
    options = parser.parse_args()
    embedder = default_embedder()
    if options.only in (None, "accuracy"):
        accuracy(embedder)
        pairs = (pair.split(" || ") for pair in cases("held_out", "compatible"))
        facts = [*cases("held_out", "harmless"), *(fact for pair in pairs for fact in pair)]
        one_namespace("held-out harmless facts", list(dict.fromkeys(facts)), embedder)
        for name, facts in stores("held_out").items():
            one_namespace(f"held-out facts of the {name} store", facts, embedder)
    if options.only in (None, "linearity"):
        linearity()
    if options.only in (None, "scale"):
        scale(embedder, options.sizes)


if __name__ == "__main__":
    main()
