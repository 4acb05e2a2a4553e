"""What import and the graph both look for in Markdown."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"[ \t>]*(`{3,}|~{3,})")
_INLINE_CODE = re.compile(r"`[^`\n]*`")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#^\n]+)[^\[\]\n]*+\]\]")


def outside_code(text: str, *, keep_inline: bool = False) -> str:
    """The text with code emptied, line for line: `#include` is no tag, `[[ -f x ]]` no link."""
    lines, fence = [], ""
    for line in text.split("\n"):
        marker = found[1] if (found := _FENCE.match(line)) else ""
        indented = line.startswith(("    ", "\t")) and not line.lstrip().startswith(("- ", "* "))
        prose = line if keep_inline else _INLINE_CODE.sub("", line)
        lines.append("" if fence or marker or indented else prose)
        if marker.startswith(fence or marker):
            fence = "" if fence else marker
    return "\n".join(lines)


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """Fenced blocks and inline code, in order. A fence that is never closed holds no code."""
    fence, opened, place = "", 0, 0
    for line in text.split("\n"):
        marker = found[1] if (found := _FENCE.match(line)) else ""
        if fence and marker.startswith(fence):
            fence = ""
            yield opened, place
        elif marker and not fence:
            fence, opened = marker, place + len(line)
        elif not fence:
            yield from (
                (place + it.start(), place + it.end()) for it in _INLINE_CODE.finditer(line)
            )
        place += len(line) + 1


def wiki_links(text: str) -> tuple[str, ...]:
    """The notes that the text links to, without heading or alias."""
    return tuple(dict.fromkeys(name.strip().rstrip("\\") for name in _WIKI_LINK.findall(text)))
