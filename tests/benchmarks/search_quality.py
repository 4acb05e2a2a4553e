"""Retrieval quality through memory_search, against SQLite's FTS5 in the same run."""

import argparse
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import mean

from memsteward_syncd.models.embedding import default_embedder, for_queries
from tests.benchmarks import corpora
from tests.benchmarks.timing import progress
from tests.support.postgres import start_postgres
from tests.support.search import open_library

MODES = ("the model", "word vectors", "keywords")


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


def answers(library, corpus, modes=MODES):
    """For each mode, every question's hits and the share of off-topic questions left empty."""
    namespace = f"bench/{corpus.name}"
    progress(f"Indexing and asking {corpus.name}")
    library.add_all([library.hub.memory(**it, namespace=namespace) for it in corpus.memories])
    embed = for_queries(library.embedder).embed_query

    def ask(question, mode):
        # The hub compares no vector of another model, and makes none of its own beside one.
        sent = {"embedding": None}
        if mode == "the model":
            sent = {"embedding": embed(question)}
        elif mode == "keywords":
            sent = {"embedding": [1], "embedding_model": "another"}
        return library.search(question, namespace=namespace, **sent)

    return {
        mode: (
            [ask(question, mode) for question, _ in corpus.questions],
            mean(not ask(question, mode) for question in corpora.OFF_TOPIC),
        )
        for mode in modes
    }


def sources(hits):
    return [hit["source"] for hit in hits]


def report_ranks(title, library, corpus_list):
    runs = [answers(library, corpus) for corpus in corpus_list]
    found = {mode: [list(map(sources, run[mode][0])) for run in runs] for mode in MODES}
    found["SQLite FTS5"] = [list(fts5(corpus)) for corpus in corpus_list]
    print(f"\n{title}: {sum(len(corpus.questions) for corpus in corpus_list)} questions")
    print(f"{'':14}recall@10  MRR@10  top three  empty  off-topic empty  recall@10 of each")
    for mode, by_corpus in found.items():
        judged = [
            list(zip(results, (evidence for _, evidence in corpus.questions), strict=True))
            for results, corpus in zip(by_corpus, corpus_list, strict=True)
        ]
        pairs = [pair for pairs in judged for pair in pairs]
        refused = mean(run[mode][1] for run in runs) if mode in MODES else 0
        print(
            f"{mode:14}{mean(recall(*pair) for pair in pairs):9.3f}"
            f"{mean(reciprocal_rank(*pair) for pair in pairs):8.3f}"
            f"{mean(recall(first[:3], evidence) for first, evidence in pairs):11.3f}"
            f"{mean(not first for first, _ in pairs):7.1%}{refused:17.0%} ",
            *(f"{mean(recall(*pair) for pair in pairs):.2f}" for pairs in judged),
        )


def report_xquad(library, folder):
    lines = []
    for path in sorted(Path(folder).glob("*.json")):
        paragraphs = corpora.xquad(path, by_article=False)
        ((hits, _),) = answers(library, paragraphs, ["word vectors"]).values()
        judged = zip(hits, paragraphs.questions, strict=True)
        first = mean(set(sources(found[:1])) == evidence for found, (_, evidence) in judged)
        articles = corpora.xquad(path, by_article=True)
        shown = [
            mean(
                any(answer in hit["passage"]["text"] for hit in found[:3])
                for found, (_, (answer,)) in zip(hits, articles.questions, strict=True)
            )
            for hits, _ in answers(library, articles, MODES[:2]).values()
        ]
        lines.append(f"{path.stem:10}{first:15.3f}{shown[1]:27.3f}{shown[0]:16.3f}")
    print(f"\n{'XQuAD':10}paragraph first  answer shown in top three  with the model")
    print(*lines, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", help="LoCoMo's JSON file, or its folder")
    parser.add_argument("--notes", help="a folder of Markdown notes")
    parser.add_argument("--xquad", help="a folder with a file in SQuAD's format for each language")
    parser.add_argument("--conversations", type=int, help="use only the first so many")
    options = parser.parse_args()
    with start_postgres() as postgres, open_library(postgres, default_embedder()) as library:
        progress("Building the word vectors")
        library.add_word_vectors()
        sized = "select count(*), pg_total_relation_size('memsteward.word_vectors') / 1e6"
        ((words, megabytes),) = library.hub.owner(f"{sized} from memsteward.word_vectors")
        print(f"{words:,} word vectors take {megabytes:.0f} MB")
        for part in ("tuning", "held-out"):
            stores = [it for it in corpora.unshared_words() if it.name.startswith(part)]
            report_ranks(f"No shared word, {part}", library, stores)
        if options.locomo:
            report_ranks("LoCoMo", library, corpora.locomo(options.locomo)[: options.conversations])
        if options.notes:
            report_ranks("Notes", library, [corpora.notes(options.notes)])
        if options.xquad:
            report_xquad(library, options.xquad)


if __name__ == "__main__":
    main()
