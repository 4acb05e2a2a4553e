"""What two turns settle between them: a point that is granted, an offer or option that is taken.

Such things are said in words of their own. The other side's answer is what marks them.
"""

import re
from collections.abc import Iterable
from itertools import takewhile

from memsteward_syncd.exchange.capture.cues import (
    any_of,
    has_substance,
    is_routine,
    is_unsettled,
    plainly,
)

Paragraphs = list[list[str]]

_GRANTS = any_of(
    r"^\W*(?:(?:ah|oh|yes|yeah|yep|ok|okay)\W+)*(?:you(?:'re| are) (?:\w+ )?(?:right|correct)"
    r"|(?:good|great|fair|excellent|valid|nice) (?:points?|catch|call|idea)|(?:that )?makes sense"
    r"|got it|understood|noted|agreed|i agree|exactly(?: right)?|correct|right|fair enough"
    r"|my (?:mistake|bad)|sorry|apologies)(?:[.!,:]+\s*|\s*[—–-]+\s*|$)"
)
_PROPOSES = any_of(
    r"\bi(?: think|'d say|'d lean| lean)\b|\b(?:should|makes sense|(?:fix|approach) would be)\b",
    r"\b(?:is|are|seems|would be) (?:\w+ )?(?:better|best|cleaner|simpler|safer)\b",
    r"\b(?:cleaner|better|simpler|safer|simplest|proper) (?:approach|solution|way|fix|option)\b",
)
_WISHES = any_of(r"\b(?:should|must|always|instead|rather|(?:i|we) (?:want|need))\b")
_NEEDS_CONTEXT = any_of(r"(?:that|this|it|these|those)(?:'s| is| was| would| will| are)\b")
_OFFER = re.compile(
    r"(?i)(?:(?:do you |would you )?(?:want|like) me to|shall (?:i|we)|should (?:i|we))"
    r" (?:go ahead and )?((?:(?! or ).)+)\?$"
)
_PICK = re.compile(
    r"\W*(?i:(?:ok(?:ay)?|yes|yeah|sure)\W+)?"
    r"(?:(?i:(?:let'?s |please )?(?:do|go with|go for|implement|try|use)) )?"
    r"(?:(?i:options?|approach) (\w)\b|#?([1-9A-D])(?:$|[.,)](?!\d)| (?:and|is|please|sounds)\b))"
)
_NAMES_AN_OPTION = re.compile(r"(?i)\boption (\w)\b")
_CHARACTERS = 320
# A longer prompt is a task or a paste, and agreeing with it says nothing of any one sentence.
_REMARK_CHARACTERS = 500


def grants(reply: Paragraphs) -> bool:
    return bool(reply and _GRANTS.match(plainly(reply[0][0])))


def proposes(text: str) -> bool:
    return _PROPOSES.search(plainly(text)) is not None


def granted(prompt: Paragraphs, reply: Paragraphs) -> str | None:
    """The point that a reply grants: in its own words, or else in the user's."""
    said = [sentence for paragraph in reply[:2] for sentence in paragraph]
    while said and (opening := _GRANTS.match(said[0].replace("’", "'"))):
        said = list(filter(None, [said[0][opening.end() :], *said[1:]]))
    # What leads in to a list or to code says little without it.
    whole = takewhile(lambda sentence: sentence.endswith((".", "!", "。")), said[:3])
    if (restated := _joined(whole)) and not _NEEDS_CONTEXT.match(restated):
        return restated
    remark = [sentence for paragraph in prompt for sentence in paragraph]
    wishes = _joined(it for it in remark if _WISHES.search(plainly(it)))
    is_short = sum(map(len, remark)) <= _REMARK_CHARACTERS
    return f"The user said: {wishes}" if wishes and is_short else None


def offered(reply: Paragraphs) -> str | None:
    """What a "yes" would agree to, if the reply ends by asking for one."""
    said = [sentence for paragraph in reply for sentence in paragraph]
    if not said or not said[-1].endswith("?"):
        return None
    offer = _OFFER.search(plainly(said[-1]))
    if offer and is_routine(offer[1]):
        return None
    if offer and has_substance(offer[1]):
        return f"Agreed to {offer[1]}."
    proposals = (_joined([it]) for it in reversed(said[-15:]) if proposes(it))
    return next(filter(None, proposals), None)


def picked(answer: str, reply: str) -> str | None:
    """The option of the reply's list that an answer such as "let's do 2" names."""
    pick = _PICK.match(answer)
    option = _option(pick[1] or pick[2], reply) if pick else None
    return f"Chosen: {option}" if option and has_substance(option, 2) else None


def with_its_option(advice: str, reply: str) -> str:
    """A number tells a later reader nothing."""
    named = _NAMES_AN_OPTION.search(advice)
    if named and (option := _option(named[1], reply)):
        return f"{advice[: named.end()]} ({option.rstrip('.')}){advice[named.end() :]}"
    return advice


def _option(label: str, reply: str) -> str | None:
    for start in (rf"(?:option|approach) {label} ?[.):(—–-]", rf"{label}[.):]"):
        if found := re.findall(rf"(?im)^[#| ]*{start}[ :.)—–-]*(\S.*)", plainly(reply)):
            option = re.sub(r"(?i) ?\(recommended\)", "", found[-1]).strip(" |:").replace(" |", ":")
            return None if is_routine(option) else option[:_CHARACTERS]
    return None


def _joined(sentences: Iterable[str]) -> str | None:
    """Those that assert something, as far as they fit."""
    text = ""
    for sentence in sentences:
        if len(text) < _CHARACTERS and not is_unsettled(sentence) and not is_routine(sentence):
            text += f" {sentence[:1].upper()}{sentence[1:]}" if has_substance(sentence, 2) else ""
    fits = len(text) < 2 * _CHARACTERS and has_substance(text)
    return text.strip().rstrip(":") if fits else None
