"""A repository's files, and the commit that a citation of each names."""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from memsteward.models import Kind, Layer
from memsteward_syncd.exchange.parsing.folders import tool_folder, walk
from memsteward_syncd.exchange.parsing.rule_files import rule_files_in, stays_inside
from memsteward_syncd.exchange.parsing.text import detect_encoding, read_text
from memsteward_syncd.exchange.records import State

FILE_LIMIT = 1_000_000


@dataclass(frozen=True)
class Extract:
    """Something worth remembering, and the file that says it."""

    file: str
    title: str | None
    body: str
    kind: Kind
    tag: str
    layer: Layer = "L3"
    lines: tuple[int, int] | None = None
    state: State = "current"
    # Names it from one run to the next, so that a change is a revision. Else its body does.
    identity: str | None = None


class Repository:
    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.commit = self._git("rev-parse", "--verify", "--quiet", "HEAD").strip() or None
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        names = set(listed.split("\0")) - {""} or {
            path.relative_to(root).as_posix()
            for path in (*walk(root, tool_folder), *rule_files_in(root))
            if isinstance(path, Path)
        }
        self.files = sorted(name for name in names if stays_inside(root / name, root))
        self._versions: dict[str, str] = {}

    def text(self, name: str) -> str:
        path = self.root / name
        return read_text(path, detect_encoding(path, legacy=True), FILE_LIMIT)

    def target(self, name: str) -> str:
        """The name itself, unless it is a link."""
        return (self.root / name).resolve().relative_to(self.root.resolve()).as_posix()

    def version(self, name: str) -> str:
        if name not in self._versions:
            self._versions[name] = self._version(self.target(name))
        return self._versions[name]

    def _version(self, name: str) -> str:
        if self.commit is None:
            return "no commit"
        # Not `git status` or `git diff`: they run the filters that the repository configures.
        committed = self._git("rev-parse", "--verify", "--quiet", f"HEAD:./{name}").strip()
        content = (self.root / name).read_bytes()
        algorithm = "sha1" if len(self.commit) == 40 else "sha256"
        for stored in (content, content.replace(b"\r\n", b"\n")):
            if (
                hashlib.new(algorithm, b"blob %d\0%b" % (len(stored), stored)).hexdigest()
                == committed
            ):
                return f"commit {self.commit}"
        return f"commit {self.commit} with uncommitted changes"

    def _git(self, *arguments: str) -> str:
        """Its output; nothing where there is no git, or this is not a repository."""
        command = ["git", "-c", "core.fsmonitor=false", "-C", str(self.root), *arguments]
        environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        try:
            done = subprocess.run(command, capture_output=True, env=environment, check=False)
        except FileNotFoundError:
            return ""
        return os.fsdecode(done.stdout) if done.returncode == 0 else ""
