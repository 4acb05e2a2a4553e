"""Keeps the hub's table of word vectors in step with the model. The hub knows how many it holds,
so the work can stop anywhere and go on from there."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from memsteward_syncd.host import Host

if TYPE_CHECKING:
    from memsteward_syncd.models.embedding.words import WordVectors

_WORDS_PER_CALL = 1_000


def is_warming(host: Host, hello: dict[str, Any]) -> bool:
    """`hello` is the hub's greeting."""
    if _wanted(host) is None:
        return False
    whole = hello["words_wanted"] and hello["words_held"] == hello["words_wanted"]
    return not whole or hello["embedding_model"] != host.embedder.model


def build(host: Host, interrupted: Callable[[], bool] = lambda: False) -> None:
    """Embedding happens outside the sync lock, so that proposals flow meanwhile."""
    hello, table, model = host.hub.call("hello", {}), _wanted(host), host.embedder.model

    def put(total: int, skip: int, rows: list[tuple[str, str]]) -> int | None:
        """How many the hub holds; None once it has gone on to another model."""
        with host.step().turn() as link:
            answer = link.call("put_words", model=model, total=total, skip=skip, words=rows)
        held: int | None = answer["held"]
        return held

    if table is None:
        if hello["words_wanted"]:
            put(0, 0, [])
    elif is_warming(host, hello):
        total = len(table.words)
        held = put(total, 0, [])
        while held is not None and held < total and not interrupted():
            held = put(total, held, table.rows(table.words[held : held + _WORDS_PER_CALL]))


def _wanted(host: Host) -> "WordVectors | None":
    from memsteward_syncd.models.embedding import EmbeddingSettings
    from memsteward_syncd.models.embedding.words import WordVectors

    if EmbeddingSettings.load(host.home).word_vectors is False:
        return None
    return WordVectors.of(host.embedder)
