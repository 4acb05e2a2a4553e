"""Whether a new fact about a person ends an older one, or only adds to it.

An entailment model's labels cannot tell: two allergies contradict each other as two home towns do.
`data/changes.toml` knows what a person most often has only one of, and the words in which things
end. A judge with a model has odds for the rest, and may overrule the rules.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from memsteward_syncd.domain.proposal import Finding
from memsteward_syncd.gates.comparison import Neighbour, naming
from memsteward_syncd.gates.judges import Judge
from memsteward_syncd.gates.rules import rule_book
from memsteward_syncd.text.folding import Folded
from memsteward_syncd.text.lexicon import stem
from memsteward_syncd.text.terms import Sentence, read_sentences
from memsteward_syncd.text.words import read_words

_SENTENCES_READ = 6
_MOST_JUDGED = 4
_LONGEST_FACT = 200
# In words, for both facts together.
_TERSE = 14
# The judge's log odds that overrule a change which the rules see, that find one which they do
# not see, and that find one where they see a sign of a further fact.
_UNLIKELY, _LIKELY, _AGAINST_RULES = -1.0, 1.5, 3.25
_WORD = re.compile(r"[\w@+$€£]+(?:[.,:/'-]\w+)*")


def judge_changes(body: str, near: Sequence[Neighbour], judge: Judge) -> dict[str, float]:
    """By the text of each of the nearest facts, the log odds that this one ends it."""
    if not _is_one_english_fact(body):
        return {}
    facts = [it.body for it in near if _is_one_english_fact(it.body)][:_MOST_JUDGED]
    return {old: odds for old in facts if (odds := judge.change_odds(old, body)) is not None}


def with_changes(
    body: str, near: Sequence[Neighbour], found: Sequence[Finding], odds: Mapping[str, float]
) -> list[Finding]:
    """The findings on one person's facts, in which a conflict is sure only if it ends the old."""
    sentences = read_sentences(body)[:_SENTENCES_READ]
    judge = {it.memory_id: it for it in found}
    findings = {
        other: it.model_copy(update={"sure": None}) if it.gate == "conflict" else it
        for other, it in judge.items()
    }
    for neighbour in near:
        judged = judge.get(neighbour.id)
        conflict = judged if judged and judged.gate == "conflict" else None
        likely = odds.get(neighbour.body, 0)
        if new := next((it for it in sentences if _ends(it, neighbour, conflict, likely)), None):
            rule = conflict.rule if conflict else "statement"
            place = {"field": "body", "start": new.start, "end": new.end}
            change = Finding(gate="conflict", rule=rule, message="", sure=True, **place)
            findings[neighbour.id] = naming(change, neighbour)
    return sorted(findings.values(), key=lambda it: (it.gate != "conflict", not it.sure))


def _is_one_english_fact(text: str) -> bool:
    return len(text) <= _LONGEST_FACT and [it.language for it in read_sentences(text)] == [
        "english"
    ]


def _ends(sentence: Sentence, neighbour: Neighbour, conflict: Finding | None, odds: float) -> bool:
    stored = read_sentences(neighbour.body)
    # Replacing a note for one of its facts would lose the others.
    if len(stored) != 1 or odds < _UNLIKELY:
        return False
    if {sentence.language, stored[0].language} != {"english"}:
        # Of other languages the rules know only Chinese well enough to tell one value from many.
        sure = conflict.rule if conflict and conflict.sure else None
        return sure == "negation" or (bool(sure) and sentence.language == "chinese")
    new, old = _read(sentence.text), _read(stored[0].text)
    if old.says("several") or (new.name and old.name and new.name != old.name):
        return False
    if not new.is_about_the_same_one_as(old) or old.says("over"):
        return odds > _AGAINST_RULES
    if new.ceases(old):
        return True
    if any(map(new.says, ("further", "unreal", "over"))) or new.occasions != old.occasions:
        return odds > _AGAINST_RULES
    if new.replaces_a_value_of(old) or new.changes_one_figure_of(old):
        return True
    deeds = old.says("deed") and new.says("deed")
    # Long accounts of someone's doings and feelings differ for many reasons.
    surplus = max(0, len(f"{old.said} {new.said}".split()) - _TERSE)
    if odds - surplus / 4 > (_AGAINST_RULES if deeds else _LIKELY):
        return True
    return conflict is not None and new.settles(conflict, old)


class _Fact:
    def __init__(self, text: str) -> None:
        self.written = Folded(text).text.strip()
        self.lower = self.written.lower()
        lead = _part("lead").match(self.lower)
        assert lead
        name = _part("named").match(self.written)
        self.name = name[1].lower() if name and not _part("no_name").match(self.lower) else None
        self.relative = _words(lead["relative"] or "")
        # What is said of them.
        self.start = name.end() if name and self.name and not self.relative else lead.end()
        self.said = self.lower[self.start :]
        self.occasions = {stem(it[0].split()[-1]) for it in _part("occasion").finditer(self.said)}
        self.topic = _topic(self.written[self.start :])
        self.values = self._values()

    def says(self, part: str) -> bool:
        return bool(_part(part).search(self.said))

    def is_about_the_same_one_as(self, old: "_Fact") -> bool:
        pairs = ((self, old), (old, self))
        if any(one.name and one.name not in other.lower for one, other in pairs):
            return False
        # "Has a beagle" and "User's beagle died" are about one dog, but its age is not the user's.
        return self.relative == old.relative or (
            not old.relative and self.relative <= _words(old.said) and self.says("gone")
        )

    def ceases(self, old: "_Fact") -> bool:
        """It says that something has ended, and the old fact is about that thing."""
        if old.says("ending") or old.says("happened"):
            return False
        if self.relative != old.relative:
            return True
        for found in (*_part("ending").finditer(self.said), *_part("gone").finditer(self.said)):
            if _part("unreal").search(self.said[: found.end("cue")]):
                continue
            begin, end = (self.start + place for place in found.span("what"))
            what = self.written[begin:end]
            ended = _topic(what) or (self.topic if _part("it").fullmatch(what.lower()) else set())
            shared, names = ended & old.topic, _topic(what, "name")
            if old.says("liking") and not _part("liking").search(found[0]):
                continue
            if _part("finished").fullmatch(found["cue"]) and not old.says("under_way"):
                continue
            # A fact that only mentions the thing says more than has ended.
            chiefly = 4 * len(shared) >= len(old.topic)
            if chiefly and (2 * len(shared) > len(ended) or (names and names <= shared)):
                return True
        return any(
            _pattern(events["new"]).search(self.said) and _pattern(events["old"]).search(old.said)
            for events in _table("events")
        ) and not self.says("unreal")

    def replaces_a_value_of(self, old: "_Fact") -> bool:
        return any(
            not (ours <= old.values[slot] or old.values[slot] <= ours)
            for slot, ours in self.values.items()
            if slot in old.values
        )

    def changes_one_figure_of(self, old: "_Fact") -> bool:
        changed = self._changed_words(old)
        figures = all(_part("figure").fullmatch(word) for word in changed)
        return bool(changed) and figures and not self.says("dated")

    def settles(self, conflict: Finding, old: "_Fact") -> bool:
        """The judge sees a contradiction, and the words leave no room for both."""
        if conflict.rule == "negation" and conflict.sure:
            return True
        if not self.topic & old.topic:
            return False
        exclusive = conflict.rule == "opposite" or (self.says("choosing") and old.says("choosing"))
        return self.says("news") or (exclusive and bool(self._changed_words(old)))

    def _changed_words(self, old: "_Fact") -> list[str]:
        """Empty unless other words stand in exactly one place."""
        ours, theirs = (_WORD.findall(_part("filler").sub("", it.said)) for it in (self, old))
        matcher = SequenceMatcher(None, [*map(stem, ours)], [*map(stem, theirs)], autojunk=False)
        changes = [it for it in matcher.get_opcodes() if it[0] != "equal"]
        if [it[0] for it in changes] != ["replace"]:
            return []
        _, start, end, their_start, their_end = changes[0]
        return ours[start:end] + theirs[their_start:their_end]

    def _values(self) -> dict[str, frozenset[str]]:
        values: dict[str, frozenset[str]] = {}
        for slot, states in _table("states").items():
            if held := {state for state in states if _pattern(state).search(self.said)}:
                values[f"state {slot}"] = frozenset(held)
        for slot, wordings in _table("attributes").items():
            for found in filter(None, (_pattern(it).search(self.said) for it in wordings)):
                named = " ".join(sorted(_words(found.groupdict().get("of") or "")))
                if value := _words(found["value"]):
                    values.setdefault(f"{slot} {named}", value)
        return values


_read = lru_cache(maxsize=512)(_Fact)


def _words(text: str) -> frozenset[str]:
    return frozenset(map(stem, _WORD.findall(_part("filler").sub("", text))))


def _topic(text: str, kind: str | None = None) -> set[str]:
    words = read_words("it " + re.sub(_part("vague").pattern, " ", text, flags=re.IGNORECASE))
    kinds = (kind,) if kind else ("plain", "inflected", "name")
    return {word.term[:6] for word in words if word.kind in kinds}


def _part(name: str) -> re.Pattern[str]:
    return rule_book("changes").part(name)


def _pattern(expression: str) -> re.Pattern[str]:
    return rule_book("changes").pattern(expression)


def _table(name: str) -> Any:
    return rule_book("changes").tables[name]
