"""The wording that marks a sentence as a decision, lesson, preference or commitment."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from memsteward_syncd.text.terms import read_sentences

ObservedKind = Literal["decision", "lesson", "preference", "commitment", "fact"]
# `advice` counts once the user has accepted it. `order` is what a user tells an agent in passing.
Force = Literal["statement", "advice", "order"]

_LONGEST_SENTENCE = 600


class Judgement(NamedTuple):
    kind: ObservedKind
    # From 2 to 5.
    priority: int
    force: Force


@dataclass(frozen=True)
class _Cue:
    kind: ObservedKind
    # 3 for what was said outright, 2 for what the wording implies.
    weight: int
    pattern: re.Pattern[str]
    # An assistant's "I prefer" is not the user's wish, and a user's "it fails because" is a guess.
    speaker: Literal["user", "assistant", "either"] = "either"
    force: Force = "statement"


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    rf"(?:\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\b\d{{4}}-\d\d-\d\d|\b{_MONTH} +\d"
    rf"|\b\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}\b|\bthe \d\d?(?:st|nd|rd|th)\b|\btomorrow"
    r"|\btonight"
    r"|\b\d\d?[./]\d\d?[./]\d{2,4}\b|\bend of (?:the )?\w+|\beod\b"
    r"|\b(?:this|next) (?:week|month|sprint|quarter|release))"
)
_FAULT = (
    r"(?:bugs?|issues?|problems?|cause|culprit|blocker|constraint|limitation"
    r"|gotcha|mismatch(?:es)?)"
)
_FAILS = (
    r"(?:fail(?:s|ed|ing|ures?)|crash(?:es|ed|ing)|br(?:oke|oken|eaks)|flaky|hangs|hung|blank"
    r"|tim(?:ed|es|ing) out|reject(?:s|ed)|throws|errors?|(?:is|was|does|did)(?:n't| not) work\w*)"
)
_OPENER = r"^(?:(?:and|also|but|so|ok|okay|please|pls|just|no|nope|wait|actually|hey)\b[,.!]? *)*"

_CUES = (
    _Cue(
        "decision",
        3,
        any_of(
            r"^(?:final |key |design )?decision\s*[:—-]|^decided\b|\b(?:the|our) decision (?:is"
            r"|was)\b",
            r"\b(?:we|i|team)(?:'ve| have| has| had)?(?: \w+ly| all| also)? "
            r"(?:decided|agreed|chose|chosen|settled on|opted|standardi[sz]ed on)\b",
            r"\bdecisions? (?:locked(?: in)?|made|confirmed):",
            r"^(?:final|agreed|settled) (?:\w+ )?(?:design|plan|scope|approach|choice)\b"
            r".{0,20}: \S",
            r"(?:我們|我们|我|最終|最终|已)(?:決定|决定|選定|选定)|(?:結論|结论)[:：].{8}",
        ),
    ),
    _Cue(
        "lesson",
        3,
        any_of(
            r"^(?:lessons?(?: learn(?:ed|t))?|gotcha|pitfall|caveat|til|takeaway|warning)\s*[:—-]",
            r"\bkey (?:rule|lesson|insight|takeaway|finding)(?::| is\b)",
            r"\broot cause(?: (?:of|for|here)\b.{0,60})?(?::| [—-]| is\b| was\b)",
            r"\b(?:(?:is|was) the root cause|the lesson|(?:we|i)(?:'ve| have)? learn(?:ed|t))\b",
            rf"\b(?:found|fixed|hit|spotted|caught|exposed|revealed|uncovered)\b[^:.]{{0,40}}"
            rf"\b{_FAULT}\b[^:.]{{0,60}}(?::| —) \S",
            rf"\b{_FAULT} (?:surfaced|appeared|remains|is clear|behind \w+)(?::| —) \S",
            r"^(?:found it|the cause|cause|diagnos(?:is|ed)|why it (?:failed|broke))(?::| [—-]) \S",
            r"教訓|教训|根本原因|踩坑|根因",
        ),
    ),
    _Cue(
        "preference",
        3,
        any_of(
            r"^preference\s*:|\b(?:i|we)(?:'d| would)?(?: \w+ly| always| much)? (?:prefer"
            r"|rather)\b",
            r"\b(?:from now on|going forward|in (?:the )?future,|(?:my|our) preference)",
            r"偏好|我(?:比較|比较|更)?喜[歡欢]|以[後后](?:都|請|请)",
        ),
        "user",
    ),
    _Cue(
        "commitment",
        3,
        any_of(
            r"^(?:todo|action item|follow[- ]up|commitment)\s*:",
            r"\b(?:i|we) (?:promised?|commit(?:ted)? to)\b",
            rf"(?:\bwill|'ll|\bgoing to|\b(?:needs?|ha(?:ve|s)) to|\bmust)\b.*"
            rf"\b(?:by|before|on|until|(?=tomorrow|tonight|this|next)) ?{_DAY}",
            rf"\b(?:deadline|due(?! to)|cut-?off|(?:code|feature) freeze|completion date"
            rf"|(?:closes?|launch(?:es)?|ships?|go(?:es)? live) (?:on|by|is))\b.{{0,60}}{_DAY}",
            r"承諾|承诺|我[會会].*(?:明天|下[週周]|之前)|截止.*\d",
        ),
    ),
    _Cue(
        "decision",
        2,
        any_of(
            r"\b(?:let's|lets|we(?:'ll| will|'re| are)?)(?: going to| just)? "
            r"(?:go with|going with|went with|stick with|sticking with|switch(?:ed|ing)? to|adopt)",
            r"\b(?:let's|we(?:'ll| will)?) (?:use|keep)\b.*\b(?:instead of|rather than|because"
            r"|over)\b",
            r"\bi (?:went with|picked|kept|used)\b.*\b(?:instead of|rather than)\b.*\b(?:because"
            r"|since)",
            r"\bi'll (?:swap|switch) to\b.*\b(?:which|because|since)\b",
            r"(?:改用|採用|采用).{6}",
        ),
    ),
    _Cue(
        "decision",
        2,
        any_of(
            r"\b(?:let's|lets|we(?:'ll| will)) use\b|\bi (?:choose|pick|(?:will|'ll) go with)\b",
            r"\b(?:i|we)(?:'ll| will|'m going to|'re going to) (?:host|deploy|store|publish)\b.*"
            r"\b(?:on|in|to|with) \w",
            rf"{_OPENER}(?:go with|stick (?:with|to)|switch (?:back )?to)\b",
        ),
        "user",
    ),
    _Cue(
        "lesson",
        2,
        any_of(
            r"\b(?:(?<!how it )turn(?:s|ed) out|(?:was|were|is|are) caused by)\b",
            r"\bthe (?:fix|workaround|culprit) (?:was|is)\b",
            r"\bthe (?:bug|problem|issue|cause) was\b|^(?:beware|watch out)\b",
            r"\b(?:fail(?:s|ed)|crash(?:es|ed)|br(?:oke|eaks)|flaky|hangs|timed out)\b"
            r".*\b(?:because|unless)\b",
            r"原因是|解[決决](?:方法|辦法|办法)",
        ),
    ),
    _Cue(
        "lesson",
        2,
        any_of(
            rf"\bthe (?:real |actual |main |underlying |core )?{_FAULT}(?: here)?(?: is\b|:) ?\S",
            rf"\b{_FAILS}\b.*\b(?:because|due to|c(?:omes?|ame|oming) from)\b",
            # What one side wants, and what the other did.
            r"\b(?:expects?|requires?|needs?|assumes?)\b.*\b(?:but|while|whereas)\b.*"
            r"\b(?:was|were|is|are) (?:\w+ )?\w+ing\b",
            r"\bconvention (?:here )?is\b|^(?:bug|problem): \S|\ba bug where\b",
            r"\b(?:which|that|this)(?:'s| is| was)? (?:why|explains|caus(?:es|ed|ing))\b.*\w",
            r"\bthat's what(?:'s| is| was)? (?:caus|creat|break|mak)\w+ \w|^(?:the )?fix(?: is|:) ",
            r"\bwhich (?:breaks|broke)\b|\b(?:docs?|documentation|spec) (?:confirms?|says?):",
            # An obstacle, and the way around it.
            r", so (?:i|we)(?:'m|'re|'ll|'ve| am| will)? (?:\w+ly )?"
            r"(?:(?:switch|mov|fall|fell|pinn?|downgrad)\w* (?:\S+ ){0,4}?(?:to|back)\b"
            r"|.*\binstead\b)",
        ),
        "assistant",
    ),
    _Cue(
        "preference",
        2,
        any_of(
            r"^(?:(?:and|also|please|you should|you must),? )*(?:always|never(?! mind)"
            r"|don't ever)\b",
            r"^(?:please )?remember(?: that| to|:)|\bi (?:always|never) (?:want|use)\b",
            r"\bi (?:really )?(?:(?:don'?t|do not) like|(?:am|'m) not a fan|dislike|hate|"
            r"like (?:to|my|it when))\b",
            r"\b(?:keep|make) (?:your |the |all )?(?:answers|replies|responses)\b",
            r"^(?:please )?(?:answer|reply|respond|write|talk|speak)(?: to me)? in \w",
            r"永[遠远]不要|一律",
        ),
        "user",
    ),
    _Cue(
        "preference",
        2,
        any_of(
            rf"{_OPENER}(?:don'?t|do not|stop \w+ing|avoid|no more|no need (?:to|for))\b"
            r"(?! (?:know|worry|think|understand|see|forget|get)\b)",
            rf"{_OPENER}(?:use|keep|put|call it|name it)\b.*\b(?:instead|not|rather than|only)\b",
            rf"{_OPENER}(?:only (?:use|touch|change|edit|work)|focus (?:only )?on)\b",
            r"\b(?:won'?t|doesn'?t|does not|will not) work\b.*\b(?:since|because|should)\b",
            r"\bshould(?:n't| not| never| only| always)\b|\bonly\b.{1,60}\bshould\b",
            r"\bleave\b.{1,40}\b(?:alone|as is|untouched|to me)\b",
            r"\bi(?:'ll| will| can) (?:handle|take care of|do\b.*\bmyself)",
            r"\b(?:ask|check with|tell) me\b.{0,30}\b(?:before|first)\b",
            r"\bi (?:don'?t|do not) wan(?:t|na)\b|\bi (?:already )?(?:said|told you)\b",
            r"\bwe(?:'re| are) (?:not using|on \w+ so)\b",
            r"\b(?:we|i) (?:don'?t|do not|never|only|no longer) (?:use|support|allow|deploy"
            r"|commit)\b",
            r"\b(?:we(?:'re| are)? (?:use|using|on)|should (?:be|use)|it'?s)\b[^,]{2,40}, not\b",
            r"^(?:no|nope|wrong|actually)[,.!] .*\b(?:use[sd]?|should|must|is|are|lives?|runs?)\b",
            r"^(?:請|请)?(?:不要|別|别|不准|禁止)",
        ),
        "user",
        "order",
    ),
    _Cue(
        "preference",
        2,
        any_of(r"\bi(?:'ll| will| won't)\b.*\b(?:going forward|from now on|in (?:the )?future)\b"),
        "assistant",
    ),
    _Cue(
        "decision",
        3,
        any_of(
            r"\b(?:my |^)(?:recommendation|pick|take|suggestion|proposal)(?: is\b|:)"
            r"|^recommended\b.{0,20}:",
            r"\bi(?:'d| would)?(?: \w+ly)? (?:recommend|suggest|propose)\b",
            r"\bi(?:'d| would) (?:go with|use|keep|pick|choose|call|avoid|leave|stick|store"
            r"|build)\b",
            r"\bthe (?:best|right|simplest|safest|cleanest) (?:option|approach|choice|fit) is\b",
            r"我建[議议]",
        ),
        "assistant",
        "advice",
    ),
)
_UNSETTLED = any_of(
    r"[?？][\"')]*$|^(?:if|suppose|imagine|what if|once|let me|want me)\b",
    r"\b(?:should|would|could)(?:n't)? (?:it|we|i)\b",
    r"\b(?:maybe|perhaps|might|probably|possibly|likely|not sure|i wonder|i suspect|could be)\b",
    r"\b(?:not|n't|never) (?:yet )?(?:decided|agreed)\b|'ll (?:try|give (?:it|that))\b",
    r"\b(?:find|investigate|look for|identify|check|isolate)(?:ing)? (?:the|a) root cause",
    r"\b(?:check|see|verify|confirm|determine)(?:ing)? (?:if|whether)\b",
    r"也[許许]|可能|[還还][沒没]|如果",
)
# True of one run, and of no use to the next.
_PASSING = any_of(
    r"\b(?:in|from) this (?:session|environment|execution mode|turn|shell|chat)\b",
    r"\b(?:the|my|this) sandbox\b|\bsandboxed\b|\bmy (?:curl|command|script|search|patch)\b",
    r"^warning: (?:failed|could not|unable)",
    r"\b(?:a typo|(?:one|an?|compile|syntax|lint|type) errors? in)\b",
)
# The steps of the work, and the mistakes that its own checks catch on the way.
_ROUTINE = any_of(
    r"^\W*(?:(?:now|first|next|so|then),? )?(?:let me|let's (?:check|see|look|verify|test)"
    r"|looking at|here(?:'s| is| are)|i need to|i(?:'ll| will) (?:\w+ly )?(?:check|look|investigate"
    r"|start|fix|run|read|skip|commit|create|test|verify|pause|wait))\b",
    r"^(?:commit|push|merge|(?:create|open) (?:a|the) (?:pr|pull request|commit|branch|todo)"
    r"|(?:re-?)?run|go ahead|proceed|continue|investigate|explore|look|check|show|write up)\b",
    r"\b(?:one|the|this|these|two|\d+) (?:`\S+` )?tests? "
    r"(?:\S+ ){0,3}?(?:fail|needs?|checks?|expect|uses?"
    r"|creates?|w(?:as|ere) (?:check|expect))\w*|\btests? (?:pass|failure)|\bdiagnostics?\b",
    r"\blint(?:er)? (?:warning|error)|\b(?:was|is) that i\b|\bi (?:made|was|had|forgot|missed)\b",
    r"^i (?:branched|edited|ran|committed|pushed)\b",
    r"\b(?:this|separate|parallel|new) session\)|\bthe (?:code )?comment\b",
    rf"\bthe (?:\w+ )?{_FAULT} (?:is|was) (?:now )?"
    r"(?:fixed|resolved|documented|introduced|about)\b",
    # A menu of the agent's about how to go on.
    r"^decision: (?:yes|no|done|next|skip|continue|proceed|you decide|approved?|looks good)\b",
    r"answer to: .*\b(?:would you like|more questions|how (?:should we|to|do you want to) proceed"
    r"|(?:areas?|to) discuss|what(?:'s)? next|ready to|committed|push)\b",
)
# Talk about a finding, which does not say what was found.
_TALK = (
    "the fix fixed issue bug problem root cause clear clearer becoming straightforward simple"
    " complete working works correct right well understood tested place see found real good great"
    " better much approach idea point question critical important concern now actually really"
    " think make change implement add update sense makes yes worth this that it here way code"
    " option recommendation suggest recommend exactly definitely also just need thing look"
    " something else"
)
_FOR_NOW = any_of(r"\b(?:yet|for now|right now|this time|at the moment|anything)\b")
# It promises a cause, which the next sentence gives.
_ANNOUNCEMENT = any_of(
    r"\b(?:found|identified|confirmed|understand|see|know|have|got) the (?:\w+ )?"
    r"(?:root cause|cause|bug|issue|problem|culprit)"
    r"(?: now| here| of (?:the|this)(?: \w+){1,2})?\W*$",
    r"^(?:found it|root cause(?: found| confirmed| identified| analysis)?|problem)\W*$",
    rf"^(?:the|that's the|what the) (?:root |real )?{_FAULT}"
    r"(?: (?:is|was)(?: now)?(?: clear| this| simple| here)?(?: now)?)?\W*$",
)
_OBSTACLE = any_of(r"n't\b|\b(?:not|cannot|only|requires?|since|because|needs?|expects?)\b")
_WAY_AROUND = any_of(
    r"\binstead\b|^(?:so,? )?(?:i'll |i'm |let me )?(?:switch|adjust|fall|pinn?|work)(?:ing)?"
    r" (?!on\b)|^(?:the )?(?:fix|workaround|solution)\b"
)
_REASON = any_of(r"\b(?:because|since|so that|otherwise)\b|因[為为]")
_HAN = re.compile("[\u3040-\u9fff]")


def plainly(sentence: str) -> str:
    return sentence.replace("’", "'").replace("*", "")


def length_in_words(text: str) -> int:
    return len(text.split()) + len(_HAN.findall(text)) // 2


@lru_cache(maxsize=1024)
def terms_of(text: str) -> frozenset[str]:
    return frozenset(term for sentence in read_sentences(text) for term in sentence.terms)


def has_substance(text: str, least: int = 4) -> bool:
    return len(terms_of(text) - terms_of(_TALK)) >= least


def is_routine(sentence: str) -> bool:
    return _ROUTINE.search(plainly(sentence)) is not None


def announces_a_cause(sentence: str) -> bool:
    return _ANNOUNCEMENT.search(plainly(sentence)) is not None


def is_an_obstacle(sentence: str, after: str) -> bool:
    """Something does not work as expected, and the next sentence goes around it."""
    plain = plainly(sentence)
    told = length_in_words(plain) > 5 and len(plain) <= _LONGEST_SENTENCE and plain.endswith(".")
    around = told and _OBSTACLE.search(plain) and _WAY_AROUND.search(plainly(after))
    return bool(around) and not is_unsettled(plain) and not is_routine(plain)


def is_unsettled(sentence: str) -> bool:
    plain = plainly(sentence)
    return bool(_UNSETTLED.search(plain) or _PASSING.search(plain))


def judge(sentence: str, *, by_user: bool) -> Judgement | None:
    """None unless the sentence is worth remembering."""
    plain, other = plainly(sentence), "assistant" if by_user else "user"
    if length_in_words(plain) < 4 or len(plain) > _LONGEST_SENTENCE or plain.endswith((":", "：")):
        return None
    cue = next((cue for cue in _CUES if cue.speaker != other and cue.pattern.search(plain)), None)
    if cue is None or is_unsettled(plain) or announces_a_cause(plain):
        return None
    if (not by_user or plain.startswith("Decision: ")) and is_routine(plain):
        return None
    # A list's item is a fragment, and "The fix is simple." tells nothing.
    is_whole = cue.weight == 3 or plain.endswith((".", "!", "。"))
    if not by_user and cue.kind == "lesson" and not (is_whole and has_substance(plain, 2)):
        return None
    if cue.force == "order" and _FOR_NOW.search(plain):
        return None
    return Judgement(cue.kind, cue.weight + by_user + bool(_REASON.search(plain)), cue.force)
