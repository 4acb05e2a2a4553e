"""The vectors of outbox entries: reused from intake where the text is the same, else made now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pgvector import HalfVector

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import text_to_embed
from memsteward_syncd.home.errors import EmbeddingError
from memsteward_syncd.store import memories
from memsteward_syncd.store.outbox import Entry
from memsteward_syncd.sync.documents import Document

if TYPE_CHECKING:
    from memsteward_syncd.store.neighbours import Vector

# Bounds one call's embedding, and its work on the hub's graph. One memory may pass it.
_PASSAGES_PER_CALL = 256
_TEXTS_PER_SLICE = 16
_SECONDS_PER_POLL = 0.3


@dataclass(frozen=True)
class _Need:
    entry: Entry
    memory: Memory
    # The gates compare the store's text; the hub gets vectors of what is published, and no more.
    gates_text: str | None
    published: list[str]


class Vectors:
    """Takes the first of `entries`, as many as suit one call. `left` are the others."""

    def __init__(
        self, steward: Steward, entries: Sequence[Entry], ahead: "Ahead | None" = None
    ) -> None:
        from memsteward_syncd.models.embedding import passage_texts

        self._store = steward.store
        self._embedder = steward.embedder()
        self._needs: list[_Need] = []
        self._known: dict[str, Vector] = ahead.known(self._embedder.model) if ahead else {}
        self.left: Sequence[Entry] = ()
        publishing, passages = steward.publishing(), 0
        for place, entry in enumerate(entries):
            if passages >= _PASSAGES_PER_CALL:
                self.left = entries[place:]
                break
            memory = memories.get(self._store, entry.key)
            if memory is None or memory.status == "archived":
                continue
            compared = text_to_embed(memory.content) if memory.status == "active" else None
            kept = self._store.neighbours.vector(memory.id, self._embedder.model)
            if compared is not None and kept is not None:
                self._known[compared], compared = kept, None
            shown = publishing.publication(memory.content)
            published = passage_texts(shown.title, shown.body or shown.summary) if shown else []
            self._needs.append(_Need(entry, memory, compared, published))
            passages += len(published)

    def missing(self) -> list[str]:
        texts = (text for need in self._needs for text in (need.gates_text, *need.published))
        return [
            text for text in dict.fromkeys(texts) if text is not None and text not in self._known
        ]

    def documents(self) -> dict[Entry, Document]:
        """Embeds what is missing, and so may raise EmbeddingError."""
        if missing := self.missing():
            self._known.update(zip(missing, self._embedder.embed(missing), strict=True))
        self._index()
        return {need.entry: self._document(need) for need in self._needs if need.published}

    def _document(self, need: _Need) -> Document:
        first, *further = (HalfVector(self._known[text]).to_text() for text in need.published)
        return {
            "id": need.memory.id,
            "revision": need.memory.revision,
            "model": self._embedder.model,
            "embedding": first,
            "further": further,
        }

    def _index(self) -> None:
        store, model = self._store, self._embedder.model
        unindexed = [(need.memory, need.gates_text) for need in self._needs if need.gates_text]
        if not unindexed:
            return
        with store.transaction():
            for memory, text in unindexed:
                # It may have been edited or erased while it was being embedded.
                if memories.get(store, memory.id) == memory:
                    body, vector = memory.content.body, self._known[text]
                    store.neighbours.put(memory.id, memory.space, body, vector, model)


@dataclass
class Ahead:
    """Embeds for the next push of the backfill, a little at a time and without the sync lock."""

    model: str = ""
    todo: list[str] = field(default_factory=list)
    made: dict[str, "Vector"] = field(default_factory=dict)

    def advance(self, steward: Steward, due: Sequence[Entry]) -> bool:
        """Returns whether the push can go now."""
        embedder, until = steward.embedder(), time.monotonic() + _SECONDS_PER_POLL
        if not due or not self.todo or self.model != embedder.model:
            with steward.store.transaction(write=False):
                texts = Vectors(steward, [it for it in due if it.kind == "vector"]).missing()
            made = self.known(embedder.model)
            self.model, self.made = embedder.model, {it: made[it] for it in texts if it in made}
            self.todo = [it for it in texts if it not in made]
        while self.todo:
            texts, self.todo = self.todo[:_TEXTS_PER_SLICE], self.todo[_TEXTS_PER_SLICE:]
            try:
                self.made.update(zip(texts, embedder.embed(texts), strict=True))
            except EmbeddingError:
                # The push meets the same fault, and sets the rows aside.
                self.todo = []
            if time.monotonic() >= until:
                break
        return not self.todo

    def known(self, model: str) -> dict[str, "Vector"]:
        return dict(self.made) if model == self.model else {}
