"""The folders of notes and transcripts that the daemon follows."""

import re
from pathlib import Path

from memsteward_syncd.domain.proposal import NAME_PATTERN
from memsteward_syncd.exchange.importing.feed import require_namespace
from memsteward_syncd.exchange.parsing.folders import tool_folder, walk
from memsteward_syncd.exchange.parsing.json_file import LINE_SUFFIXES
from memsteward_syncd.exchange.readers.notes import is_note
from memsteward_syncd.governance.steward import Steward
from memsteward_syncd.home import clock
from memsteward_syncd.home.errors import HostError, NotFoundError, UsageError
from memsteward_syncd.store import audit, sources
from memsteward_syncd.store.sources import Source, SourceKind


def add(
    steward: Steward,
    folder: Path,
    namespace: str,
    *,
    kind: SourceKind | None = None,
    name: str | None = None,
    approve: bool = False,
    project: str | None = None,
) -> Source:
    require_namespace(namespace)
    if name is not None and not re.fullmatch(NAME_PATTERN, name):
        raise UsageError("--name must be 1 to 64 letters, digits, '.', '_' or '-'.")
    folder = folder.expanduser().resolve()
    if not folder.is_dir() or not str(folder).isprintable():
        raise HostError(f"{folder} is not a folder that can be followed.")
    store, kind = steward.store, kind or _guess_kind(folder)
    with store.transaction():
        known = sources.every(store)
        for other in known:
            same = (other.path, other.namespace, other.project) == (str(folder), namespace, project)
            if other.name == name or same:
                raise HostError(f"The source {other.name} already follows {other.path}.")
        source = Source(
            name=name or _free_name(folder, {other.name for other in known}),
            kind=kind,
            path=str(folder),
            namespace=namespace,
            approve=approve,
            project=project,
            added_at=clock.stamp(),
        )
        sources.add(store, source)
        audit.record(
            store, "source.added", steward.actor, namespace=namespace, kind=kind, approve=approve
        )
    return source


def remove(steward: Steward, name_or_path: str) -> Source:
    """Stop following it. What it proposed stays."""
    store, path = steward.store, str(Path(name_or_path).expanduser().resolve())
    with store.transaction():
        known = sources.every(store)
        found = [one for one in known if one.name == name_or_path] or [
            one for one in known if one.path == path
        ]
        if len(found) != 1:
            how_many = "More than one source" if found else "No source"
            raise NotFoundError(
                f"{how_many} matches {name_or_path!r}. See `memsteward source list`."
            )
        sources.remove(store, found[0].name)
        audit.record(store, "source.removed", steward.actor, namespace=found[0].namespace)
    return found[0]


def _guess_kind(folder: Path) -> SourceKind:
    notes = transcripts = 0
    for path in walk(folder, tool_folder):
        if isinstance(path, Path):
            notes += is_note(path)
            transcripts += path.suffix in LINE_SUFFIXES or path.name == "conversations.json"
    # Taken for notes, a pasted transcript would be stored whole, so transcripts win a tie.
    if transcripts and transcripts * 4 >= notes:
        return "transcripts"
    if notes:
        return "notes"
    raise UsageError(f"{folder} holds nothing yet, so pass --kind notes or --kind transcripts.")


def _free_name(folder: Path, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", folder.name).strip("-")[:56] or "source"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
