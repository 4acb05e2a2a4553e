"""Shows and changes the embedding model."""

import os
from typing import Annotated

import typer

from memsteward_syncd.cli.operating import open_host
from memsteward_syncd.cli.output import OPERATE, JsonFlag, emit, note
from memsteward_syncd.home import Home
from memsteward_syncd.home.errors import HostError, UsageError

_NO_WORDS = (
    "An endpoint does not list its words, so the hub has no word vectors. Searches that go "
    "straight to the hub without an `embedding` are by keyword alone; the gateway adds one."
)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Show or change the embedding model.", no_args_is_help=True)
    group.command()(show)
    group.command()(use)
    app.add_typer(group, name="embedding", rich_help_panel=OPERATE)


def show(as_json: JsonFlag = False) -> None:
    """Show the chosen model, and how many memories still wait for its vectors."""
    from memsteward_syncd.models.embedding import EmbeddingSettings
    from memsteward_syncd.store import outbox

    with open_host() as host:
        settings, embedder = EmbeddingSettings.load(host.home), host.embedder
        hello = host.hub.call("hello", {})
        shown = {
            "provider": settings.provider,
            "source": settings.url or settings.folder,
            "model": embedder.model,
            "dimensions": embedder.dimensions,
            "baseline": embedder.baseline,
            "hub_model": hello["embedding_model"],
            "word_vectors": hello["words_held"],
            "waiting": outbox.size(host.store),
        }
    lines = [f"{name:12} {value}" for name, value in shown.items() if value is not None]
    emit(shown, as_json, "\n".join(lines + [_NO_WORDS] * (settings.provider == "openai")))


def use(
    source: Annotated[
        str,
        typer.Argument(help="`default`, an ONNX model's folder, or an OpenAI-compatible base URL."),
    ],
    model: Annotated[str | None, typer.Option(help="The endpoint's name for the model.")] = None,
    key_from: Annotated[
        str | None,
        typer.Option(metavar="VARIABLE", help="Store the endpoint's key from this variable."),
    ] = None,
    query_prefix: Annotated[str | None, typer.Option(help="Put before each query.")] = None,
    memory_prefix: Annotated[str | None, typer.Option(help="Put before each memory.")] = None,
    wait: Annotated[bool, typer.Option(help="Re-embed now; else the next syncs do.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Try a model, switch to it and embed every memory again. Search keeps working meanwhile.

    An endpoint receives the text of every candidate and query, whatever its sensitivity.
    """
    from memsteward_syncd.models.embedding.choice import choose
    from memsteward_syncd.operations import syncing, word_vectors
    from memsteward_syncd.sync.health import describe

    key = os.environ.get(key_from, "").strip() if key_from else None
    if key == "":
        raise UsageError("--key-from takes the name of an environment variable that holds the key.")
    prefixes = {"query_prefix": query_prefix, "memory_prefix": memory_prefix}
    embedder = choose(Home.locate(), source, model=model, key=key, **prefixes)
    done = f"Using {embedder.model}, with {embedder.dimensions} dimensions."
    if model:
        note(_NO_WORDS)
    if wait:
        note("Embedding the memories. If this stops, `memsteward sync` or the daemon goes on.")
        with open_host(create=True) as host:
            if stuck := syncing.sync(host).stuck:
                raise HostError(" ".join([done, *describe(stuck)]))
            word_vectors.build(host)
    emit({"model": embedder.model, "dimensions": embedder.dimensions}, as_json, done)
