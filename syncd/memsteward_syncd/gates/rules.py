"""Word lists and phrase rules, read from the files in `data/`.

Time stays linear in the length of the text because every repetition in a rule is bounded.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

_CUE = re.compile(r"[a-z]+|[^a-z\s]")
_REFERENCE = re.compile(r"\{([a-z_]+)\}")


class Hit(NamedTuple):
    rule: str
    # Completes "The body ...".
    says: str
    start: int
    end: int
    # The span counts in the original text, not the folded one.
    in_original: bool = False


@dataclass(frozen=True)
class Rule:
    name: str
    source: str
    # What the gate should check besides; each gate has its own checks.
    check: str
    # What a manual may well show in a sample.
    mild: bool = False

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, re.MULTILINE)


class RuleBook:
    """One data file.

    A rule matches one of the literal phrases in `starts`, then the expression `then`. Both may
    name a list as `{list}`; `then` may also name one of the file's `parts`. In `then`, a space
    stands for up to three white-space characters, and line breaks are only layout.
    """

    def __init__(self, document: dict[str, Any]) -> None:
        self.messages: dict[str, str] = document.get("messages", {})
        self.tables = document
        self.lists = {name: _entries(text) for name, text in document.get("lists", {}).items()}
        self.rules: list[Rule] = []
        self._by_cue: dict[str, set[int]] = defaultdict(set)
        for place, rule in enumerate(document.get("rules", [])):
            starts = {
                phrase
                for entry in _entries(rule["starts"])
                for phrase in (self.lists[entry[1:-1]] if _REFERENCE.fullmatch(entry) else [entry])
            }
            source = _any_of(starts) + f"(?:{self._expand(rule.get('then', ''))})"
            self.rules.append(Rule(rule["name"], source, rule.get("check", ""), "mild" in rule))
            for phrase in starts:
                self._by_cue[max(_CUE.findall(phrase), key=len)].add(place)

    def matches(self, lower: str) -> Iterator[tuple[Rule, re.Match[str]]]:
        """Only rules whose first word is in the text are run, or even compiled."""
        cues = self._by_cue.keys() & _CUE.findall(lower)
        for place in sorted({place for cue in cues for place in self._by_cue[cue]}):
            rule = self.rules[place]
            for found in rule.pattern.finditer(lower):
                yield rule, found

    def hit(self, name: str, start: int, end: int) -> Hit:
        return Hit(name, self.messages[name], start, end)

    def part(self, name: str) -> re.Pattern[str]:
        return self.pattern(f"{{{name}}}")

    @cache  # noqa: B019 (a rule book lives as long as the process)
    def pattern(self, expression: str) -> re.Pattern[str]:
        return re.compile(self._expand(expression))

    def _expand(self, expression: str) -> str:
        def named(reference: re.Match[str]) -> str:
            if reference[1] in self.lists:
                return _any_of(self.lists[reference[1]])
            return f"(?:{self._expand(self.tables['parts'][reference[1]])})"

        spaced = (
            re.sub(r"\n\s*|^\s\s", "", expression)
            .replace(" ?", r"\s{0,3}+")
            .replace(" ", r"\s{1,3}+")
        )
        return _REFERENCE.sub(named, spaced)


def _entries(text: str) -> frozenset[str]:
    return frozenset(entry.strip() for entry in re.split(r",\s|\n", text) if entry.strip())


def _any_of(phrases: frozenset[str] | set[str]) -> str:
    """An expression for any of the phrases, longest first, and English ones as whole words."""
    by_initial: dict[str, list[str]] = defaultdict(list)
    for phrase in sorted(phrases, key=lambda phrase: (-len(phrase), phrase)):
        rest = r"\s{1,3}".join(map(re.escape, phrase[1:].split(" ")))
        by_initial[phrase[0]].append(rest + ("(?![a-z])" if "a" <= phrase[-1] <= "z" else ""))
    # Each branch opens with a literal, which lets the matcher skip to where one can start.
    branches = (
        re.escape(initial)
        + ("(?<![a-z].)" if "a" <= initial <= "z" else "")
        + f"(?:{'|'.join(rests)})"
        for initial, rests in by_initial.items()
    )
    return f"(?:{'|'.join(branches)})"


@cache
def rule_book(name: str) -> RuleBook:
    text = files(__package__).joinpath(f"data/{name}.toml").read_text("utf-8")
    return RuleBook(tomllib.loads(text))
