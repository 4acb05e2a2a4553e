"""The generated files in a folder. None is replaced if it has changed since it was read."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memsteward_syncd.exchange.parsing.folders import tool_folder, walk
from memsteward_syncd.exchange.parsing.text import detect_encoding, open_text
from memsteward_syncd.exchange.projection.markup import FORMAT_VERSION, Mark, find_mark
from memsteward_syncd.exchange.records import Failure
from memsteward_syncd.home.errors import HostError

# In characters. The index has a line for every note.
_NOTE_LIMIT = 1_000_000
_PAGE_LIMIT = 200_000_000
_HEAD = 64_000
_UNFINISHED = ".memsteward-unfinished-"
_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class File:
    name: str
    text: str
    mark: Mark | None
    stamp: tuple[int, int]

    @property
    def is_whole(self) -> bool:
        """Whether writing its text back would lose nothing."""
        return len(self.text) <= self.limit and not _UNDECODED.search(self.text)

    @property
    def limit(self) -> int:
        return _limit(self.mark)


@dataclass
class Tree:
    root: Path
    written: int = 0
    removed: int = 0
    # Whether a file changed between being read and being written, and so was left alone.
    raced: bool = False
    # What the folder holds as far as this object has seen or made it, by name.
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)

    def survey(self) -> "Tree":
        if not self.root.is_dir():
            raise HostError("The folder is missing. Restore it, or remove the projection.")
        self.stamps = {
            path.relative_to(self.root).as_posix(): stamp
            for path in self._paths()
            if (stamp := _stamp(path))
        }
        return self

    def read(self, name: str, *, only_marked: bool = False) -> File | None:
        path = self.root / name
        try:
            with open_text(path, detect_encoding(path, legacy=True)) as file:
                head = file.read(_HEAD)
                mark = find_mark(head)
                if mark is None and only_marked:
                    return None
                text = head + file.read(_limit(mark))
        except FileNotFoundError:
            return None
        if mark and mark.version != FORMAT_VERSION:
            raise HostError("A newer Memsteward wrote files in this folder. Upgrade Memsteward.")
        return File(name, text, mark, self.stamps[name])

    def write(self, name: str, text: str, replacing: File | None = None) -> bool:
        """False when something else is in the way. `replacing` may have another name."""
        if replacing and (replacing.name, replacing.text) == (name, text):
            return True
        path = self.root / name
        if path.parent.resolve() != path.parent:
            raise HostError("A folder inside it is a symbolic link, which is never followed.")
        path.parent.mkdir(exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=_UNFINISHED)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", newline="") as file:
                file.write(text)
            in_place = replacing is not None and replacing.name == name
            if (replacing and not self._is_as_read(replacing)) or (not in_place and _stamp(path)):
                return False
            if replacing:
                Path(draft).chmod((self.root / replacing.name).stat().st_mode & 0o777)
            self.stamps[name] = _stamp(Path(draft)) or (0, 0)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        if replacing and not in_place:
            self._unlink(replacing.name)
        self.written += 1
        return True

    def remove(self, file: File) -> None:
        if self._is_as_read(file):
            self.erase(file.name)

    def erase(self, name: str) -> None:
        self._unlink(name)
        self.removed += 1

    def clear_unfinished(self) -> None:
        """What a crash left in the middle of a write."""
        for name in [name for name in self.stamps if _UNFINISHED in name]:
            self._unlink(name)

    def _unlink(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)
        self.stamps.pop(name, None)

    def _is_as_read(self, file: File) -> bool:
        same = _stamp(self.root / file.name) == file.stamp
        self.raced |= not same
        return same

    def _paths(self) -> Iterator[Path]:
        for found in walk(self.root, _skip_folder):
            if isinstance(found, Failure):
                raise HostError(f"A folder inside it cannot be read: {found.cause}.")
            if isinstance(found, Path) and (".md" in found.name or _UNFINISHED in found.name):
                yield found


def _limit(mark: Mark | None) -> int:
    return _PAGE_LIMIT if mark and not mark.memory_id else _NOTE_LIMIT


def _skip_folder(folder: Path) -> str | None:
    # Obsidian can move a deleted note to .trash, where `forget` has to reach it.
    return None if folder.name == ".trash" else tool_folder(folder)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
