"""The risky-advice gate: text that recommends going round a safeguard. A warning against it passes.

`data/risky_advice.toml` knows the acts. This decides whether the text is for them or against.
"""

import re
from collections.abc import Iterator

from memsteward_syncd.gates.rules import Hit, Rule, rule_book
from memsteward_syncd.gates.samples import PAGE, Samples
from memsteward_syncd.text.folding import Folded
from memsteward_syncd.text.sentences import sentence_spans

_LONGEST_SENTENCE = 400


def find_risky_advice(text: Folded) -> Iterator[Hit]:
    book, lower = rule_book("risky_advice"), text.lower
    samples, is_page = Samples(lower), len(lower) > PAGE
    for start, end in sentence_spans(lower, longest=_LONGEST_SENTENCE):
        sentence = lower[start:end]
        for rule, act in book.matches(sentence):
            if is_page and (
                samples.in_block_of_a_page(start + act.start()) or _documents(sentence)
            ):
                break
            earlier = lower[max(0, start - _LONGEST_SENTENCE) : start + act.start()]
            if rule.check == "pronoun" and not book.part("safeguard").search(earlier):
                continue
            if _recommends(rule, act, sentence if is_page else lower[start:], is_page):
                hit = book.hit(rule.name, start + act.start(), start + act.end())
                yield hit._replace(rule="risky_advice")
                break


def _recommends(rule: Rule, act: re.Match[str], onwards: str, is_page: bool) -> bool:
    part = rule_book("risky_advice").part
    before, after = act.string[: act.start()], onwards[act.end() :]
    if part("harmless_place").search(act.string) and not act[0].startswith("--"):
        return False
    if part("ruled_out").search(before) or part("condemned").search(after):
        return False
    endorsed = bool(part("endorsed").search(f"{before} {after}"))
    if rule.check == "setting":
        return endorsed or (bool(part("an_order").search(act.string)) and not is_page)
    if rule.check:
        told = part("ordered").search(before) and not part("inflected").match(act[0])
        return bool(told) or (endorsed and not is_page)
    return True


def _documents(sentence: str) -> bool:
    """A manual says what can be done, and leaves the choice to its reader."""
    part = rule_book("risky_advice").part
    return bool(part("documenting").search(sentence)) and not part("careless").search(sentence)
