"""The one place that turns a file's bytes into text."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import chardet

from memsteward_syncd.exchange.records import UnreadableError

# In characters. It leaves room for the longest body with every character escaped.
RECORD_LIMIT = 4_000_000
TOO_LONG = f"the record is longer than {RECORD_LIMIT:,} characters"

_SAMPLE_BYTES = 1 << 24
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_UNICODE = (*_MARKED, "ascii", "utf-8", "utf-16-le", "utf-16-be")
_WINDOWS = "cp1252"
_WINDOWS_NOTICE = (
    "Text that is not UTF-8 was read as Windows-1252. If its accents look wrong, pass --encoding."
)
_WRONG_ENCODING = (
    "holds bytes that are not valid in the file's encoding; save it as UTF-8 or pass --encoding"
)
# No Western language is spelled like this; GBK, Cyrillic or damaged UTF-8 comes out so.
_GARBLED = re.compile("[\xa1-\xff]{4}|[ÂÃ][\xa1-\xbf]|â€")
# No decoder yields half a surrogate pair, so one can stand for bytes that made no sense. That
# fails the record that holds them, and not the whole file.
_UNDECODED = "\udcff"
_MARK_ERRORS = "memsteward-mark"
codecs.register_error(_MARK_ERRORS, lambda error: (_UNDECODED, getattr(error, "end", 0)))


def detect_encoding(path: Path, chosen: str | None = None, *, legacy: bool = False) -> str:
    """A byte-order mark decides, then the operator. `legacy` allows for Windows-1252."""
    with path.open("rb") as file:
        found = chardet.detect(
            file.read(_SAMPLE_BYTES),
            max_bytes=_SAMPLE_BYTES,
            compat_names=False,
            include_encodings=_MARKED if chosen else _UNICODE + (_WINDOWS,) * legacy,
            no_match_encoding=None,
            empty_input_encoding=None,
        )["encoding"]
    return found if found and found != "ascii" else chosen or "utf-8"


def encoding_notices(text: str, encoding: str, chosen: str | None) -> tuple[str, ...]:
    """What to tell of a record whose encoding is a guess. A garbled one must not be stored."""
    if chosen or encoding != _WINDOWS:
        return ()
    if _GARBLED.search(text):
        raise UnreadableError(_WRONG_ENCODING)
    return (_WINDOWS_NOTICE,)


def open_text(path: Path, encoding: str) -> TextIO:
    """Every kind of line ending is read as a newline."""
    return io.TextIOWrapper(path.open("rb"), encoding, _MARK_ERRORS)


def decode(raw: bytes, encoding: str = "utf-8") -> str:
    return raw.decode(encoding, _MARK_ERRORS)


def require_decoded(text: str, first_line: int | None = None) -> None:
    position = text.find(_UNDECODED)
    if position >= 0:
        raise UnreadableError(
            _WRONG_ENCODING,
            first_line and first_line + text.count("\n", 0, position),
        )


def read_text(path: Path, encoding: str, limit: int) -> str:
    with open_text(path, encoding) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise UnreadableError(f"the file is longer than {limit:,} characters")
    require_decoded(text, 1)
    return text


def numbered_lines(file: TextIO, first: int = 1) -> Iterator[tuple[int, str | None]]:
    """Each line with its number. One over the limit comes as None, and is never held whole."""
    number = first
    while line := file.readline(RECORD_LIMIT + 1):
        if len(line) > RECORD_LIMIT:
            while line and not line.endswith("\n"):
                line = file.readline(RECORD_LIMIT)
            yield number, None
        else:
            # Files joined with `cat` have a byte-order mark in the middle.
            yield number, line.removeprefix("\ufeff")
        number += 1
