"""Works out every file's new text before any is written, so that a refusal changes nothing."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations.clients import Part
from memsteward_syncd.integrations.record import Record, Undo
from memsteward_syncd.integrations.userfile import UserFile

State = Literal["ok", "missing", "changed"]


@dataclass(frozen=True)
class Change:
    name: str
    file: UserFile
    text: str | None

    @property
    def action(self) -> str:
        return "create" if self.file.text is None else "delete" if self.text is None else "update"

    def diff(self) -> str:
        # No context lines: a neighbouring entry may hold another server's key.
        before, after = (self.file.text or "").splitlines(), (self.text or "").splitlines()
        return "\n".join(unified_diff(before, after, self.name, self.name, n=0, lineterm=""))


def state_of(part: Part, project: Path) -> State:
    file = UserFile.read(project, part.file)
    text = file.text or ""
    with file.naming_faults():
        if part.edit.differs(text):
            return "changed"
        return "ok" if part.edit.add(text) == text else "missing"


def plan_changes(record: Record, add: list[Part], remove: list[Part]) -> list[Change]:
    """The files that must change. Notes in the record how to restore them."""
    changes = []
    for name in dict.fromkeys(part.file for part in [*add, *remove]):
        file = UserFile.read(Path(record.project), name)
        adding = [part for part in add if part.file == name]
        original = text = file.text or ""
        with file.naming_faults():
            text = _without(text, (part for part in remove if part.file == name))
            untouched = _without(original, adding) == original == text
            for part in adding:
                text = part.edit.add(text)
            if text == original:
                continue
            if adding and untouched and not _shared(record, name, original):
                record.undo[name] = Undo.between(_without(text, adding), file.text)
        restored = record.undo[name].apply(text) if name in record.undo and not adding else text
        changes.append(Change(name, file, restored))
    return changes


def apply_changes(record: Record, changes: list[Change]) -> None:
    """Write all of the files or, should one fail, none."""
    project = Path(record.project)
    for change in changes:
        folder = change.file.path.parent
        if not folder.exists() and folder.name not in record.created_folders:
            record.created_folders.append(folder.name)
    written: list[Change] = []
    try:
        for change in changes:
            change.file.write(change.text)
            written.append(change)
    except OSError as error:
        for done in written:
            done.file.write(done.file.text)
        raise HostError(
            f"{change.file.path} could not be written ({error.strerror}). "
            "The project's files are as they were."
        ) from None
    finally:
        for name in list(record.created_folders):
            # Fails, as it should, while anything is in the folder.
            with suppress(OSError):
                (project / name).rmdir()
                record.created_folders.remove(name)


def _shared(record: Record, name: str, text: str) -> bool:
    """Whether another client's block is in the file: its way back leads to the true original."""
    return name in record.undo and "<!-- memsteward:begin" in text


def _without(text: str, parts: Iterable[Part]) -> str:
    for part in parts:
        text = part.edit.remove(text)
    return text
