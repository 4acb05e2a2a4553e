"""Where a note's front matter stands."""

import re
from typing import NamedTuple

_BLOCK = re.compile(
    r"(?:(?>\s*<!--.*?-->)[ \t\r]*\n)*"
    r"\s*(?:(?P<yaml>---)|\+\+\+)[ \t\r]*\n(?P<inside>.*?)"
    r"(?:^[ \t]*(?P<closer>(?(yaml)(?:---|\.\.\.)|\+\+\+))[ \t]*(?=\r?$)|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Fenced(NamedTuple):
    # YAML's fence, or else TOML's.
    is_yaml: bool
    inside: str
    # Offsets of the first line inside, and of the end of the closing fence.
    start: int
    end: int
    closed: bool


def find_fenced(text: str) -> Fenced | None:
    """The block that opens the text, below any comments. If never closed, it runs to the end."""
    found = _BLOCK.match(text)
    return found and Fenced(
        bool(found["yaml"]),
        found["inside"],
        found.start("inside"),
        found.end(),
        bool(found["closer"]),
    )


def split_front_matter(text: str) -> tuple[str, str]:
    """The closed YAML block with its fences, if there is one, and the rest."""
    block = find_fenced(text)
    end = block.end if block and block.closed and block.is_yaml else 0
    return text[:end], text[end:]
