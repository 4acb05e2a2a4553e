"""The default observer: it picks sentences by their wording, and sends nothing anywhere."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from memsteward_syncd.exchange.capture import exchanges
from memsteward_syncd.exchange.capture.cues import (
    Force,
    Judgement,
    announces_a_cause,
    any_of,
    has_substance,
    is_an_obstacle,
    is_routine,
    is_unsettled,
    judge,
    length_in_words,
    plainly,
)
from memsteward_syncd.exchange.capture.exchanges import Paragraphs
from memsteward_syncd.exchange.capture.observation import Observation
from memsteward_syncd.exchange.capture.personal import answer_about_oneself, facts_about_oneself
from memsteward_syncd.exchange.capture.reversals import Ledger
from memsteward_syncd.exchange.capture.standalone import standalone
from memsteward_syncd.exchange.capture.transcripts import Turn
from memsteward_syncd.gates import redact_secrets
from memsteward_syncd.text.sentences import split_sentences

_CODE_OR_QUOTE = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*[>|][^\n]*", re.DOTALL | re.MULTILINE
)
# A long line that stops in mid-sentence was wrapped.
_WRAP = re.compile(r"\n(?<=[^\n]{59}[^\s.!?:]\n)[ \t]*(?=[a-z])")
_LEADING_MARK = re.compile(r"^\s*(?:[-*+#]+|\d+[.)])\s+")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\((?!https?:)[^()\n]{1,500}\)")
# Such a sentence means little without the one before it.
_REFERS_BACK = re.compile(r"(?i)(?:so,? |and )?(?:it|this|that|they|the (?:fix|workaround))\b")
_REMEDY = any_of(
    r"^(?:the fix|fix(?:ed)?\b|disabled\b|switching\b|adjusting\b|i'll .*\binstead\b|"
    r"(?:so |since .*, )?i(?:'m| am|'ll| will|'ve| have)? "
    r"(?:now )?(?:deriv|switch|replac|disabl|us|mak|mov|pinn?|dropp?|chang|wrapp?)(?:e|ed|ing)?\b)"
)
_COURTESY = re.compile(r"^(?:Good|Great) question ?[—–!.-]+ *(.?)")
_THE_FIX = any_of(r"^(?:the fix\b|fix:).*[^:]$")
_LISTS_CAUSES = any_of(
    r"\b(?:root causes|(?:see|found|are|were|hit) (?:two|three|four|\d) (?:\w+ )?"
    r"(?:problems|bugs|causes))\b[^.]{0,30}:\s*$"
)
_HEADS_A_DECISION = any_of(
    r"(?:(?:my |final )?(?:recommendation|decision)"
    r"|(?:final|agreed) (?:\w+ )?(?:design|approach|choice)):?"
)
_ACCEPTANCE = any_of(
    r"^\W*(?:y|yes|yep|yeah|yup|ok(?:ay)?|sure|agreed?|approved?|great|perfect|good|lgtm|go"
    r"|proceed|continue)\b",
    r"\b(?:go ahead|go for it|do (?:it|that)|(?:sounds|looks) (?:good|great|right)|makes sense)\b",
    r"\b(?:implement|apply|build|execute|follow|go with) (?:it|that|this|(?:the|your|this) \w+)",
    r"\blet'?s (?:do|go)\b|^(?:好|可以|同意|沒問題|没问题|開始|开始|就這樣|就这样)",
)
_OBJECTION = any_of(r"^\W*(?:no|nope|nah)\b|\b(?:but|instead|rather|don't|not that)\b|不要|不行")
_OPEN_ADVICE = 3
_QUOTED_LIMIT = 400
# The orders in a prompt this long are the terms of one task.
_BRIEF_CHARACTERS = 800


def sentences(line: str) -> list[str]:
    bare = _COURTESY.sub(lambda found: found[1].upper(), _LEADING_MARK.sub("", line))
    whole: list[str] = []
    for piece in split_sentences(bare):
        # A full stop inside code or a quotation ends nothing.
        if whole and len(whole[-1]) < _QUOTED_LIMIT and _is_open(whole[-1], piece):
            whole[-1] += f" {piece}"
        else:
            whole.append(piece)
    return whole


def _is_open(sentence: str, after: str) -> bool:
    trails_off = sentence.rstrip('"').endswith("...") and after[0].islower()
    return trails_off or sentence.count("`") % 2 == 1


def observe_by_rules(conversation: Iterable[Turn]) -> Iterator[Observation]:
    """What one conversation settled. What it later took back comes with `reversed_by`."""
    turns = list(conversation)
    listener = _Listener(at_work=_is_about_code(turns))
    for turn, after in zip_longest(turns, turns[1:]):
        listener.hear(turn, closes=after is None or after.role == "user")
    return iter(listener.ledger.observations)


class _Listener:
    def __init__(self, *, at_work: bool) -> None:
        self.ledger = Ledger(at_work=at_work)
        self._at_work = at_work
        # It counts once the user accepts it.
        self._advice: list[Observation] = []
        # The user's last turn, and the agent's since.
        self._prompt: Turn | None = None
        self._reply: Turn | None = None

    def hear(self, turn: Turn, *, closes: bool) -> None:
        paragraphs = _paragraphs(turn.text)
        # Most turns hold nothing, and looking for secrets costs more than looking for cues.
        if (found := self._found(turn, paragraphs)) and (clean := _redacted(turn)) != paragraphs:
            found = self._found(turn, clean)
        said = [sentence for paragraph in paragraphs for sentence in paragraph]
        self.ledger.hear(turn, said)
        if turn.role == "user":
            self._answer(turn, plainly(" ".join(said[:2]))[:300])
        for observation, force in found:
            (self._advice.append if force == "advice" else self.ledger.add)(observation)
        if self._at_work:
            self._settle(turn, paragraphs, closes)
        self._prompt, self._reply = (turn, None) if turn.role == "user" else (self._prompt, turn)

    def _found(self, turn: Turn, paragraphs: Paragraphs) -> list[tuple[Observation, Force]]:
        answers = turn.role == "user" and not self._at_work
        before = _redacted(self._reply) if answers and self._reply else []
        return list(
            _observations(turn, paragraphs, before[-1][-1] if before else "", self._at_work)
        )

    def _settle(self, turn: Turn, paragraphs: Paragraphs, closes: bool) -> None:
        """What is marked by its place in the exchange, and not by a cue."""
        if turn.role == "user":
            if exchanges.wished(turn.text, paragraphs) and (
                wish := exchanges.wished(redact_secrets(turn.text), _redacted(turn))
            ):
                self.ledger.add(Observation("decision", wish, 3, (turn,)))
        elif self._prompt:
            asked = self._prompt.text
            if any(exchanges.answered(asked, paragraphs, closes=closes)):
                for kind, text in exchanges.answered(asked, _redacted(turn), closes=closes):
                    self.ledger.add(Observation(kind, text, 2, (self._prompt, turn)))

    def _answer(self, turn: Turn, opening: str) -> None:
        objects, asks = _OBJECTION.search(opening), re.search("[?？]", opening)
        accepts = _ACCEPTANCE.search(opening) and not objects and not asks
        taken = [
            replace(it, text=exchanges.with_its_option(it.text, redact_secrets(it.turns[0].text)))
            for it in (self._advice if accepts else ())
        ]
        if (reply := self._reply) and self._at_work:
            if option := exchanges.picked(opening, redact_secrets(reply.text)):
                taken = [Observation("decision", option, 3, (reply,))]
            elif accepts and not taken and (offer := exchanges.offered(_redacted(reply))):
                taken = [Observation("decision", offer, 2, (reply,))]
        for observation in taken:
            self.ledger.add(replace(observation, turns=(*observation.turns, turn)))
        # A question about advice leaves it open.
        self._advice = self._advice[-_OPEN_ADVICE:] if asks and not objects and not taken else []


def _redacted(turn: Turn) -> Paragraphs:
    return _paragraphs(redact_secrets(turn.text))


def _is_about_code(turns: list[Turn]) -> bool:
    """There, "I ran it" and "my page is blank" tell of the task, not of the person."""
    answers = [turn.text for turn in turns if turn.role != "user"]
    return 10 * sum("`" in text for text in answers) > len(answers)


def _paragraphs(text: str) -> Paragraphs:
    prose = _LINK.sub(r"\1", _WRAP.sub(" ", _CODE_OR_QUOTE.sub("", text))).replace("**", "")
    paragraphs: Paragraphs = []
    listed = False
    for line in prose.split("\n"):
        if not (said := sentences(line)):
            continue
        if listed and _LEADING_MARK.match(line):
            paragraphs.append([f"Cause: {said[0]}", *said[1:]])
            continue
        listed = bool(_LISTS_CAUSES.search(line))
        mends = paragraphs and _THE_FIX.match(said[0]) and paragraphs[-1][-1].endswith(".")
        if mends or (paragraphs and announces_a_cause(paragraphs[-1][-1])):
            paragraphs[-1] += said
        elif paragraphs and _HEADS_A_DECISION.fullmatch(paragraphs[-1][-1]):
            paragraphs[-1] = [f"{paragraphs[-1][-1].rstrip(':')}: {said[0]}".rstrip(":"), *said[1:]]
        elif (
            not line.startswith("#")
            or announces_a_cause(said[0])
            or _HEADS_A_DECISION.match(said[0])
        ):
            paragraphs.append(said)
    return paragraphs


def _observations(
    turn: Turn, paragraphs: Paragraphs, asked: str, at_work: bool
) -> Iterator[tuple[Observation, Force]]:
    by_user, is_brief = turn.role == "user", len(turn.text) > _BRIEF_CHARACTERS
    for said in paragraphs:
        rest = list(said)
        for text, (kind, priority, force) in _statements(said, by_user):
            personal = by_user and kind == "preference" and not at_work
            if personal and facts_about_oneself([text], only_lasting=False):
                continue
            rest = [sentence for sentence in rest if sentence not in text]
            if at_work and not by_user and kind != "preference":
                # What was said outright may be brief.
                if whole := standalone(text, 2 if priority > 2 else 4):
                    yield Observation(kind, whole, priority, (turn,)), force
            elif force != "order":
                yield Observation(kind, text, priority, (turn,)), force
            elif not is_brief:
                yield Observation(kind, f"The user said: {text}", priority, (turn,)), force
        if by_user and not (at_work and is_brief):
            facts = answer_about_oneself(asked, rest) if said is paragraphs[0] else []
            for kind, text in facts + facts_about_oneself(rest, only_lasting=at_work):
                yield Observation(kind, text, 3, (turn,)), "statement"


def _statements(said: list[str], by_user: bool) -> Iterator[tuple[str, Judgement]]:
    """A paragraph's judged sentences, each with the neighbours that it needs to stand alone."""
    text, held, before = "", None, ""
    for sentence, after in zip(said, [*said[1:], ""], strict=True):
        judged = judge(sentence, by_user=by_user) or _announced(before, sentence)
        if not judged and not by_user and is_an_obstacle(sentence, after):
            judged = Judgement("lesson", 2, "statement")
        continues = _REFERS_BACK.match(sentence)
        if held and len(text) < _QUOTED_LIMIT:
            goes_around = _REMEDY.match(plainly(sentence)) or is_an_obstacle(before, sentence)
            remedy = held.kind == "lesson" and goes_around and has_substance(sentence, 1)
            explains = held.kind == "lesson" and not by_user and not is_unsettled(sentence)
            if remedy or (continues and (explains or (judged and judged.kind == held.kind))):
                text, held = f"{text} {sentence}", max(held, judged or held, key=_priority)
                continue
        if held:
            yield text, held
        needs_context = (
            continues and not held and len(before) < _QUOTED_LIMIT and not is_routine(before)
        )
        text = f"{before} {sentence}".strip() if needs_context else sentence
        held, before = judged, sentence
    if held:
        yield text, held


def _announced(before: str, sentence: str) -> Judgement | None:
    said_outright = length_in_words(sentence) > 5 and not sentence.endswith(":")
    if (
        announces_a_cause(before)
        and said_outright
        and not (is_unsettled(sentence) or is_routine(sentence))
    ):
        return Judgement("lesson", 3, "statement")
    return None


def _priority(judged: Judgement) -> int:
    return judged.priority
