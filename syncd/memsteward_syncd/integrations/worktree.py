"""What git says of a project's folder."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT_SECONDS = 5
# Without the scheme, the login and the port, which differ between clones and may hold a token.
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d+(?=/))?[:/]/?(?P<path>[^/].*?)(?:\.git)?"
)


@dataclass(frozen=True)
class WorkTree:
    branch: str
    commit: str
    changed: list[str]
    # Differs after any commit, and after any write to a changed file.
    fingerprint: str

    @classmethod
    def read(cls, folder: Path) -> "WorkTree | None":
        """None outside a repository, or without git."""
        root = _git(folder, "rev-parse", "--show-toplevel")
        status = _git(folder, "status", "--porcelain", "--no-renames", "-z", "-unormal")
        if root is None or status is None:
            return None
        branch = (_git(folder, "branch", "--show-current") or "").strip()
        commit = (_git(folder, "rev-parse", "--short", "HEAD") or "").strip()
        changed = [entry[3:] for entry in status.split("\0") if entry]
        marks = [branch, commit, status]
        for name in changed:
            with suppress(OSError):
                marks.append(str((Path(root.removesuffix("\n")) / name).lstat().st_mtime_ns))
        return cls(branch, commit, changed, "\n".join(marks))


@dataclass(frozen=True)
class Origin:
    """What a project's worktrees and clones have in common, wherever they lie."""

    name: str
    # The same folder in the repository's first worktree.
    main_folder: Path
    remote: str | None = None
    first_commit: str | None = None
    # A project may be one folder of a larger repository.
    prefix: str = ""

    @classmethod
    def read(cls, project: Path) -> "Origin":
        def ask(*arguments: str) -> str:
            return (_git(project, *arguments) or "").removesuffix("\n")

        shared = ask("rev-parse", "--path-format=absolute", "--git-common-dir")
        if not shared:
            return cls(project.name, project)
        prefix, url = ask("rev-parse", "--show-prefix"), ask("config", "--get", "remote.origin.url")
        main = Path(shared).parent if Path(shared).name in (".git", ".bare") else Path(shared)
        remote = _REMOTE.fullmatch(url.rstrip("/"))
        name = Path(prefix or re.sub(r"/?\.git/?$", "", url.replace(":", "/")) or main).name
        return cls(
            name.removesuffix(".git"),
            # A submodule's or a bare repository's folder holds no files.
            main / prefix if (main / ".git").exists() else project,
            f"{remote['host']}/{remote['path']}".lower() if remote else None,
            ask("rev-list", "--max-parents=0", "--first-parent", "HEAD") or None,
            prefix,
        )

    def is_same(self, other: "Origin") -> bool:
        """Projects begun from one template share their first commit, so remotes decide first."""
        if self.prefix != other.prefix:
            return False
        if self.remote and other.remote:
            return self.remote == other.remote
        if self.first_commit and other.first_commit:
            return self.first_commit == other.first_commit
        return self.main_folder == other.main_folder


def is_tracked(path: Path) -> bool:
    return bool(_git(path.parent, "--literal-pathspecs", "ls-files", "--", path.name))


def would_be_tracked(path: Path) -> bool:
    """Whether the file is in a repository that tracks it, or would at the next `git add`."""
    listing = ("ls-files", "--cached", "--others", "--exclude-standard")
    return bool(_git(path.parent, "--literal-pathspecs", *listing, "--", path.name))


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            # Without the index lock, which the user's own git may want at the same moment.
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode("utf-8", "replace") if done.returncode == 0 else None
