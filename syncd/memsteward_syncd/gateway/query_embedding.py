"""Embeds a query for callers that cannot, such as curl."""

import asyncio
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from memsteward_syncd.home.errors import EmbeddingError

if TYPE_CHECKING:
    from memsteward_syncd.models.embedding import Embedder

log = logging.getLogger(__name__)

# The hub refuses a longer query, so embedding it would be wasted.
_QUERY_LIMIT = 8_000
_LONG_QUERY = 1_000
_WAIT_SECONDS = 15


class QueryEmbedder:
    def __init__(self, embedder: "Embedder") -> None:
        self._embedder = embedder
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "query-embedding")
        # Long queries take turns on a thread of their own, so that no short one waits for them.
        self._slow_thread = ThreadPoolExecutor(1, "long-query-embedding")
        self._failing = False

    def is_wanted(self, arguments: dict[str, Any]) -> bool:
        query = arguments.get("query")
        return (
            isinstance(query, str)
            and 0 < len(query.strip()) <= _QUERY_LIMIT
            and arguments.get("embedding") is None
            and arguments.get("embedding_model") in (None, self._embedder.model)
        )

    async def add_to(self, arguments: dict[str, Any]) -> bool:
        """False when the model failed, and the search goes by keyword alone."""
        loop, query = asyncio.get_running_loop(), arguments["query"]
        threads = self._slow_thread if len(query) > _LONG_QUERY else self._threads
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                vector = await loop.run_in_executor(threads, self._embedder.embed_query, query)
        except (EmbeddingError, TimeoutError) as error:
            if not self._failing:
                log.warning("Searching by keyword alone: %s", str(error) or "the model is slow")
            self._failing = True
            return False
        self._failing = False
        # The hub would blame the caller for a zero or NaN vector.
        if not float(vector @ vector) > 0:
            return False
        # The hub keeps half precision, and short numbers are quicker for it to parse.
        embedding = vector.astype(float).round(5).tolist()
        arguments.update(embedding=embedding, embedding_model=self._embedder.model)
        return True

    def close(self) -> None:
        for threads in (self._threads, self._slow_thread):
            threads.shutdown(wait=False, cancel_futures=True)
