"""Fills a hub with memories and vectors, and searches it as an agent."""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import psycopg
import pytest
from psycopg import sql

from tests.support.hub import NAMESPACE, HubDriver

BATCH = 200


@dataclass(frozen=True)
class OwnedDatabase:
    """What HubDriver needs of a database, for one that is known only by its owner's URL."""

    url: str

    def connect(self, role=None):
        connection = psycopg.connect(self.url, autocommit=True)
        if role:
            connection.execute(sql.SQL("set role {}").format(sql.Identifier(role)))
        return connection


class Library:
    """With an embedder, memories and queries get its vectors. `vectors=` and `embedding=` give
    others, and `keyword=True` gives a query none."""

    def __init__(self, hub, embedder=None):
        self.hub, self.embedder, self.model = hub, embedder, None
        self._tokens = {}
        if embedder:
            self.use_model(embedder.model, embedder.dimensions, embedder.baseline)

    def use_model(self, model, dimensions, baseline=None):
        self.model = model
        self.hub.host("set_model", model=model, dimensions=dimensions, baseline=baseline)

    def add(self, body, vector=None, **fields):
        memory = self.hub.memory(body, **fields)
        return self.add_all([memory], None if vector is None else [vector])[0]

    def add_all(self, memories, vectors=None):
        """`vectors` has a row for each memory, which then serves all its passages."""
        from memsteward_syncd.models.embedding import passage_texts
        from memsteward_syncd.sync.documents import passage_spans

        for start in range(0, len(memories), BATCH):
            batch, pushed = memories[start : start + BATCH], []
            texts = [passage_texts(m["title"], m["body"] or m["summary"]) for m in batch]
            if vectors is not None:
                pushed = [
                    self.vector(memory, *[row] * len(its))
                    for memory, row, its in zip(batch, vectors[start:], texts, strict=False)
                ]
            elif self.embedder:
                rows = iter(self.embedder.embed([text for its in texts for text in its]))
                pushed = [
                    self.vector(memory, *islice(rows, len(its)))
                    for memory, its in zip(batch, texts, strict=True)
                ]
            split = [m | {"passages": passage_spans(m["body"] or m["summary"])} for m in batch]
            self.hub.apply(memories=split, vectors=pushed)
        return memories

    def vector(self, memory, *passages):
        """A row for `apply`."""
        first, *further = ([round(float(component), 6) for component in it] for it in passages)
        return {
            "id": memory["id"],
            "revision": memory["revision"],
            "model": self.model,
            "embedding": first,
            "further": [str(it) for it in further],
        }

    def add_word_vectors(self):
        from memsteward_syncd.models.embedding.words import WordVectors

        table = WordVectors.of(self.embedder)
        total = len(table.words)
        for skip in range(0, total, 1_000):
            rows = table.rows(table.words[skip : skip + 1_000])
            self.hub.host("put_words", model=self.model, total=total, skip=skip, words=rows)

    def token(self, namespace=NAMESPACE):
        """Of an agent with that one grant."""
        if namespace not in self._tokens:
            name = f"reader-{len(self._tokens)}"
            self._tokens[namespace] = self.hub.add_agent(name, namespace)
        return self._tokens[namespace]

    def search(self, query, token=None, *, keyword=False, rpc="memory_search", **arguments):
        if self.embedder and not keyword and "embedding" not in arguments:
            arguments["embedding"] = self.embedder.embed_query(query)
        if hasattr(arguments.get("embedding"), "tolist"):
            arguments["embedding"] = arguments["embedding"].tolist()
        token = token or self.token(arguments.get("namespace", NAMESPACE))
        return self.hub.call(rpc, token, query=query, **arguments)

    def ids(self, query, token=None, **arguments):
        return [hit["id"] for hit in self.search(query, token, **arguments)]

    def texts(self, query, token=None, **arguments):
        return [hit["summary"] for hit in self.search(query, token, **arguments)]

    def context(self, query, token=None, **arguments):
        return self.search(query, token, rpc="memory_context", **arguments)


@contextmanager
def open_library(postgres, embedder=None, **shape):
    with postgres.migrated_database(**shape) as database, HubDriver(database) as hub:
        yield Library(hub, embedder)


@pytest.fixture
def library(hub):
    """Keyword only, until a test calls `use_model`."""
    return Library(hub)
