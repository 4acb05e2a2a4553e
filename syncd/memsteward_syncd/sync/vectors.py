"""The vectors of outbox entries: reused from intake where the text is the same, else made now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pgvector import HalfVector

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.governance.submissions import text_to_embed
from memsteward_syncd.store import memories
from memsteward_syncd.store.outbox import Entry
from memsteward_syncd.sync.documents import Document

if TYPE_CHECKING:
    from memsteward_syncd.store.neighbours import Vector


@dataclass(frozen=True)
class _Need:
    entry: Entry
    memory: Memory
    # The gates compare whole texts; the hub gets the vector of what is published, and no more.
    whole_text: str | None
    published_text: str | None


class Vectors:
    def __init__(self, steward: Steward, entries: Sequence[Entry]) -> None:
        from memsteward_syncd.models.embedding import embedding_text

        self._store = steward.store
        self._embedder = steward.embedder()
        self._needs: list[_Need] = []
        self._known: dict[str, Vector] = {}
        publishing = steward.publishing()
        for entry in entries:
            memory = memories.get(self._store, entry.key)
            if memory is None or memory.status == "archived":
                continue
            whole = text_to_embed(memory.content) if memory.status == "active" else None
            kept = self._store.neighbours.vector(memory.id, self._embedder.model)
            if whole is not None and kept is not None:
                self._known[whole], whole = kept, None
            shown = publishing.publication(memory.content)
            published = embedding_text(shown.title, shown.body or shown.summary) if shown else None
            self._needs.append(_Need(entry, memory, whole, published))

    def missing(self) -> list[str]:
        texts = (text for need in self._needs for text in (need.whole_text, need.published_text))
        return [text for text in dict.fromkeys(texts) if text and text not in self._known]

    def documents(self) -> dict[Entry, Document]:
        """Embeds what is missing, and so may raise EmbeddingError."""
        if missing := self.missing():
            self._known.update(zip(missing, self._embedder.embed(missing), strict=True))
        self._index()
        return {
            need.entry: {
                "id": need.memory.id,
                "revision": need.memory.revision,
                "model": self._embedder.model,
                "embedding": HalfVector(self._known[need.published_text]).to_text(),
            }
            for need in self._needs
            if need.published_text
        }

    def _index(self) -> None:
        store, model = self._store, self._embedder.model
        unindexed = [(need.memory, need.whole_text) for need in self._needs if need.whole_text]
        if not unindexed:
            return
        with store.transaction():
            for memory, text in unindexed:
                # It may have been edited or erased while it was being embedded.
                if memories.get(store, memory.id) == memory:
                    body, vector = memory.content.body, self._known[text]
                    store.neighbours.put(memory.id, memory.namespace, body, vector, model)
