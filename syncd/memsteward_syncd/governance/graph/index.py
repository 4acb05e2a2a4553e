"""Keeping the store's mentions in step with its memories."""

from collections.abc import Callable

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.graph.mentions import find_mentions
from memsteward_syncd.governance.graph.names import name_key
from memsteward_syncd.store import memories
from memsteward_syncd.store.database import Store

_BATCH = 500


def catch_up(store: Store, interrupted: Callable[[], bool] = lambda: False) -> None:
    while store.one("graph.owed", limit=1) and not interrupted():
        with store.transaction():
            for row in store.all("graph.owed", limit=_BATCH):
                _index(store, memories.from_row(row))


def _index(store: Store, memory: Memory) -> None:
    store.run("graph.clear", id=memory.id)
    store.run("graph.settle", id=memory.id)
    if memory.status == "archived":
        return
    content = memory.content
    text = f"{content.summary or ''}\n\n{content.body}"
    found = find_mentions(memory.title, text, content.source, titled=bool(content.title))
    for place, mention in enumerate(found):
        store.run(
            "graph.add",
            **mention._asdict(),
            memory_id=memory.id,
            place=place,
            namespace=memory.namespace,
            subject_key=mention.subject and name_key(mention.subject),
            object_key=mention.key,
        )
