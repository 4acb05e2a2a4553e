"""Search by meaning with no embedding in the call."""

import pytest

from memsteward_syncd.models.embedding import EmbeddingSettings
from memsteward_syncd.models.embedding.words import WordVectors
from memsteward_syncd.operations import word_vectors

FACTS = {
    "Do I have pets?": "Has a beagle",
    "Which car is mine?": "Drives a red Toyota Corolla",
    "What is my job?": "Works as a nurse at the county hospital",
}


@pytest.fixture
def small_table(loop, monkeypatch):
    """A few hundred of the model's words, pushed a hundred a call."""
    EmbeddingSettings().save(loop.host.home)
    every = WordVectors.of(loop.host.embedder).words
    asked = ["do", "have", "pets", "which", "car", "is", "mine", "what", "my", "job", "volcano"]
    assert set(asked) < set(every)
    monkeypatch.setattr(WordVectors, "words", list(dict.fromkeys(asked + every[::70])))
    monkeypatch.setattr(word_vectors, "_WORDS_PER_CALL", 100)


def first(loop, token, query):
    return [hit["summary"] for hit in loop.call("memory_search", token, query=query)][:1]


@pytest.mark.usefixtures("small_table")
def test_the_table_is_built_resumably_and_then_finds_by_meaning(loop, cli):
    token = loop.agent("ana")
    for fact in FACTS.values():
        loop.remember(token, fact)

    word_vectors.build(loop.host, interrupted=iter([False, True]).__next__)
    assert cli("embedding", "show")["word_vectors"] == 100
    assert "word vectors" in cli("status")["warming"]
    assert first(loop, token, "Do I have pets?") == []

    cli("sync")

    assert "word vectors" not in cli("status")["warming"]
    assert {query: first(loop, token, query)[0] for query in FACTS} == FACTS
    assert "Has a beagle" in loop.call("memory_context", token, query="Do I have pets?")["text"]
    assert first(loop, token, "What is a volcano?") == []


@pytest.mark.usefixtures("small_table")
def test_an_endpoint_model_empties_the_table_and_says_so(loop, cli, embedding_server):
    cli("sync")
    assert cli("embedding", "show")["word_vectors"] > 0

    told = cli("embedding", "use", embedding_server.url, "--model", "m-96", as_json=False)

    assert "by keyword alone" in told
    assert cli("embedding", "show")["word_vectors"] == 0
    assert "word vectors" not in cli("status")["warming"]

    cli("embedding", "use", "default")
    assert cli("embedding", "show")["word_vectors"] > 0
