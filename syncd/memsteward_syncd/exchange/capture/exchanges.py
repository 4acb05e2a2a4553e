"""What a request and its answer settle: a wish, a granted point, a taken offer, the outcome.

Such things are said in words of their own. Their place in the exchange is what marks them.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile

from memsteward_syncd.exchange.capture.cues import (
    ObservedKind,
    any_of,
    has_substance,
    is_routine,
    is_unsettled,
    plainly,
    terms_of,
)
from memsteward_syncd.exchange.capture.standalone import standalone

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
_WISHES = any_of(
    r"\b(?:should|must)\b(?! have \w+ed)|\b(?:i|we)(?:'d like|(?: always| only)? want)\b",
    r"\bmake sure that\b|\blet'?s\b.*\b(?:instead|rather than|only|entirely)\b",
)
_APPROVES_A_PLAN = re.compile(r"(?i)(?:please )?implement (?:the following|this) plan:\s+#+ (.+)")
_REPORTS_WORK = any_of(
    r"\b(?:done|fixed|complete[d]?|pass(?:es|ing)?|clean|green|pushed|committed|implemented"
    r"|applied|added|updated|changed|summary of)\b"
)
_HOLDS_NOW = any_of(
    r"(?<!for )(?<!right )\bnow (?!\W)|\bno longer\b|\b(?:intentionally|deliberately|by design)\b",
    r"\b(?:instead of|rather than)\b.*\b(?:so|since|because|to avoid|which)\b",
)
# "Now returns early" does not say what does.
_NO_SUBJECT = any_of(r"(?:^|[:—-] )(?:now|no longer):? (?:\w+ly |always )?\w+s\b")
_CONSTRAINT = any_of(
    r"(?:n't|\b(?:not|never|cannot|only|must|necessary))\b.*\bbecause\b",
    r"\bbecause\b.*(?:n't|\b(?:not|never|cannot|only))\b|^(?:the|one) catch: ",
)
_QUALIFIES = any_of(r"\b(?:instead of|rather than|than to|so|since|because|only|when|default)\b")
# The upkeep that any change brings, which the diff tells better.
_UPKEEP = any_of(
    r"\b(?:(?<!2e )tests?|test\w+|assertions?|lint\w*|comments?|docs?|docstring|help text|imports?"
    r"|unused|todos?|review|parameters?|arg(?:ument)?s?|takes?|clarifies|consistent|example|refactor\w*)\b|[✅✓]"
)
_TENTATIVE = any_of(r"\b(?:i|let's|try|could|would|should|still)\b")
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
# A longer prompt is a task or a paste, whose every "should" is a term of that task.
_REMARK_CHARACTERS = 500


def answered(asked: str, reply: Paragraphs, *, closes: bool) -> Iterator[tuple[ObservedKind, str]]:
    """What an agent's reply settles. The one that `closes` its turn sums up."""
    if reply and _GRANTS.match(plainly(reply[0][0])) and (point := _granted(reply)):
        yield "decision" if _proposes(point) else "lesson", point
    if closes and (conclusion := _concluded(asked, reply)):
        yield conclusion


def _proposes(text: str) -> bool:
    return _PROPOSES.search(plainly(text)) is not None


def _granted(reply: Paragraphs) -> str | None:
    """The point that a reply grants, as it restates it."""
    said = [sentence for paragraph in reply[:2] for sentence in paragraph]
    while said and (opening := _GRANTS.match(said[0].replace("’", "'"))):
        said = list(filter(None, [said[0][opening.end() :], *said[1:]]))
    # What leads in to a list or to code says little without it.
    whole = takewhile(lambda sentence: sentence.endswith((".", "!", "。")), said[:3])
    point = _joined(dropwhile(lambda sentence: not standalone(sentence), whole))
    return standalone(point) if point and not _UPKEEP.search(point) else None


def wished(text: str, prompt: Paragraphs) -> str | None:
    """How the user says that the project should be: in a remark, or by approving a plan."""
    if plan := _APPROVES_A_PLAN.match(text):
        title = re.sub(r"(?i)^(?:\w+ )?plan ?: ", "", plan[1].strip())
        prose = [said for said in prompt[1:8] if said[-1].endswith(".")]
        aim = _joined(sentence for said in prose[:2] for sentence in said)
        return f"Agreed plan: {title}. {aim}" if aim else None
    remark = [sentence for paragraph in prompt for sentence in paragraph]
    if sum(map(len, remark)) > _REMARK_CHARACTERS:
        return None
    wishes = (it for it in remark if _WISHES.search(plainly(it)) and not _UPKEEP.search(it))
    wish = _joined(filter(None, map(standalone, wishes)))
    return f"The user said: {wish}" if wish else None


def _concluded(asked: str, reply: Paragraphs) -> tuple[ObservedKind, str] | None:
    """From the agent's last reply: why a thing must be so, or what holds after its work."""
    said = [it for paragraph in reply for it in paragraph if len(it) <= _CHARACTERS]

    def bearing(sentence: str) -> int:
        shared = len(terms_of(sentence) & terms_of(asked))
        return min(shared, 3) + 2 * bool(_QUALIFIES.search(sentence)) + sentence.endswith(".")

    def best(cue: re.Pattern[str]) -> str | None:
        marked = (it for it in said if cue.search(plainly(it)) and _is_of_the_project(plainly(it)))
        found = (it for it in map(standalone, marked) if it and bearing(it) >= 3)
        return max(found, key=bearing, default=None)

    if reason := best(_CONSTRAINT):
        return "lesson", reason
    outcome = best(_HOLDS_NOW) if _REPORTS_WORK.search(" ".join(said[:2])) else None
    return ("decision", outcome) if outcome else None


def _is_of_the_project(sentence: str) -> bool:
    flaws = (_UPKEEP.search, _TENTATIVE.search, _NO_SUBJECT.search, is_unsettled, is_routine)
    return not any(flaw(sentence) for flaw in flaws)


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
    proposals = (standalone(_joined([it]) or "") for it in reversed(said[-15:]) if _proposes(it))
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
            return None if is_routine(option) or option.endswith("?") else option[:_CHARACTERS]
    return None


def _joined(sentences: Iterable[str]) -> str | None:
    """Those that assert something, as far as they fit."""
    text = ""
    for sentence in sentences:
        if len(text) < _CHARACTERS and not is_unsettled(sentence) and not is_routine(sentence):
            text += f" {sentence[:1].upper()}{sentence[1:]}" if has_substance(sentence, 2) else ""
    fits = len(text) < 2 * _CHARACTERS and has_substance(text)
    return text.strip().rstrip(":") if fits else None
