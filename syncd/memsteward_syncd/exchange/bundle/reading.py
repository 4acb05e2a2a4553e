"""Reading a bundle a line at a time. Whatever is damaged, missing or added ends the reading."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from memsteward_syncd.exchange.bundle import lines
from memsteward_syncd.exchange.bundle.lines import Forgotten, Header, Manifest, RevisionLine
from memsteward_syncd.exchange.parsing.text import (
    TOO_LONG,
    detect_encoding,
    numbered_lines,
    open_text,
    require_decoded,
)
from memsteward_syncd.exchange.records import UnreadableError
from memsteward_syncd.exchange.scratch import Scratch
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.home.config import describe_invalid
from memsteward_syncd.home.errors import HostError

# In characters, for all revisions of one memory, which are held in memory together.
HISTORY_LIMIT = 200_000_000

_AnyLine = Header | RevisionLine | Forgotten | Manifest
_LINE: TypeAdapter[_AnyLine] = TypeAdapter(Annotated[_AnyLine, Field(discriminator="memsteward")])
# Any of its lines gives a bundle away, so that one without its head is not read as plain JSON.
_SIGN = re.compile(r'"memsteward"\s*:\s*"(?:bundle|revision|forgotten|manifest)"')


@dataclass(frozen=True)
class History:
    """One memory's revisions, oldest first, and the line on which they start."""

    line: int
    revisions: list[RevisionLine]


def is_bundle(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_text(path, detect_encoding(path)) as file:
        head = file.read(4096)
    return head.lstrip().startswith(("{", "[")) and _SIGN.search(head) is not None


def read_bundle(path: Path) -> Iterator[Header | History | Forgotten | Manifest]:
    """Only a reading that reaches the manifest has shown the bundle to be whole."""
    try:
        with Scratch() as seen:
            yield from _grouped(_checked_lines(path), seen)
    except UnreadableError as error:
        place = f"{path}, line {error.line}" if error.line else path
        raise HostError(f"{place}: {redact_secrets(str(error))[:500]}.") from None


def _checked_lines(path: Path) -> Iterator[tuple[int, int, _AnyLine]]:
    """Each line with its number and length."""
    tally, started, ended = lines.Tally(), False, False
    with open_text(path, detect_encoding(path)) as file:
        for number, text in numbered_lines(file):
            if text is None:
                raise UnreadableError(TOO_LONG, number)
            if not text.strip():
                continue
            if ended:
                raise UnreadableError("something follows the bundle's manifest", number)
            line, sha256 = _parse(text, number)
            if isinstance(line, Header) == started:
                raise UnreadableError("a bundle has one header, on its first line", number)
            started, ended = True, isinstance(line, Manifest)
            if ended and line != tally.manifest():
                cause = "the manifest does not match: lines were added, removed, moved or replaced"
                raise UnreadableError(cause, number)
            tally.add(line, sha256)
            yield number, len(text), line
    if not ended:
        raise UnreadableError("the bundle was cut off: its manifest is missing")


def _parse(text: str, number: int) -> tuple[_AnyLine, str]:
    require_decoded(text, number)
    try:
        values: Any = json.loads(text)
        sha256 = values.pop("sha256", None) if isinstance(values, dict) else None
        matches = sha256 == lines.digest(values)
    except (ValueError, RecursionError):
        cause = "the bundle is damaged, cut off or reformatted: a line must be one JSON object"
        raise UnreadableError(cause, number) from None
    header = isinstance(values, dict) and values.get("memsteward") == "bundle"
    version = values.get("version") if header else None
    if isinstance(version, int) and version != lines.VERSION:
        raise UnreadableError(
            f"the bundle has version {version!r}, but this Memsteward reads version "
            f"{lines.VERSION}. Upgrade Memsteward"
        )
    if not matches:
        raise UnreadableError("the line was changed or damaged: its hash does not match", number)
    try:
        return _LINE.validate_python(values), str(sha256)
    except ValidationError as error:
        raise UnreadableError(describe_invalid(error), number) from None


def _grouped(
    checked: Iterator[tuple[int, int, _AnyLine]], seen: Scratch
) -> Iterator[Header | History | Forgotten | Manifest]:
    history, characters = None, 0
    for number, length, line in checked:
        if history and isinstance(line, RevisionLine) and line.id == history.revisions[0].id:
            characters += length
            _require_sequel(history.revisions[-1], line, characters, number)
            history.revisions.append(line)
            continue
        if history:
            yield history
        if isinstance(line, RevisionLine | Forgotten):
            if line.id in seen:
                raise UnreadableError("this id has come before", number)
            seen.put(line.id)
        if isinstance(line, RevisionLine):
            history, characters = History(number, [line]), length
        else:
            history = None
            yield line


def _require_sequel(last: RevisionLine, line: RevisionLine, characters: int, number: int) -> None:
    if characters > HISTORY_LIMIT:
        raise UnreadableError(f"one memory's revisions exceed {HISTORY_LIMIT:,} characters", number)
    if line.revision <= last.revision:
        raise UnreadableError("a memory's revisions must rise", number)
    if (line.namespace, line.owner) != (last.namespace, last.owner):
        raise UnreadableError("a memory's revisions must have one namespace and owner", number)
