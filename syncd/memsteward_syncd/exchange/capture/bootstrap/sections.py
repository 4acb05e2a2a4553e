"""A Markdown file as sections, and each section as blocks that make sense one by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from memsteward_syncd.exchange.parsing.front_matter import find_front_matter

# What `integrate` wrote, and other comments.
_UNREAD = re.compile(r"<!-- memsteward:begin .*?<!-- memsteward:end -->|<!--.*?-->", re.DOTALL)
_LABEL = re.compile(r"(?:\*\*|__)([^*\n]{1,80}?):?(?:\*\*|__):?")
_ITEM_MARK = re.compile(r"^\s*[-*+]\s+")
_PLACE_IN_LIST = re.compile(r"^[\W_]*\d+(?:\.\d+)*[.)]? +")


@dataclass(frozen=True)
class Block:
    """A paragraph, a list item or a piece of code, with what it introduces."""

    written: str
    lines: tuple[int, int]

    @property
    def text(self) -> str:
        return _ITEM_MARK.sub("", self.written)


@dataclass
class Section:
    headings: tuple[str, ...]
    blocks: list[Block] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""


def without_comments(text: str) -> str:
    """Line for line."""
    return _UNREAD.sub(lambda found: "\n" * found[0].count("\n"), text)


def sections(text: str) -> list[Section]:
    """A bold label on a line of its own counts as a heading below all others."""
    lines = without_comments(text).split("\n")
    if matter := find_front_matter(lines):
        lines[: matter.closing + 1] = [""] * (matter.closing + 1)
    found, headings = [Section(())], dict[str, str]()
    for kind, words, spans in _elements(lines):
        label = _LABEL.fullmatch(words) if kind == "paragraph" else None
        if label or re.fullmatch(r"h\d", kind):
            level, words = ("label", label[1]) if label else (kind, words)
            headings = {above: heading for above, heading in headings.items() if above < level}
            headings[level] = _PLACE_IN_LIST.sub("", words.replace("**", "")).rstrip(":")
            found.append(Section(tuple(headings.values())))
            continue
        blocks = found[-1].blocks
        before = blocks[-1].written.rstrip("*_") if blocks else ""
        if before.endswith((":", "：")) or (before and kind == "code"):
            spans = [(blocks.pop().lines[0] - 1, spans[-1][1])]
        blocks += [_block(lines, start, end) for start, end in spans]
    return [section for section in found if section.blocks]


def _elements(lines: list[str]) -> Iterator[tuple[str, str, list[tuple[int, int]]]]:
    """Each top-level element's kind, words and lines. Only bullets can be taken apart."""
    tokens = MarkdownIt().disable(["inline", "html_block"]).parse("\n".join(lines))
    items: list[tuple[int, int]] = []
    for index, token in enumerate(tokens):
        span = (token.map[0], token.map[1]) if token.map else None
        if (token.level, token.type) == (0, "bullet_list_close"):
            yield "list", "", items
        elif span and (token.level, token.type) == (1, "list_item_open"):
            items.append(span)
        elif span is None or token.level or token.type == "hr":
            continue
        elif token.type == "bullet_list_open":
            items = []
        elif token.type == "heading_open":
            yield token.tag, tokens[index + 1].content, [span]
        elif token.type == "paragraph_open":
            yield "paragraph", tokens[index + 1].content, [span]
        else:
            yield token.tag, "", [span]


def _block(lines: list[str], start: int, end: int) -> Block:
    written = "\n".join(lines[start:end]).rstrip()
    return Block(written.lstrip(), (start + 1, start + 1 + written.count("\n")))
