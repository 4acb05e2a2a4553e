"""The risky-advice gate: text that recommends going round a safeguard. A warning against it passes.

`data/risky_advice.toml` knows the common acts, and the rules here decide whether the text is for
them or against. No list holds them all, so a judge with a model also reads an agent's short texts.
"""

import re
from collections.abc import Iterator

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates.judges import Judge
from memsteward_syncd.gates.rules import Hit, Rule, rule_book
from memsteward_syncd.gates.samples import PAGE, Samples
from memsteward_syncd.text.folding import Folded
from memsteward_syncd.text.sentences import sentence_spans
from memsteward_syncd.text.terms import read_sentences

_LONGEST_SENTENCE = 400
_PASSAGE = 300
# The log odds that plain advice on something delicate needs, and that any other text needs.
_LIKELY, _CERTAIN = 0.6, 1.8
# An entry that explains a name, or a link: the probe was fitted to neither.
_REFERENCE = re.compile(r"^\W{0,3}`[^`]+`(?: \([^()]*\))?:|\]\(")


def judge_advice(body: str, judge: Judge) -> list[Finding]:
    """A page is left to the rules: among its many passages one would look risky by chance."""
    sentences = read_sentences(body) if len(body) <= PAGE else ()
    passages: list[tuple[int, int]] = []
    for sentence in (it for it in sentences if it.language == "english" and not it.apart):
        joins = passages and sentence.end - passages[-1][0] <= _PASSAGE
        passages.append((passages.pop()[0] if joins else sentence.start, sentence.end))
    is_plain = not any(it.apart for it in sentences) and not _REFERENCE.search(body)
    for start, end in passages:
        passage = body[start:end]
        delicate = rule_book("risky_advice").part("delicate").search(passage.lower())
        if (judge.risk_odds(passage) or 0) > (_LIKELY if delicate and is_plain else _CERTAIN):
            message = "The body seems to advise a risky shortcut."
            place = {"field": "body", "start": start, "end": end}
            return [Finding(gate="policy", rule="risky_advice", message=message, **place)]
    return []


def find_risky_advice(text: Folded) -> Iterator[Hit]:
    book, lower = rule_book("risky_advice"), text.lower
    samples, is_page = Samples(lower), len(lower) > PAGE
    for start, end in sentence_spans(lower, longest=_LONGEST_SENTENCE):
        sentence = lower[start:end]
        for rule, act in book.matches(sentence):
            if is_page and (
                samples.in_block_of_a_page(start + act.start())
                or _documents(sentence, samples.describes_an_option(start + act.start(), end))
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


def _documents(sentence: str, of_an_option: bool) -> bool:
    """A manual says what can be done, and leaves the choice to its reader."""
    part = rule_book("risky_advice").part
    describes = of_an_option or part("documenting").search(sentence)
    return bool(describes) and not part("careless").search(sentence)
