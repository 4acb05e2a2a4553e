"""Keeps a conversation's observations free of repeats, and marks those that it takes back."""

import re
from dataclasses import replace

from memsteward_syncd.exchange.capture.cues import any_of, is_unsettled, plainly, terms_of
from memsteward_syncd.exchange.capture.observation import Observation
from memsteward_syncd.exchange.capture.transcripts import Turn

# These take back the last thing settled, whatever it was about.
_NEVER_MIND = any_of(
    r"\b(?:(?:scratch|scrap|forget|ignore|undo|revert|disregard) (?:that|what i said)\b(?! \w)"
    r"|never ?mind\W*$|on second thoughts?|changed? (?:my mind|of plans?)|i take that back)",
    r"算了|改主意",
)
_CHANGE = any_of(
    r"\b(?:instead|after all|no longer|any ?more|correction|i meant|scrap|forget|revert|ditch"
    r"|abandon|(?:switch|go|going|mov|chang)\w* back|not going with|let's not|let's drop"
    r"|(?:moved|pushed|postponed|extended|changed|switch(?:ed|ing)?) (?:\w+ )?to)\b",
    r"^\W*(?:actually|wait|no)\b.*\b(?:use|go with|keep|make it|drop|don't|not|deadline|i'm"
    r"|i am)\b",
    r"改成|改用|改回|不用",
)
# "No, use Postgres instead" need not name what it replaces.
_REPLACEMENT = any_of(r"^\W*(?:actually|wait|no|hmm)\b.*\b(?:use|go with|switch to)\b")
_RETRACTION = any_of(
    r"\b(?:i was wrong|my (?:\w+ )?(?:diagnosis|theory|guess) was wrong|red herring"
    r"|(?:was|is)(?:n't| not) the (?:real |root |actual )?(?:cause|problem|issue|culprit))\b",
    r"\bthe (?:real|actual) (?:root )?(?:cause|culprit)(?: is\b| was\b|:)",
)
_NAME = re.compile(r"\b[A-Za-z][a-z]+(?:[A-Z_]\w+)+")
_LOOK_BACK = 200

# An observation with its place in the ledger.
_Entry = tuple[int, Observation]


def _subject(text: str) -> frozenset[str]:
    return terms_of(text) - terms_of(
        "The user said we decided, let's use it, go with it, keep it, switch instead, actually "
        "prefer, recommendation, want, need, make, please, because, always, never, now"
    )


class Ledger:
    def __init__(self, *, at_work: bool) -> None:
        self._at_work = at_work
        self.observations: list[Observation] = []
        # Where the user last spoke. "Scratch that" reaches no further back.
        self._last_prompt = 0

    def add(self, new: Observation) -> None:
        """An agent's closing summary says again what it said on the way, often more plainly."""
        for place, old in reversed(self._standing()):
            lately = old.turns[-1].line >= self._last_prompt
            if _repeats(new, old) or (self._at_work and _retells(new, old, lately)):
                if lately and not _is_the_users(old) and _worth(new) >= _worth(old):
                    self.observations[place] = new
                return
        self.observations.append(new)

    def hear(self, turn: Turn, said: list[str]) -> None:
        """Call it before adding the turn's own observations."""
        for sentence in map(plainly, said):
            self._reverse(self._taken_back(sentence, turn), turn)
        if turn.role == "user":
            self._last_prompt = turn.line

    def _taken_back(self, sentence: str, turn: Turn) -> list[_Entry]:
        if turn.role != "user":
            retracts = _RETRACTION.search(sentence) and not is_unsettled(sentence)
            return [it for it in self._standing() if it[1].kind == "lesson"] if retracts else []
        never_mind = _NEVER_MIND.search(sentence)
        if not never_mind and (not _CHANGE.search(sentence) or is_unsettled(sentence)):
            return []
        lately = [it for it in self._open() if it[1].turns[-1].line >= self._last_prompt]
        if never_mind:
            return self._about(turn.text[:600]) or lately
        decided = [it for it in lately if it[1].kind == "decision"]
        return self._about(sentence) or (decided if _REPLACEMENT.search(sentence) else [])

    def _standing(self) -> list[_Entry]:
        recent = list(enumerate(self.observations))[-_LOOK_BACK:]
        return [(place, one) for place, one in recent if one.reversed_by is None]

    def _open(self) -> list[_Entry]:
        """What the user can change their mind about. A cause stays a cause."""
        return [(place, one) for place, one in self._standing() if one.kind != "lesson"]

    def _about(self, text: str) -> list[_Entry]:
        """Those on the same subject, the closest last."""
        ours = _subject(text)

        def closeness(entry: _Entry) -> float:
            theirs = _subject(entry[1].text)
            share = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
            # A person's facts are short, and many of them share a word.
            return share / 2 if entry[1].kind == "fact" else share

        return sorted((entry for entry in self._open() if closeness(entry) >= 0.25), key=closeness)

    def _reverse(self, entries: list[_Entry], turn: Turn) -> None:
        """The last of them, and only one for each turn."""
        if entries and not any(one.reversed_by is turn for one in self.observations[-_LOOK_BACK:]):
            place, one = entries[-1]
            self.observations[place] = replace(one, reversed_by=turn)


def _repeats(new: Observation, old: Observation) -> bool:
    related = new.kind == old.kind or {new.kind, old.kind} == {"decision", "lesson"}
    if _is_the_users(new) or not related:
        return False
    ours, theirs = terms_of(new.text), terms_of(old.text)
    if new.kind == "commitment" and _figures(new.text):
        return _figures(new.text) <= _figures(old.text) and len(ours & theirs) >= 2
    alike = len(ours & theirs) >= max(4, 0.4 * min(len(ours), len(theirs)))
    return alike and _figures(new.text) <= _figures(old.text)


def _retells(new: Observation, old: Observation, lately: bool) -> bool:
    """Work on one request circles one matter, so there it takes less to be about the same."""
    if {new.kind, old.kind} & {"commitment", "fact"}:
        return False
    ours, theirs = _subject(new.text), _subject(old.text)
    if _is_the_users(new):
        return lately and _is_the_users(old) and ours <= theirs
    names = set(_NAME.findall(new.text)) & set(_NAME.findall(old.text))
    shared = len(ours & theirs) + 2 * len(names)
    if not lately:
        return shared >= 7 and _figures(new.text) <= _figures(old.text)
    if _sums_up(new):
        return shared >= 3 or new.kind == old.kind
    return shared >= 3 and not _is_the_users(old)


def _is_the_users(observation: Observation) -> bool:
    return all(turn.role == "user" for turn in observation.turns)


def _sums_up(observation: Observation) -> bool:
    return (observation.turns[0].role, observation.turns[-1].role) == ("user", "assistant")


def _worth(observation: Observation) -> tuple[int, bool, bool]:
    """A cue is surer than a place in the exchange, and a cause tells more than its fix."""
    return observation.priority, not _sums_up(observation), observation.kind == "lesson"


def _figures(text: str) -> set[str]:
    return {term for term in terms_of(text) if term[:1].isdigit()}
