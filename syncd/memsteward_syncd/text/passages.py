"""Splits a long text into passages: what search indexes, embeds and shows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memsteward_syncd.text.front_matter import split_front_matter
from memsteward_syncd.text.markdown import outside_code
from memsteward_syncd.text.sentences import sentence_spans

MOST_CHARACTERS = 1_200
# The default model reads 256 tokens. The rest is room for the title and the headings.
_MOST_TOKENS = 240
_HEADINGS_CHARACTERS = 200
# A section smaller than this share of a passage goes on into the next one.
_SMALL = 0.25
# About one token each: a short word or part of a long one, a mark, a letter of an unspaced script.
_TOKEN = re.compile(r"[^\W_\u0e00-\u0eff\u3040-\ud7a3]{1,8}|\S")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\S{1,100}\s*|\s+")


@dataclass(frozen=True)
class Passage:
    """`text[start:end]`, on lines counted from 1, under these headings."""

    start: int
    end: int
    from_line: int
    to_line: int
    headings: str


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    tokens: int
    headings: str = ""
    opens_section: bool = False

    @property
    def size(self) -> float:
        """1 fills a passage."""
        return max(self.tokens / _MOST_TOKENS, (self.end - self.start) / MOST_CHARACTERS)

    def joined(self, following: "_Piece") -> "_Piece":
        return replace(self, end=following.end, tokens=self.tokens + following.tokens)


def split_passages(text: str) -> list[Passage]:
    """At least one. A text that fits is its own passage; others are cut at headings and
    paragraphs, and where one of those is too long, at lines, sentences or words."""
    if len(text) <= _MOST_TOKENS or _piece(text, 0, len(text)).size <= 1:
        return [Passage(0, len(text), 1, text.removesuffix("\n").count("\n") + 1, "")]
    passages, line, counted = [], 1, 0
    for piece in _packed([part for block in _blocks(text) for part in _fitted(text, block)]):
        start, end = _trimmed(text, piece)
        if start < end:
            line, counted = line + text.count("\n", counted, start), start
            last_line = line + text.count("\n", start, end)
            passages.append(Passage(start, end, line, last_line, piece.headings))
    return passages or [Passage(0, 0, 1, 1, "")]


def _piece(text: str, start: int, end: int) -> _Piece:
    return _Piece(start, end, len(_TOKEN.findall(text, start, end)))


def _blocks(text: str) -> Iterator[_Piece]:
    """Paragraphs, which cover the text. A heading belongs to the paragraph after it."""
    front_matter, rest = split_front_matter(text)
    prose = ("\n" * front_matter.count("\n") + outside_code(rest, keep_inline=True)).split("\n")
    path: dict[int, str] = {}
    start, opens_section, has_text, after_blank = 0, False, False, False
    for line, outside in zip(_LINE.finditer(text), prose, strict=False):
        heading = _HEADING.match(outside)
        blank = not line[0].strip()
        if has_text and (heading or (after_blank and not blank)):
            yield _under(path, _piece(text, start, line.start()), opens_section)
            start, opens_section, has_text = line.start(), False, False
        if heading:
            level = len(heading[1])
            path = {above: title for above, title in path.items() if above < level}
            path[level], opens_section = heading[2].rstrip("# \t\r"), True
        has_text, after_blank = has_text or not (heading or blank), blank
    yield _under(path, _piece(text, start, len(text)), opens_section)


def _under(path: dict[int, str], piece: _Piece, opens_section: bool) -> _Piece:
    headings = " > ".join(path.values())[-_HEADINGS_CHARACTERS:]
    return replace(piece, headings=headings, opens_section=opens_section)


def _fitted(text: str, block: _Piece) -> Iterator[_Piece]:
    """The block in parts of about one size, so that none is a scrap."""
    if block.size <= 1:
        yield block
        return
    wanted = block.size / math.ceil(block.size * 1.05)
    part = replace(block, end=block.start, tokens=0)
    for unit in _units(text, block.start, block.end):
        grown = part.joined(unit)
        if part.tokens and (grown.size > 1 or grown.size - unit.size / 2 > wanted):
            yield part
            part = replace(unit, headings=block.headings)
        else:
            part = grown
    yield part


def _units(text: str, start: int, end: int) -> Iterator[_Piece]:
    """Sentences, else lines, else words."""
    for begin, stop in sentence_spans(text[start:end]):
        if (sentence := _piece(text, start + begin, start + stop)).size <= 0.7:
            yield sentence
            continue
        for found in _LINE.finditer(text, sentence.start, sentence.end):
            if (line := _piece(text, *found.span())).size <= 0.7:
                yield line
            else:
                yield from (_piece(text, *it.span()) for it in _WORD.finditer(text, *found.span()))


def _packed(pieces: list[_Piece]) -> Iterator[_Piece]:
    passage = pieces[0]
    for piece in pieces[1:]:
        grown = passage.joined(piece)
        if grown.size > 1 or (piece.opens_section and passage.size >= _SMALL):
            yield passage
            passage = piece
        else:
            passage = grown
    yield passage


def _trimmed(text: str, piece: _Piece) -> tuple[int, int]:
    """Without the blank lines at either end. The first line keeps its indent."""
    content = text[piece.start : piece.end].rstrip()
    end = piece.start + len(content)
    first_letter = end - len(content.lstrip())
    line_start = text.rfind("\n", 0, first_letter) + 1
    indented = line_start >= piece.start and end - line_start <= MOST_CHARACTERS
    return (line_start if indented else first_letter), end
