"""The files in which a repository instructs coding agents."""

import re
from collections.abc import Iterator
from pathlib import Path

# Spelled as the tools spell them: `docs/agents.md` is a page of a manual.
_ANYWHERE = r"(?:AGENTS?|CLAUDE|GEMINI)(?:\.local|\.override)?\.md|\.cursorrules"
_AT_THE_TOP = (
    r"(?i:agents?|claude|gemini|conventions)\.md|\.(?:cline|windsurf|roo|)rules"
    r"|\.github/copilot-instructions\.md|\.junie/guidelines\.md"
)
_FOLDERS = (
    *(f".{tool}/rules" for tool in ("cursor", "claude", "windsurf", "roo", "continue")),
    ".clinerules",
    ".github/instructions",
    ".kiro/steering",
)
_RULE_FILE = re.compile(
    rf"(?:.*/)?(?:{_ANYWHERE})|{_AT_THE_TOP}"
    rf"|(?:.*/)?(?:{'|'.join(map(re.escape, _FOLDERS))})/.*\.(?:mdc?|txt)"
)


def is_rule_file(name: str) -> bool:
    """`name` is the path below the repository's top, with forward slashes."""
    return _RULE_FILE.fullmatch(name) is not None


def rule_files_in(root: Path) -> Iterator[Path]:
    """Those at the top and in the tools' folders. Links that leave the folder are left out."""
    for pattern in ("*", ".*/*", *(f"{folder}/**/*" for folder in _FOLDERS)):
        for path in sorted(root.glob(pattern)):
            if is_rule_file(path.relative_to(root).as_posix()) and stays_inside(path, root):
                yield path


def stays_inside(path: Path, root: Path) -> bool:
    """Whether it is a file of the folder, or a link to one. Git's own files are not."""
    if not path.is_file():
        return False
    target, root = path.resolve(), root.resolve()
    return target.is_relative_to(root) and ".git" not in target.relative_to(root).parts
