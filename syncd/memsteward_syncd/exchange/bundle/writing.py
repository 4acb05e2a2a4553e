"""Writing an export from one snapshot of the store, a memory at a time."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from memsteward_syncd.domain.records import Memory
from memsteward_syncd.exchange.bundle import lines, withholding
from memsteward_syncd.exchange.bundle.reading import is_bundle
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.store import memories, tombstones
from memsteward_syncd.store.database import Store


def write_bundle(
    store: Store,
    path: Path,
    namespace: str | None,
    *,
    include_content: bool,
    subject: str | None = None,
) -> lines.Manifest:
    tally = lines.Tally()
    with private_file(store, path, "utf-8") as file, store.transaction(write=False):
        for line in _lines(store, namespace, subject, include_content):
            tally.add(line, _write(file, line))
        _write(file, tally.manifest())
    return tally.manifest()


def without_content(store: Store, memory: Memory) -> dict[str, Any]:
    history = memories.history(store, memory.id) if memory.revision > 1 else [memory]
    return withholding.metadata(memory.content, [revision.content.body for revision in history])


@contextmanager
def private_file(store: Store, path: Path, encoding: str) -> Iterator[TextIO]:
    """Readable by its owner alone, and in its place only once it is whole."""
    path = path.expanduser().resolve()
    if path.exists() and not path.is_file():
        raise HostError(f"{path} is not a regular file.")
    if not path.parent.is_dir():
        raise HostError(f"The folder {path.parent} does not exist.")
    if path.exists() and path.is_relative_to(store.path.parent.resolve()) and not is_bundle(path):
        raise HostError(f"{path} is a file of Memsteward's home. Choose another name.")
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".memsteward-export-")
    except OSError as error:
        raise HostError(f"{path.parent}: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "w", encoding=encoding, newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _lines(
    store: Store, namespace: str | None, subject: str | None, include_content: bool
) -> Iterator[lines.Line]:
    yield lines.Header(created_at=clock.now(), include_content=include_content)
    for memory in memories.in_order(store, namespace, subject):
        whose = memory.model_dump(include={"id", "namespace", "owner", "created_at"})
        for revision in memories.history(store, memory.id) if include_content else [memory]:
            content = (
                revision.content.model_dump(mode="json", exclude_none=True)
                if include_content
                else without_content(store, memory)
            )
            yield lines.RevisionLine(**revision.model_dump() | whose | {"content": content})
    for memory_id in () if subject else tombstones.ids(store, namespace):
        yield lines.Forgotten(id=memory_id)


def _write(file: TextIO, line: lines.Line) -> str:
    values = line.model_dump(mode="json")
    sha256 = lines.digest(values)
    text = json.dumps(values | {"sha256": sha256}, ensure_ascii=False)
    # Some tools end a line at these too.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    file.write(f"{text}\n")
    return sha256
