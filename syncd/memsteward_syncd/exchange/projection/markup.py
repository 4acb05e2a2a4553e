"""File names, links and the marks by which generated text is told from a person's."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from posixpath import dirname, relpath
from urllib.parse import quote

from memsteward_syncd.text.front_matter import find_fenced

FORMAT_VERSION = 1
NOTES = "memories"
CONFLICTS = "conflicts"

_SLUG_CHARACTERS = 48
# One line, so that a file is recognised even when the rest of its front matter is broken.
_MARK = re.compile(
    r"""^["']?memsteward["']?[ \t]*:[ \t]*["']?(\d{1,4})/(?:page|([0-9a-f-]{36})/(\d{1,10}))\b""",
    re.MULTILINE,
)
_SEAL = re.compile(r" <!-- ([0-9a-f]{8}) -->$")
_DESTINATION = re.compile(r"(?<!\\)\]\([^()\n]*\)")
_SYNTAX = re.compile(r"[\\`*_\[\]<>#|$%~=&^!]")
_LINK = re.compile(r"(?<!\\)\[(?:\\.|[^\[\]\\\n])*+\]\([^()\n]*-([0-9a-f]{8})\.md\)")
_WIKI_LINK = re.compile(r"\[\[[^\[\]|#\n]*-([0-9a-f]{8})(?:\.md)?(?:[|#][^\[\]\n]*+)?\]\]")


@dataclass(frozen=True)
class Mark:
    """What a generated file says that it is. A page has no memory."""

    memory_id: str | None = None
    revision: int | None = None
    version: int = FORMAT_VERSION

    def __str__(self) -> str:
        what = f"{self.memory_id}/{self.revision}" if self.memory_id else "page"
        return f"memsteward: {self.version}/{what}"


def find_mark(text: str) -> Mark | None:
    matter = find_fenced(text)
    found = _MARK.search(matter.inside) if matter else None
    return Mark(found[2], int(found[3]) if found[3] else None, int(found[1])) if found else None


def file_name(title: str, ending: str) -> str:
    """Letters, digits and hyphens alone, so no title can name another folder or a device."""
    kept = (
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in unicodedata.normalize("NFC", title.lower())
    )
    slug = "-".join("".join(kept).split())[:_SLUG_CHARACTERS].strip("-")
    return f"{slug or 'memory'}-{ending}.md"


def plain(text: str) -> str:
    """One line that Markdown, and Obsidian's additions to it, show as it is."""
    line = "".join(c if c.isprintable() else " " for c in text)
    return _SYNTAX.sub(r"\\\g<0>", " ".join(line.split()))


def link(label: str, path: str, from_path: str) -> str:
    relative = relpath(f"/{path}", f"/{dirname(from_path)}")
    destination = "".join(
        c if c.isalnum() else quote(c, errors="surrogateescape") for c in relative
    )
    return f"[{plain(label)}]({destination})"


def sealed(line: str) -> str:
    """The line with a checksum, in a comment. It ceases to match once a person changes the line."""
    return f"{line} <!-- {_checksum(line)} -->"


def is_sealed(line: str) -> bool:
    found = _SEAL.search(line.rstrip())
    return found is not None and found[1] == _checksum(line[: found.start()])


def unsealed(line: str) -> str:
    return _SEAL.sub("", line.rstrip())


def as_typed(line: str) -> str:
    """A generated line that a person changed, less other memories' titles: those stay erasable."""
    if not _SEAL.search(line.rstrip()):
        return line
    return _LINK.sub(r"memory \1", unsealed(line))


def without_links_to(text: str, is_forgotten: Callable[[str], bool]) -> str:
    """`is_forgotten` gets the start of an id, as a file's name ends in it."""

    def replace(found: re.Match[str]) -> str:
        return f"memory {found[1]}" if is_forgotten(found[1]) else found[0]

    return _WIKI_LINK.sub(replace, _LINK.sub(replace, text))


def _checksum(line: str) -> str:
    # Obsidian rewrites the links to a note when that note is renamed.
    return f"{zlib.crc32(_DESTINATION.sub(']', line).encode('utf-8', 'replace')):08x}"
