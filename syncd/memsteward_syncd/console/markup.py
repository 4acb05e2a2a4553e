"""Untrusted text as HTML. It is always escaped, and never becomes a link."""

import re
from collections.abc import Iterable
from itertools import pairwise

from markupsafe import Markup, escape

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates import is_risk
from memsteward_syncd.text.folding import INVISIBLE

_INVISIBLE = re.compile(f"[{INVISIBLE}]+")
# Emoji, keycaps and several scripts need one or two of these after a character.
_JOINERS = re.compile(
    "(?<=[^\\x00-\\x7f])[\\u200c\\u200d\\ufe0e\\ufe0f]{1,2}|(?<=[0-9#*])\\ufe0f(?=\\u20e3)"
)
_TAG_LETTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_CODES_SHOWN = 4


def plain(text: str) -> Markup:
    """Characters that a model would read but a reviewer would not see are spelled out."""
    return Markup(_INVISIBLE.sub(_reveal, str(escape(text))))


def marked(text: str, findings: Iterable[Finding], field: str) -> Markup:
    """The text of one field, with the places that findings point at highlighted."""
    spans = [
        (min(found.start, len(text)), min(found.end, len(text)), found)
        for found in findings
        if found.field == field and found.start is not None and found.end is not None
    ]
    # A conflict or a repeat that is the whole text has its diff instead.
    spans = [it for it in spans if is_risk(it[2]) or text[it[0] : it[1]] != text.strip()]
    edges = sorted({0, len(text), *(edge for start, end, _ in spans for edge in (start, end))})
    pieces = []
    for left, right in pairwise(edges):
        piece = plain(text[left:right])
        if over := [found for start, end, found in spans if start <= left < end]:
            tone = "bad" if any(is_risk(found) for found in over) else "warn"
            messages = " ".join(found.message for found in over)
            piece = Markup('<mark class="{}" title="{}">{}</mark>').format(tone, messages, piece)
        pieces.append(piece)
    return Markup().join(pieces)


def _reveal(found: re.Match[str]) -> str:
    hidden = found[0]
    if (joiners := _JOINERS.match(found.string, found.start())) and joiners[0] == hidden:
        return hidden
    if spelled := "".join(chr(_TAG_LETTERS[ord(it)]) for it in hidden if ord(it) in _TAG_LETTERS):
        label = f"hidden: {spelled}"
    else:
        label = " ".join(f"U+{ord(it):04X}" for it in hidden[:_CODES_SHOWN])
        if len(hidden) > _CODES_SHOWN:
            label += f" and {len(hidden) - _CODES_SHOWN} more"
    return Markup('<span class="invisible" title="Invisible characters">{}</span>').format(label)
