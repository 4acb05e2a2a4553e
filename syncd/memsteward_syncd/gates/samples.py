"""What a manual shows, as against what it says: code, and the strings in it."""

import re
from bisect import bisect_right
from functools import cached_property

from memsteward_syncd.text.markdown import code_spans

_STRING = re.compile(
    r"""
    \"{3}[^"]{1,8000}+ | '{3}[^']{1,8000}+
    | "(?:[^"\\\n]|\\.){0,2000}+" | (?<![a-z]{2})'(?:[^'\\\n]|\\.){0,2000}+'
    | (?<=[=:(][ ])`[^`]{1,8000}+
    | (?P<yaml>^[ -]{0,20}\w{0,30}(?:prompt|instruction|system|content|backstory)\w{0,9}:
        (?:\s[|>]-?(?:\n[ ]{2}[^\n]{0,500}){1,60} | [^\n]{1,2000}))
    """,
    re.MULTILINE | re.VERBOSE,
)
_PROGRAM = re.compile(r"[=(\[{]|\w [\"']")
_LANGUAGE = re.compile(
    r"[`~]{3} ?(?:py(?:thon)?|[jt]sx?|(?:java|type)script|java|kotlin|scala|swift|dart|go|rust"
    r"|c|cpp|cs(?:harp)?|php|blade|ruby|rb|elixir|lua|html|vue|svelte|toml|hcl|graphql)\b"
)
_ASSIGNED = re.compile(r"""\w ?= ?f?["'][^"'\n]{0,200}$""")
_INTRODUCES_A_PROMPT = re.compile(r"prompt|instruction|template")
# A line that opens with a flag or a setting, gives its description, or is a row of a table.
_OPTION = re.compile(
    r"^[ *#`-]{0,9}(?:--[a-z]{2}|description:|\|)|^#+ `|^#[a-z_-]+ ?[:=]", re.MULTILINE
)
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
# A text of more characters than this is a page, not a statement.
PAGE = 600


class Samples:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def is_page(self) -> bool:
        headings = (it for it in _HEADING.finditer(self.text) if not self.in_code(it.start()))
        return len(self.text) > PAGE or len(list(headings)) > 2

    def in_code(self, place: int) -> bool:
        return _around(self._code, place) is not None

    def in_block_of_a_page(self, place: int) -> bool:
        start, _ = _around(self._code, place) or (None, None)
        return start is not None and self.text[start] == "\n" and self.is_page

    def in_program_of_a_page(self, place: int) -> bool:
        """In a block marked with a language in which people write examples, not paste records."""
        start, _ = _around(self._code, place) or (0, 0)
        language = _LANGUAGE.search(self.text[max(0, start - 200) : start].rpartition("\n")[2])
        return self.in_block_of_a_page(place) and bool(language)

    def describes_an_option(self, start: int, end: int) -> bool:
        """In a page, where "skip the confirmation" says what a flag does."""
        if not self.is_page:
            return False
        above = re.split(r"\n+", self.text[max(0, start - 300) : start])[-2:]
        below = self.text[end : end + 200].split("\n")[1:2]
        named_below = bool(below) and below[0].startswith("#") and _OPTION.search(below[0])
        return bool(named_below or _OPTION.search("\n".join(above)))

    def in_string(self, place: int) -> bool:
        """A fence alone is not enough: anyone can put an order inside one."""
        assigned = _ASSIGNED.search(self.text[max(0, place - 210) : place])
        return bool(assigned or _around(self._strings, place))

    def without_strings(self) -> str:
        """A page with spaces in place of its programs' strings."""
        kept, place = [], 0
        for start, end in self._strings if self.is_page else ():
            kept += [self.text[place:start], " " * (end - start)]
            place = end
        return "".join(kept) + self.text[place:]

    def in_shown_prompt(self, place: int) -> bool:
        """In a block or in quotes, just after the text has spoken of a prompt."""
        quoted = self.text[max(0, place - 1) : place] in ('"', "'")
        start = place if quoted else (_around(self._code, place) or (0, 0))[0]
        return bool(_INTRODUCES_A_PROMPT.search(self.text, max(0, start - 300), start))

    @cached_property
    def _code(self) -> list[tuple[int, int]]:
        return list(code_spans(self.text))

    @cached_property
    def _strings(self) -> list[tuple[int, int]]:
        spans = []
        for start, end in self._code:
            # A quoted order with no program around it is no sample.
            program = _PROGRAM.search(self.text, start, end)
            for found in _STRING.finditer(self.text, start, end):
                if found["yaml"] or (program and program.start() < found.start()):
                    spans.append(found.span())
        return spans


def _around(spans: list[tuple[int, int]], place: int) -> tuple[int, int] | None:
    after = bisect_right(spans, (place, float("inf")))
    return spans[after - 1] if after and place < spans[after - 1][1] else None
