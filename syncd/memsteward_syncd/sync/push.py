"""Sends the outbox to the hub, a batch a call. A row that the hub refuses is set aside."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import EmbeddingError, HubRefusedError
from memsteward_syncd.store import outbox
from memsteward_syncd.store.outbox import Entry
from memsteward_syncd.sync import backoff, documents
from memsteward_syncd.sync.documents import Document
from memsteward_syncd.sync.link import Link
from memsteward_syncd.sync.vectors import Ahead, Vectors

log = logging.getLogger(__name__)

# Sized so that a call stays far below the 8 s that Supabase allows.
ROWS_PER_CALL = 256
_CHARACTERS_PER_CALL = 400_000
# Login, privilege, schema and API faults: no row is to blame.
_WHOLE_HUB = ("28", "3D", "3F", "42", "PGRST")

_Rows = dict[Entry, tuple[str, Document]]


def follow_settings(steward: Steward, link: Link) -> None:
    """Queue what a change of the model, the index or what may leave the host affects."""
    store = steward.store
    publishing = steward.publishing().model_dump_json()
    if publishing != store.meta("publishing"):
        with store.transaction():
            # The hub may have applied a waiting row whose answer was lost, and would ignore it.
            outbox.renumber(store, outbox.newest_version(store))
            outbox.enqueue_all(store, "memory", "vector")
            store.set_meta("publishing", publishing)
    if link.hello["reindex_is_due"]:
        with store.transaction():
            outbox.enqueue_all(store, "memory", "vector", later=True)
        link.call("reindexing")
    embedder = steward.embedder()
    in_hub = link.hello["embedding_model"], link.hello["embedding_dimensions"]
    if in_hub != (embedder.model, embedder.dimensions):
        # Queued first: once the hub has switched, nothing would show that vectors are owed.
        outbox.enqueue_all(store, "vector")
        link.call(
            "set_model",
            model=embedder.model,
            dimensions=embedder.dimensions,
            baseline=embedder.baseline,
        )


def push(steward: Steward, link: Link, entries: Sequence[Entry], ahead: Ahead | None = None) -> int:
    """Send the first of these entries, as many as suit one call. Returns the rows sent."""
    with steward.store.transaction(write=False):
        entries, rows = _render(steward, entries)
        wanted = [entry for entry in entries if entry.kind == "vector"]
        vectors = Vectors(steward, wanted, ahead) if wanted else None
    if vectors and vectors.left:
        entries, wanted = entries[: entries.index(vectors.left[0])], wanted[: -len(vectors.left)]
    if vectors and vectors.missing() and entries[0].kind != "vector":
        # What comes before the vectors, such as a withdrawal, does not wait for the embedder.
        entries, vectors = entries[: entries.index(wanted[0])], None
        rows = {entry: rows[entry] for entry in entries}
    try:
        rows |= (
            {entry: ("vectors", row) for entry, row in vectors.documents().items()}
            if vectors
            else {}
        )
    except EmbeddingError as error:
        _set_aside(link, wanted, str(error))
        entries = [entry for entry in entries if entry.kind != "vector"]
    return _send(link, entries, rows)


def _render(steward: Steward, entries: Sequence[Entry]) -> tuple[Sequence[Entry], _Rows]:
    rows: _Rows = {}
    publishing, characters = steward.publishing(), 0
    for place, entry in enumerate(entries):
        if characters > _CHARACTERS_PER_CALL:
            return entries[:place], rows
        if entry.kind != "vector":
            rows[entry] = _, document = documents.render(steward.store, publishing, entry)
            characters += len(document.get("body") or document.get("summary") or "")
    return entries, rows


def _send(link: Link, entries: Sequence[Entry], rows: _Rows) -> int:
    parts: defaultdict[str, list[Document]] = defaultdict(list)
    for part, document in (rows[entry] for entry in entries if entry in rows):
        parts[part].append(document)
    try:
        link.apply(**parts)
    except HubRefusedError as error:
        if error.code.startswith(_WHOLE_HUB):
            raise
        # If the audit events alone are refused too, that ends the push here.
        link.apply()
        if len(entries) > 1:
            half = len(entries) // 2
            return _send(link, entries[:half], rows) + _send(link, entries[half:], rows)
        # The code alone: the hub's message may quote the row.
        _set_aside(link, entries, f"The hub refused it (SQLSTATE {error.code}).")
        return 0
    with link.store.transaction():
        for entry in entries:
            outbox.done(link.store, entry.version)
            # While the row was set aside, the hub had nothing to attach its vector to.
            if entry.kind == "memory" and entry.attempts:
                outbox.enqueue(link.store, "vector", entry.key)
    return sum(map(len, parts.values()))


def _set_aside(link: Link, entries: Sequence[Entry], error: str) -> None:
    with link.store.transaction():
        for entry in entries:
            wait = timedelta(seconds=backoff.delay(entry.attempts, first=5, longest=300))
            outbox.set_aside(link.store, entry.version, error, clock.now() + wait)
            log.debug("Set aside %s %s", entry.kind, entry.key)
    log.warning("Set aside %d outbox rows: %s", len(entries), error)
