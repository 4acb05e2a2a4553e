"""Keeping the store's mentions in step with its memories."""

from collections.abc import Callable

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.governance.graph.mentions import find_mentions
from memsteward_syncd.governance.graph.names import name_key
from memsteward_syncd.store import mentions
from memsteward_syncd.store.database import Store

_BATCH = 500


def catch_up(store: Store, interrupted: Callable[[], bool] = lambda: False) -> None:
    while mentions.owed(store, 1) and not interrupted():
        with store.transaction():
            for memory in mentions.owed(store, _BATCH):
                _index(store, memory)


def _index(store: Store, memory: Memory) -> None:
    mentions.clear(store, memory.id)
    mentions.settle(store, memory.id)
    if memory.status == "archived" or memory.content.subject:
        return
    content = memory.content
    text = f"{content.summary or ''}\n\n{content.body}"
    found = find_mentions(memory.title, text, content.source, titled=bool(content.title))
    for place, mention in enumerate(found):
        mentions.add(
            store,
            **mention._asdict(),
            memory_id=memory.id,
            place=place,
            namespace=memory.namespace,
            subject_key=mention.subject and name_key(mention.subject),
            object_key=mention.key,
        )
