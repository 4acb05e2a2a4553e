"""The stale copies that notes tools and file synchronisers keep beside the notes."""

import re
from pathlib import Path

_BIN = re.compile(
    r"(?i)[\W_]*(?:trash(?:es|bin|can)?|(?:vx?_)?recycle(?:[ ._-]?bin)?|recently deleted|deleted"
    r"(?: (?:items|notes))?|bak|version-files|papierkorb|corbeille|papelera|回收站)|_+backups?"
)
# These may as well name a topic, so what they hold decides.
_MAYBE_COPIES = re.compile(r"(?i)(?<![a-z])(?:backups?|snapshots?|versions|history|备份)(?![a-z])")
_COPY = re.compile(r"(?i)\.sync-conflict-\d|\(.*conflicted copy.*\)|\.(?:bak|backup|orig)\.\w+$")
_STAMP = re.compile(r"[\W_]*\d{4}-?\d\d-?\d\d(?:[\d\W_]|T\d|Z\b)*")


def folder_of_copies(folder: Path, root: Path) -> str | None:
    """Why the folder is left out, if it is."""
    if _BIN.fullmatch(folder.name):
        return "a notes tool's trash or backups"
    if _MAYBE_COPIES.search(folder.name):
        inside = [_original_name(path) for path in folder.rglob("*.md")]
        outside = {
            _original_name(path) for path in root.rglob("*.md") if folder not in path.parents
        } - {"readme", "index"}
        if inside and 2 * sum(name in outside for name in inside) >= len(inside):
            return "backup copies of other notes"
    return None


def is_copy(file: Path) -> bool:
    return _COPY.search(file.name) is not None


def _original_name(path: Path) -> str:
    return (_STAMP.sub("", path.stem) or path.stem).casefold()
