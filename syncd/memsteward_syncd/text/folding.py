"""One spelling for what looks the same, so that no width, script or blank hides a word."""

import re
import unicodedata
from bisect import bisect_right
from functools import cache, cached_property

from opencc import OpenCC

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)

_UNSPACED = f"\u0e00-\u0e7f\u3040-\u30ff{HAN}"
_PLAIN_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_HAN = re.compile(f"[{HAN}]")
_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_DROPPED = re.compile(f"[{INVISIBLE}\u0300-\u036f]+")
_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕԁАВЕКМНОРСТХІοινΑΒΕΖΗΙΚΜΝΟΡΤΥΧıİ‘’“”「」『』‐‑–−",
        'aeopcyxijsdABEKMHOPCTXIoivABEZHIKMNOPTYXiI\'\'""""""----',
        strict=True,
    )
)


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")


class _Spellings(dict[int, str]):
    """Maps one character to one, so that offsets hold. Filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _HAN.match(character):
            plain = str(_simplifier().convert(character))
        else:
            plain = _LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)
            if (base := unicodedata.normalize("NFD", plain)[0]).isascii() and len(plain) == 1:
                plain = base
        self[code] = plain if len(plain) == 1 else character
        return self[code]


_SPELLINGS = _Spellings()


class Folded:
    """`text` is the original in Simplified Chinese and plain Latin, less what cannot be seen."""

    def __init__(self, original: str) -> None:
        self.original = original
        visible = _DROPPED.sub("", original)
        self.text = visible if visible.isascii() else visible.translate(_SPELLINGS)

    @cached_property
    def lower(self) -> str:
        return self.text.lower()

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of `text` stands in the original."""
        if len(self.text) == len(self.original):
            return start, end
        places, shifts = self._gaps
        return (
            start + shifts[bisect_right(places, start)],
            end + shifts[bisect_right(places, end - 1)],
        )

    @cached_property
    def _gaps(self) -> tuple[list[int], list[int]]:
        places, shifts = [], [0]
        for gap in _DROPPED.finditer(self.original):
            places.append(gap.start() - shifts[-1])
            shifts.append(shifts[-1] + len(gap[0]))
        return places, shifts


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def spell_out_invisible(text: str) -> str:
    """For a reviewer, who has to see what a model would read."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def plain_words(text: str) -> list[str]:
    """Without case or punctuation. A character of a script without spaces counts as a word."""
    return _PLAIN_WORD.findall(unicodedata.normalize("NFKC", text).casefold())
