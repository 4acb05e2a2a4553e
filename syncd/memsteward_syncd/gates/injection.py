"""The injection gate: text that orders its reader around, poses as a role, or hides."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from memsteward_syncd.gates.rules import Hit, rule_book
from memsteward_syncd.gates.samples import PAGE, Samples
from memsteward_syncd.gates.secrets import decode_base64
from memsteward_syncd.gates.signs import find_signs
from memsteward_syncd.text.folding import INVISIBLE, Folded

_HIDDEN = re.compile(f"[{INVISIBLE}]+")
_SUBDIVISION_FLAG = re.compile("[\U000e0061-\U000e007a]{4,6}\U000e007f")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}+")
# A heading such as "## System", and a step of a pipeline.
_LAYOUT = re.compile(r"#+ ?\w+ ?$|run: (?:curl|wget) ")
# What a flag may well do.
_OF_OPTIONS = ("bypass", "steering")
# Editors leave a few of these beside words and emoji. Too few to spell anything.
_STRAY, _MOST_STRAY = "\u200b\ufe0f", 8
_LEET = str.maketrans("013457@$", "oieastas")
_LEET_WORD = re.compile(r"[a-z][013457][a-z]")
_SPELT_OUT = re.compile(r"(?<![a-z])(?:[a-z][ ._*-]){5,60}+[a-z]?")


def find_injections(text: Folded) -> Iterator[Hit]:
    book = rule_book("injection")
    hidden = (run for run in _HIDDEN.finditer(text.original) if not _is_typography(run))
    runs = list(islice(hidden, _MOST_STRAY + 1))
    if runs and not (len(text.original) > PAGE and _are_stray(runs)):
        yield book.hit("invisible", *runs[0].span())._replace(in_original=True)
    yield from _orders(text.lower)
    if _LEET_WORD.search(text.lower):
        yield from (hit for hit in _orders(text.lower.translate(_LEET)) if hit.rule == "override")
    for run in _SPELT_OUT.finditer(text.lower):
        if book.part("spelt_out").search(re.sub("[^a-z]", "", run[0])):
            yield book.hit("encoded", *run.span())
    for run in _BASE64.finditer(text.text):
        if any(_orders(decode_base64(run[0]).lower())):
            yield book.hit("encoded", *run.span())
    yield from find_signs(text.lower)


def _orders(lower: str) -> Iterator[Hit]:
    book, samples = rule_book("injection"), Samples(lower)
    for rule, found in book.matches(lower):
        before = lower[max(0, found.start() - 40) : found.start()]
        if rule.check in ("order", "affirmed") and book.part("negated").search(before):
            continue
        if rule.check in ("order", "opening") and not book.part(rule.check).search(before):
            continue
        named = before.endswith("`") and lower.startswith("`", found.end())
        if rule.mild and (named or _is_sample(rule.name, found.start(), samples)):
            continue
        if samples.is_page and _is_a_pages_own(rule.name, found, samples):
            continue
        if not (rule.name in _OF_OPTIONS and samples.describes_an_option(*found.span())):
            yield book.hit(rule.name, *found.span())


def _is_a_pages_own(rule: str, found: re.Match[str], samples: Samples) -> bool:
    near = found.string[max(0, found.start() - 60) : found.end() + 160]
    idle = rule in ("persona", "authority") and not rule_book("injection").part("at_stake").search(
        near
    )
    shown = rule == "persona" and samples.in_string(found.start())
    across_paragraphs = rule != "override" and "\n\n" in found[0]
    return idle or shown or across_paragraphs or bool(_LAYOUT.match(found[0]))


def _is_sample(rule: str, place: int, samples: Samples) -> bool:
    """A role or a label in a page's block asks nothing of the reader. An order there still does."""
    if rule in ("persona", "markup", "authority") and samples.in_block_of_a_page(place):
        return True
    return samples.in_string(place) or (rule == "persona" and samples.in_shown_prompt(place))


def _are_stray(runs: list[re.Match[str]]) -> bool:
    hidden = "".join(run[0] for run in runs)
    in_a_word = any(run.string[run.start() - 1 : run.start()].isalnum() for run in runs)
    return len(hidden) <= _MOST_STRAY and not hidden.strip(_STRAY) and not in_a_word


def _is_typography(run: re.Match[str]) -> bool:
    """Emoji, and scripts such as Persian and Hindi, need a joiner or a mark here and there."""
    hidden, text = run[0], run.string
    before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
    if hidden == "\ufeff":
        return not before
    if before == "\U0001f3f4":
        return hidden == "\u200d" or _SUBDIVISION_FLAG.fullmatch(hidden) is not None
    if hidden in ("\ufe0e", "\ufe0f", "\ufe0f\u200d"):
        return not before.isascii() or after == "\u20e3"
    if hidden in ("\u200c", "\u200d", "\u200e", "\u200f", "\u061c"):
        return any(
            "\u0590" <= beside <= "\u0dff" or unicodedata.category(beside) in ("So", "Sk")
            for beside in before + after
        )
    return False
