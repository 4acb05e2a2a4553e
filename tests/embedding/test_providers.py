import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from memsteward._embedding import default_model_folder
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import EmbeddingError, HostError, UsageError
from memsteward_syncd.models.embedding import (
    EmbeddingSettings,
    default_embedder,
    embedding_text,
    load_embedder,
)
from memsteward_syncd.models.embedding.choice import choose
from tests.support.embedding import word_vector

KEY = "-".join(["not", "a", "real", "key"])


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").create()


def test_batches_keep_their_order_and_print_nothing(capfd):
    embedder = default_embedder()
    texts = ["long " * 900, "a cat", "", "half a pair \ud800", "medium " * 60, "x" * 200_000]

    together = embedder.embed(texts)
    with ThreadPoolExecutor(4) as threads:
        apart = np.array(list(threads.map(embedder.embed_query, texts)))

    assert np.allclose(together, apart, atol=1e-4)
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert embedder.embed([]).shape == (0, 384)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("title", "text", "embedded"),
    [
        ("Ports", "Billing listens on 8443.", "Ports\nBilling listens on 8443."),
        ("Billing list…", "Billing listens on 8443.", "Billing listens on 8443."),
        ("Ports", "# Ports\n\n8443", "# Ports\n\n8443"),
        (None, "8443", "8443"),
    ],
)
def test_a_title_is_embedded_once(title, text, embedded):
    assert embedding_text(title, text) == embedded


def test_a_folder_is_a_model_only_while_its_files_stay_the_same(home, tmp_path):
    folder = shutil.copytree(default_model_folder(), tmp_path / "mini")

    chosen = choose(home, str(folder))

    assert (chosen.dimensions, chosen.model[:5]) == (384, "mini@")
    assert abs(chosen.baseline) < 0.1
    assert chosen.embed_query("a cat") @ default_embedder().embed_query("a cat") > 0.999
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    with pytest.raises(EmbeddingError, match="files have changed"):
        load_embedder(home).embed_query("a cat")


def test_a_broken_folder_is_refused_and_nothing_is_saved(home, tmp_path):
    with pytest.raises(EmbeddingError, match="holds no onnx/model"):
        choose(home, str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("not what it seems")
    with pytest.raises(EmbeddingError, match="could not be loaded"):
        choose(home, str(tmp_path))
    assert EmbeddingSettings.load(home).provider == "default"


def test_an_endpoint_gets_its_key_and_prefixes(home, embedding_server):
    choose(home, embedding_server.url, model="m-64", key=KEY, query_prefix="q: ")
    embedder = load_embedder(home)
    texts = [f"text {number}" for number in range(100)]

    vectors = embedder.embed(texts)
    embedder.embed_query("why")

    expected = np.array([word_vector(text, "m-64") for text in texts])
    assert np.allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True))
    assert embedding_server.requests[-1]["input"] == ["q: why"]
    assert {request["key"] for request in embedding_server.requests} == {f"Bearer {KEY}"}
    assert KEY not in home.config.read_text()


def test_the_key_does_not_follow_a_changed_url(home, embedding_server):
    choose(home, embedding_server.url, model="m-64", key=KEY)
    moved = {"url": f"{embedding_server.url}/embeddings"}
    EmbeddingSettings.load(home).model_copy(update=moved).save(home)

    load_embedder(home).embed_query("why")

    assert embedding_server.requests[-1]["key"] is None


def test_a_text_that_the_server_finds_too_long_is_embedded_by_its_start(home, embedding_server):
    embedder = choose(home, embedding_server.url, model="m-64")
    embedding_server.fault = lambda request: max(map(len, request["input"])) > 2000 and (400, {})

    vectors = embedder.embed(["short", "long " * 5000, "other"])

    assert np.allclose(vectors[1], embedder.embed_query("long"))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"error": KEY}), "answered 401. Check the key"),
        ((400, {}), "answered 400"),
        ((200, []), "one vector for each text"),
        ((200, {"data": []}), "one vector for each text"),
        ((200, {"data": [{"embedding": "AAAA"}]}), "one vector for each text"),
        ((200, {"data": [{"embedding": [1, 2]}]}), "gave 2 dimensions, but the settings say 64"),
        ((200, {"data": [{"embedding": [0] * 64}]}), "zero or non-finite"),
        ((200, {"data": [{"embedding": [None] * 64}]}), "zero or non-finite"),
    ],
)
def test_a_bad_answer_names_its_cause(home, embedding_server, answer, cause):
    embedder = choose(home, embedding_server.url, model="m-64", key=KEY)
    embedding_server.fault = lambda request: answer

    with pytest.raises(EmbeddingError, match=cause) as caught:
        embedder.embed(["text"])

    assert KEY not in str(caught.value)


def test_a_server_that_is_down_is_not_chosen(home):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(EmbeddingError, match="did not answer"):
            choose(home, f"http://127.0.0.1:{reserved.getsockname()[1]}/v1", model="m-64")
    assert not home.config.exists()


def test_wrong_usage_sends_nothing(home, embedding_server):
    url = embedding_server.url
    for source, options in [
        (url, {}),
        ("default", {"model": "m-64"}),
        (url.replace("http", "ftp"), {"model": "m-64"}),
        (url.replace("//", "//user:word@"), {"model": "m-64"}),
        (url, {"model": "m-64", "key": "two\nlines"}),
    ]:
        with pytest.raises(UsageError):
            choose(home, source, **options)
    assert embedding_server.requests == []


def test_incomplete_settings_name_what_is_missing(home):
    home.config.write_text('[embedding]\nprovider = "openai"\nmodel = "m"\n')
    with pytest.raises(HostError, match="needs url, dimensions"):
        load_embedder(home)
