"""Retrieval quality through memory_search, against SQLite's FTS5 in the same run."""

import argparse
import re
import sqlite3
from contextlib import closing
from statistics import mean

from memsteward_syncd.models.embedding import default_embedder
from tests.benchmarks import corpora
from tests.support.postgres import start_postgres
from tests.support.search import open_library


def recall(found, evidence):
    return len(evidence.intersection(found)) / len(evidence)


def reciprocal_rank(found, evidence):
    return next((1 / rank for rank, source in enumerate(found, 1) if source in evidence), 0)


def fts5(corpus):
    """Each question's ten best sources by FTS5's BM25, with stemming and any word matching."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            "create virtual table m using fts5(body, source unindexed, tokenize=porter)"
        )
        database.executemany("insert into m values (:body, :source)", corpus.memories)
        for question, _ in corpus.questions:
            match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
            rows = database.execute("select source from m(?) order by rank limit 10", [match])
            yield [source for (source,) in rows]


def run_corpus(library, corpus):
    """Each variant's results for each question, and its share of off-topic questions left empty."""
    vectors = library.embedder.embed([memory["body"] for memory in corpus.memories])
    asked = library.embedder.embed([question for question, _ in corpus.questions])
    results, refused = {"SQLite FTS5": list(fts5(corpus))}, {}
    layouts = {"": {}}
    if "thread" in corpus.memories[0]:
        layouts[", no threads"] = {"thread": None, "thread_index": None}
    for layout, changes in layouts.items():
        namespace = f"bench/{corpus.name}-{len(changes)}"
        rows = [library.hub.memory(**m | changes, namespace=namespace) for m in corpus.memories]
        library.add_all(rows, vectors)
        for mode, keyword in (("hybrid", False), ("keyword", True)):
            answers = [
                library.search(question, namespace=namespace, embedding=None if keyword else vector)
                for (question, _), vector in zip(corpus.questions, asked, strict=True)
            ]
            results[mode + layout] = [[hit["source"] for hit in hits] for hits in answers]
            refused[mode + layout] = mean(
                not library.search(question, namespace=namespace, keyword=keyword)
                for question in corpora.OFF_TOPIC
            )
    return results, refused


def report(title, library, corpus_list):
    runs = [(corpus, *run_corpus(library, corpus)) for corpus in corpus_list]
    print(f"\n{title}: {sum(len(corpus.questions) for corpus in corpus_list)} questions")
    print(f"{'':22}recall@10  MRR@10  empty  off-topic empty  recall@10 of each corpus")
    for variant in runs[0][1]:
        by_corpus = [
            list(zip(results[variant], (e for _, e in corpus.questions), strict=True))
            for corpus, results, _ in runs
        ]
        pairs = [pair for pairs in by_corpus for pair in pairs]
        print(
            f"{variant:22}{mean(recall(*pair) for pair in pairs):9.3f}"
            f"{mean(reciprocal_rank(*pair) for pair in pairs):8.3f}"
            f"{mean(not found for found, _ in pairs):7.1%}"
            f"{mean(refused.get(variant, float('nan')) for *_, refused in runs):17.0%} ",
            *(f"{mean(recall(*pair) for pair in pairs):.2f}" for pairs in by_corpus),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", help="LoCoMo's JSON file, or its folder")
    parser.add_argument("--notes", help="a folder of Markdown notes")
    parser.add_argument("--conversations", type=int, help="use only the first so many")
    options = parser.parse_args()
    if not (options.locomo or options.notes):
        parser.error("give --locomo, --notes or both")
    with start_postgres() as postgres, open_library(postgres, default_embedder()) as library:
        if options.locomo:
            report("LoCoMo", library, corpora.locomo(options.locomo)[: options.conversations])
        if options.notes:
            report("Notes", library, [corpora.notes(options.notes)])


if __name__ == "__main__":
    main()
