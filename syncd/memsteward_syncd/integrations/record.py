"""What the host remembers of a connected project: its agents, and how its files were before."""

import hashlib
import os
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from memsteward_syncd.home import Home, write_private
from memsteward_syncd.home.config import Section, describe_invalid
from memsteward_syncd.home.errors import HostError
from memsteward_syncd.integrations.worktree import Origin

FOLDER = "integrations"

Profile = Literal["core", "read-only", "tasks"]
Sharing = Literal["shared", "own"]


class IntegrationSettings(Section):
    table = "integrations"

    # Whether the clients of one project share a namespace, or each gets its own.
    memory: Sharing = "shared"
    # An Obsidian vault, in which each newly connected namespace gets a folder.
    vault: Path | None = None


class Connection(BaseModel):
    credentials: str
    profile: Profile = "core"
    hooks: bool = True
    capture: bool = False
    # Both are None when the user brought the credentials.
    agent: str | None = None
    namespace: str | None = None


class Undo(BaseModel):
    """Leads from a file with our edits taken out to the file as it was, or to its absence.

    The two differ in a few brackets and blanks at most. Keeping only that difference keeps the
    user's other settings, which may hold keys, out of the home.
    """

    digest: str
    splices: list[tuple[int, int, str]] | None

    @classmethod
    def between(cls, stripped: str, original: str | None) -> Self:
        if original is None:
            return cls(digest=_digest(stripped), splices=None)
        same = len(os.path.commonprefix([stripped, original]))  # noqa: RUF071
        ours, theirs = stripped[same:], original[same:]
        splices = [
            (same + start, same + end, theirs[low:high])
            for tag, start, end, low, high in SequenceMatcher(None, ours, theirs).get_opcodes()
            if tag != "equal"
        ]
        return cls(digest=_digest(stripped), splices=splices)

    def apply(self, stripped: str) -> str | None:
        """The original, unless the user has edited the file since."""
        if _digest(stripped) != self.digest:
            return stripped
        if self.splices is None:
            return None
        for start, end, text in reversed(self.splices):
            stripped = stripped[:start] + text + stripped[end:]
        return stripped


class Record(BaseModel):
    version: Literal[1] = 1
    project: str
    origin: Origin | None = None
    clients: dict[str, Connection] = {}
    # Connecting one of these again revives its agent, which so keeps its handoffs and tasks.
    removed: dict[str, Connection] = {}
    undo: dict[str, Undo] = {}
    created_folders: list[str] = []

    @classmethod
    def load(cls, home: Home, project: Path) -> Self:
        path = _path(home, str(project))
        return cls._read(path) if path.exists() else cls(project=str(project))

    @classmethod
    def load_all(cls, home: Home) -> list[Self]:
        return [cls._read(path) for path in sorted((home.root / FOLDER).glob("project-*.json"))]

    @classmethod
    def of_repository(cls, home: Home, origin: Origin) -> list[Self]:
        """Those of all its worktrees and clones, and of where it lay before."""
        return [
            record
            for record in cls.load_all(home)
            if origin.is_same(record.origin or Origin.read(Path(record.project)))
        ]

    def connections(self) -> list[Connection]:
        return [*self.clients.values(), *self.removed.values()]

    def save(self, home: Home) -> None:
        private_folder(home)
        path, text = _path(home, self.project), self.model_dump_json(indent=2) + "\n"
        if not path.exists() or path.read_text("utf-8") != text:
            write_private(path, text)

    def delete(self, home: Home) -> None:
        _path(home, self.project).unlink(missing_ok=True)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise HostError(
                f"{path} is damaged or from a newer Memsteward: {describe_invalid(error)}"
            ) from None


def namespace_of(home: Home, origin: Origin) -> str | None:
    """The namespace that `integrate` gave the repository."""
    records = Record.of_repository(home, origin)
    connections = [it for record in records for it in record.clients.values()]
    connections += [it for record in records for it in record.removed.values()]
    return next((it.namespace for it in connections if it.namespace), None)


def private_folder(home: Home) -> Path:
    """Holds tokens, so git ignores it even when the home lies in a work tree."""
    folder = home.folder(FOLDER)
    ignore = folder / ".gitignore"
    if not ignore.exists() or ignore.read_bytes() != b"*\n":
        write_private(ignore, "*\n")
    return folder


def project_key(project: str) -> str:
    return _digest(project)[:12]


def _path(home: Home, project: str) -> Path:
    return home.root / FOLDER / f"project-{project_key(project)}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
