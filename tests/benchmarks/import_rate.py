"""`memsteward import`, through the gates until searchable, against the bare embedder."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from memsteward_syncd.home import Home
from memsteward_syncd.hub.embedded import EmbeddedHub
from memsteward_syncd.models.embedding import default_embedder
from tests.benchmarks import corpora
from tests.benchmarks.search_http import run
from tests.benchmarks.timing import progress
from tests.support.search import OwnedDatabase

BASELINE_TEXTS = 1_500


def recombined(texts, count):
    """Any number of distinct texts with the words and lengths of these, from a word chain."""
    chance, following = random.Random(1), {}
    for text in texts:
        for word, next_word in pairwise(text.split()):
            following.setdefault(word, []).append(next_word)
    made = {}
    while len(made) < count:
        model = chance.choice(texts).split()
        words = model[:1]
        while len(words) < len(model):
            words.append(chance.choice(following.get(words[-1]) or model))
        made[" ".join(words)] = None
    return list(made)


def embedding_rate(texts):
    embedder = default_embedder()
    embedder.embed(texts[:50])
    began = time.perf_counter()
    embedder.embed(texts)
    return len(texts) / (time.perf_counter() - began)


def timed_import(home, file):
    """The command's counts, its seconds from start to exit, and its peak memory in MB."""
    began = time.perf_counter()
    arguments = ["import", file, "--namespace", "bench/import", "--approve", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "memsteward_syncd", *arguments],
        env=os.environ | {"MEMSTEWARD_HOME": str(home.root)},
        stdout=subprocess.PIPE,
    ) as process:
        counts = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if "error" in counts:
        raise SystemExit(counts["error"])
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return counts, time.perf_counter() - began, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", help="LoCoMo's JSON file, or its folder")
    parser.add_argument("--memories", type=int, nargs="+", default=[10_000])
    options = parser.parse_args()
    turns = [memory["body"] for talk in corpora.locomo(options.locomo) for memory in talk.memories]
    for count in options.memories:
        measure(recombined(turns, count))


def measure(texts):
    with tempfile.TemporaryDirectory() as folder:
        home, file = Home(Path(folder, "home")), Path(folder, "memories.jsonl")
        rows = ({"body": text, "source": f"turn-{place}"} for place, text in enumerate(texts))
        file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        try:
            progress(f"Importing {len(texts):,} memories")
            run(home, "sync")
            before = embedding_rate(texts[:BASELINE_TEXTS])
            counts, seconds, megabytes = timed_import(home, file)
            bare = (before + embedding_rate(texts[-BASELINE_TEXTS:])) / 2
            with OwnedDatabase(EmbeddedHub(home).start()).connect() as hub:
                (searchable,) = hub.execute("select count(*) from memsteward.vectors").fetchone()
        finally:
            EmbeddedHub(home).destroy()
    rate = counts["read"] / seconds
    print(f"read {counts['read']}, approved {counts['approved']}, with a vector {searchable}")
    print(f"bare embedder {bare:.0f}/s, import {rate:.0f}/s: {rate / bare:.2f}x")
    print(f"{seconds:.0f} s, peak memory of the command {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
