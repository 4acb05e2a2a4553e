"""A bundle's memories as the importer's records."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsteward_syncd.domain.records import MemoryStatus, Revision
from memsteward_syncd.exchange.bundle.lines import Forgotten, Header, Manifest
from memsteward_syncd.exchange.bundle.reading import History, is_bundle, read_bundle
from memsteward_syncd.exchange.records import Failure, Place, Record, State
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError

_STATES: dict[MemoryStatus, State] = {
    "active": "current",
    "superseded": "superseded",
    "deprecated": "superseded",
    "archived": "archived",
}


@dataclass(frozen=True)
class Bundled(Record):
    """Its key is the memory's id. Without content it has no proposal and no revisions."""

    revisions: tuple[Revision, ...] = ()

    @property
    def characters(self) -> int:
        return sum(len(revision.content.body) for revision in self.revisions)


def records(path: Path, name: str) -> Iterator[Bundled | Failure]:
    include_content = False
    for part in read_bundle(path):
        if isinstance(part, Header):
            include_content = part.include_content
        elif isinstance(part, History):
            yield _record(part, Place(name, part.line), include_content)
        elif isinstance(part, Forgotten):
            yield Bundled(None, part.id, Place(name), "forgotten")


def verify(path: Path) -> dict[str, Any]:
    """What the header and manifest say, once all that `import` would check has passed."""
    if not path.is_file():
        raise HostError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if not is_bundle(path):
        raise HostError(f"{path} is not a Memsteward bundle.")
    found: dict[str, Any] = {}
    for part in read_bundle(path):
        if isinstance(part, Header | Manifest):
            found |= part.model_dump(mode="json", exclude={"memsteward"})
        elif isinstance(part, History):
            item = _record(part, Place(str(path), part.line), found["include_content"])
            if isinstance(item, Failure):
                raise HostError(f"{item.place}: {redact_secrets(item.cause)}.")
    return found


def _record(history: History, place: Place, include_content: bool) -> Bundled | Failure:
    last = history.revisions[-1]
    revisions: dict[int, Revision] = {}
    for line in history.revisions if include_content else ():
        if line.undo_to is not None and line.undo_to not in revisions:
            return Failure(place, f"revision {line.revision}: undo_to names no earlier revision")
        try:
            # No gate reads the actor.
            values = dict(line) | {"actor": redact_secrets(line.actor)}
            revisions[line.revision] = Revision.model_validate(values)
        except ValidationError as error:
            return Failure(place, f"revision {line.revision}: {describe_invalid(error)}")
    return Bundled(
        revisions[last.revision].content if revisions else None,
        last.id,
        place,
        _STATES[last.status],
        project=last.namespace,
        owner=last.owner,
        created_at=last.created_at,
        revisions=tuple(revisions.values()),
    )
