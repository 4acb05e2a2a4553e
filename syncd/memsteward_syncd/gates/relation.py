"""Whether two sentences say the same, contradict each other, or neither.

A contrast or a denial is a conflict if the rest is about the same thing. The thresholds were set
on the tuning cases, with the default embedding model.
"""

import re
from functools import cached_property
from itertools import product
from typing import Literal

from memsteward_syncd.gates.claim import Run, read_claim, role, sorts_of
from memsteward_syncd.gates.difference import Difference, same_frame, weight
from memsteward_syncd.text.lexicon import lexicon
from memsteward_syncd.text.terms import Sentence
from memsteward_syncd.text.words import read_words

Relation = Literal["same", "number", "date", "name", "negation", "opposite", "statement"]

_MOST_DIFFERENCES = 24
_LONGEST_SWAPPED = 8
# The cosine above which two words in one place are taken for synonyms.
_SYNONYMOUS = 0.85
# The same, where mistaking two subjects for one would be the error.
_SAME_SUBJECT = 0.92
# For each question: the overlap that settles it with a cosine and in Chinese, which has none,
# and the likeness (the cosine plus half the overlap) that settles it.
_NEEDED = {
    "same sort": (0.6, 0.45, 0.58),
    "same topic": (0.6, 0.5, 0.7),
    "same statement": (0.7, 0.7, 0.92),
    "same meaning": (0.8, 0.62, 0.93),
}
# The overlap that settles any of them for a sentence out of a longer English text.
_NEEDED_WITHOUT_COSINE = 0.72
# As in "Lint: ruff check" and "`timeout` - seconds to wait".
_LABEL = re.compile(r"\W*+((?:[^:\n]|:\w){1,70}?)(?: \([^()]{1,60}\))?[*`']{0,3}(?::\**| [–—-]) ")
# As a label these name no subject.
_REMARKS = {"note", "correction", "update", "important", "warning", "fyi", "decision", "reminder"}


class Pair(Difference):
    """A new statement beside a stored one. A cosine of 0 means that there is none."""

    def __init__(self, new: Sentence, old: Sentence, cosine: float, doubt: float = 0.0) -> None:
        super().__init__(read_claim(new), read_claim(old), cosine)
        self.new, self.old, self.doubt = new, old, doubt
        self.chinese = new.language == old.language == "chinese"

    @staticmethod
    def is_worth_reading(new: Sentence, old: Sentence, cosine: float) -> bool:
        shared = len(new.terms & old.terms)
        fewest, most = sorted((len(new.terms), len(old.terms)))
        return (shared >= 0.3 * fewest or cosine >= 0.45) and most - shared <= _MOST_DIFFERENCES

    def closeness(self) -> float:
        """How likely both are about one point. Long statements differ for many reasons."""
        length = min(12, max(0, len(self.new.terms) - 6, len(self.old.terms) - 6))
        likeness = self.cosine + self.overlap() / 2
        return likeness - 0.025 * length + 0.15 * self.reports_a_change() - self.doubt

    def reports_a_change(self) -> bool:
        fresh = role("news").intersection(self.one.order).difference(self.other.order)
        return bool(fresh) or " now " in f" {self.new.text.lower().rstrip('.')} "

    def promise(self) -> float:
        """Which pairs to judge first."""
        return (self.closeness() if self.cosine else self.overlap()) + 0.3 * bool(self.relation())

    def names_another_thing(self) -> bool:
        """Beyond doubt: two entries of a list, two environments, two things that one supports."""
        if self._labels_differ():
            return True
        # "A black dog" picks out nothing, as "the Leeds office" does.
        if self.one.order[0] in role("indefinites") or self.one.words[0].kind == "quantity":
            return len(self.contrasts) > 1 and self._other_subject()
        return any(contrast.compatible for contrast in self.contrasts)

    def seems_another_thing(self) -> bool:
        indefinite = self.one.order[0] in role("indefinites") and self.overlap() >= 0.65
        return not indefinite and (self._other_subject() or self._aspects_differ())

    def shares_little(self) -> bool:
        """Only whom they are about, or a few words out of many."""
        named = {word.term for word in self.one.words if word.kind == "name"}
        longest = max(len(self.new.terms), len(self.old.terms))
        topic = self.shared - named - set(self.one.order[:1])
        return self.overlap() < 0.45 and (longest > 5 or not topic) and not self.reports_a_change()

    def difference(self) -> Relation:
        """What to call it, given that they conflict."""
        if (ruling := self.relation()) and ruling != "same":
            return ruling
        if self.contrasts:
            return self.contrasts[0].kind
        return "negation" if self._denials() % 2 else "statement"

    def has_one_value(self) -> bool:
        """Nothing suggests that both can be true, as they can with likes and allergies."""
        if self._denials() % 2:
            return self._one_contains_the_other()
        return "also" not in self.one.order and not self.adds(self.one.order)

    def adds_detail(self) -> bool:
        """Folding the new statement would lose a name, a figure or several words."""
        particulars = [word.term for word in self.one.words if word.kind in ("name", "quantity")]
        # In the same order: the model overlooks who does what to whom.
        stored = iter(self.other.order)
        return not all(term in stored for term in particulars) or self.unexplained()[0] > 3

    def differs_in_no_value(self) -> bool:
        values = any(contrast.kind != "opposite" for contrast in self.contrasts)
        return not values and not self._other_subject() and self._agree_on("same topic")

    def converts_a_figure(self) -> bool:
        """They differ only as "one year" and "12 months" do, which a model takes for a change."""
        ours, theirs = (re.findall(r"\d+", it.text) for it in (self.new, self.old))
        return set(ours) != set(theirs) and not self.contrasts and sum(self.unexplained()) < 1

    def says_word_for_word(self) -> bool:
        ours, theirs = (
            [word.term for word in it.words if word.term not in ("a", "the", ",")]
            for it in (self.new, self.old)
        )
        return ours == theirs

    def swaps_two_parts(self) -> bool:
        """The same words, but two parts that are no members of one list have changed places."""
        ours, theirs = (
            [term for term in claim.order if term not in ("a", "the")]
            for claim in (self.one, self.other)
        )
        # Other languages have a freer order, and joiners that are not known here.
        if self.new.language not in ("english", "chinese") or sorted(ours) != sorted(theirs):
            return False
        moved = [at for at, term in enumerate(ours) if term != theirs[at]] or [0]
        ours, theirs = (terms[moved[0] : moved[-1] + 1] for terms in (ours, theirs))
        middles = [
            ours[first:-last]
            for first, last in product(range(1, _LONGEST_SWAPPED + 1), repeat=2)
            if first + last <= len(ours)
            and ours[-last:] + ours[first:-last] + ours[:first] == theirs
        ]
        return bool(middles) and not any(
            it in ([], ["is"]) or {it[0], it[-1]} <= role("joiners") for it in middles
        )

    def _labels_differ(self) -> bool:
        """Or they share only a label, as "docs: add a short guide" and "docs: mend old links"."""
        labels = []
        for sentence in (self.new, self.old):
            found = _LABEL.match(sentence.text)
            if found and found[1].lower() not in _REMARKS:
                labels.append({w.term for w in read_words(found[1]) if w.kind != "function"})
        if len(labels) < 2 or labels[0] != labels[1]:
            return len(labels) == 2
        ours, theirs = (it.terms - labels[0] for it in (self.new, self.old))
        return min(len(ours), len(theirs)) > 2 and ours.isdisjoint(theirs) and not self.has_rivals()

    def relation(self) -> Relation | None:
        return self._ruling

    @cached_property
    def _ruling(self) -> Relation | None:
        # Word lists alone translate, so nothing but a contrast may differ.
        translated = self.new.language != self.old.language
        relation = None if self._labels_differ() else self._relation()
        unsure = weight(self.shared) < 2 or sum(self.unexplained()) >= 1
        return None if translated and unsure and relation != "same" else relation

    def _relation(self) -> Relation | None:
        values = [contrast for contrast in self.contrasts if contrast.kind != "opposite"]
        opposed = len(self.contrasts) - len(values)
        if self._other_subject() or self._aspects_differ():
            return None
        if self._reversed():
            return "opposite" if self._agree_on("same topic") else None
        # "Over 100 MB is refused" states a limit, and denies nothing.
        bound = any(contrast.kind == "number" for contrast in values) and any(
            "limit" in claim.terms for claim in (self.one, self.other)
        )
        if (opposed + self._denials()) % 2 and not bound:
            if values or not self._denies_the_same(bool(opposed)):
                return None
            return "opposite" if opposed else "negation"
        if not values and self._figures_differ():
            return "number"
        if not values:
            return "name" if self._one_word_swapped() else "same" if self._same_meaning() else None
        # Two things can both be ruled out.
        denied = values[0].kind == "name" and self.one.denials(self.shared)
        return values[0].kind if not denied and self._same_topic() else None

    def _agree_on(self, question: str) -> bool:
        overlap, in_chinese, likeness = _NEEDED[question]
        if not self.cosine:
            return self.overlap() >= (in_chinese if self.chinese else _NEEDED_WITHOUT_COSINE)
        if self.cosine < 0.3:
            return self.overlap() >= 0.9
        return self.overlap() >= overlap or self.cosine + self.overlap() / 2 >= likeness

    def _one_contains_the_other(self) -> bool:
        shared, (fewer, more) = weight(self.shared), sorted(self.unexplained())
        return fewer < 1 and shared >= (max(2, more / 2) if more >= 1 else 0.5)

    def _other_subject(self) -> bool:
        if any(contrast.compatible for contrast in self.contrasts):
            return True
        head = self.shared.intersection(
            self.one.order[: self.one.verb], self.other.order[: self.other.verb]
        )
        # With a head in common: the read timeout, the timeout for Stripe.
        distant = self.cosine < 0.7 if head else 0 < self.cosine < 0.5
        unlike = distant and not self.chinese and not self.has_rivals()
        for ours, theirs in self.open_runs():
            places = {ours.place, theirs.place}
            if _abbreviates(ours, theirs) or self._inside_one_word(ours, theirs):
                continue
            if ours.modifies and theirs.modifies and ours.after == theirs.after:
                if self.one.verb in (ours.start, self.one.order.index(ours.after)):
                    continue
                if places <= {"subject", "qualifier"}:
                    return self.cosine < _SAME_SUBJECT or bool(self.contrasts)
                versioned = any(c.kind == "number" for c in self.contrasts) and self.cosine >= 0.75
                if (
                    self.contrasts
                    and len(places) == 1
                    and self.cosine < _SYNONYMOUS
                    and not versioned
                ):
                    return True
            elif places == {"qualifier"} and self.contrasts:
                return True
            elif places == {"subject"} and same_frame(ours, theirs) and ours.after:
                return self.cosine < _SAME_SUBJECT
            elif places == {"subject"} and unlike:
                return True
        return False

    def has_rivals(self) -> bool:
        """Each names another tool of one sort."""
        return any(it.kind == "name" and not it.guessed for it in self.contrasts)

    def _inside_one_word(self, ours: Run, theirs: Run) -> bool:
        """Mainland and Taiwan usage often differ by a character: 命令行工具, 命令列工具."""
        letters = (ours.before, ours.words[0].term, theirs.words[0].term)
        single = len(ours.words) == len(theirs.words) == 1 and all(len(it) == 1 for it in letters)
        return self.chinese and single and ours.modifies and self.overlap() >= 0.85

    def _aspects_differ(self) -> bool:
        """Each says something else about the subject: when it opens, and when it closes."""
        if self.cosine >= _SAME_SUBJECT and not self.contrasts:
            return False
        left, right = ({word.term for word in side} for side in (self.left, self.right))
        groups = [terms for name, terms in lexicon().classes.items() if name.startswith("rival_")]
        if not self.contrasts or self.cosine < 0.7:
            groups.append(role("aspects"))
        return any(left & group and right & group for group in groups)

    def substitutes(self) -> bool:
        """Different words in the same frame: "supports IPv6" and "supports webhooks"."""
        return any(
            same_frame(ours, theirs)
            and ours.start != self.one.verb
            and theirs.start != self.other.verb
            and role("negatives").isdisjoint(word.term for word in ours.words + theirs.words)
            for ours, theirs in self.open_runs()
        )

    def _denials(self) -> int:
        relevant = self.shared.union(w.term for contrast in self.contrasts for w in contrast.words)
        negatives = [w for w in (*self.left, *self.right) if w.term in role("negatives")]
        return self.one.denials(relevant) + self.other.denials(relevant) + len(negatives)

    def _denies_the_same(self, by_opposites: bool) -> bool:
        if not by_opposites:
            synonymous = self.cosine >= _SYNONYMOUS and not self.adds(self.one.order)
            if (self.substitutes() and not synonymous) or self._shares_only_a_subject():
                return False
        return self._one_contains_the_other() or self._agree_on("same statement")

    def _shares_only_a_subject(self) -> bool:
        """As "the password is required" and "the password is never logged" do."""
        predicates = (claim.order[claim.verb :] for claim in (self.one, self.other))
        said = any(not self.shared.isdisjoint(predicate) for predicate in predicates)
        own_words = (
            [word for word in side if word.term not in role("negatives")]
            for side in (self.left, self.right)
        )
        return not said and all(own_words) and self.cosine < _SYNONYMOUS

    def _reversed(self) -> bool:
        """One rules out what the other chooses, or they put the same things in opposite order."""
        one, other = self.one, self.other
        for chooser, ruler in ((one, other), (other, one)):
            chosen = ruler.ruled_out & (chooser.terms - ruler.terms)
            if chosen and not chooser.denials(chosen):
                return True
        passive = ("by" in one.order) != ("by" in other.order)
        if self.contrasts or self.left or self.right or passive:
            return False
        if self.swaps_two_parts():
            return True
        for pivot in role("pivots").intersection(one.order, other.order):
            our_head, our_tail = one.sides_of(pivot)
            their_head, their_tail = other.sides_of(pivot)
            if our_head & their_tail and our_tail & their_head:
                return True
        return False

    def _same_topic(self) -> bool:
        """Given a contrast and one subject, a conflict is likelier than not, whatever the verbs."""
        said = weight(self.shared)
        subjects = [claim.order[: claim.verb] for claim in (self.one, self.other)]
        anchored = said >= 2 or any(not self.shared.isdisjoint(subject) for subject in subjects)
        if all(contrast.guessed for contrast in self.contrasts):
            return self._names_fill_one_slot(anchored)
        rivals = self.has_rivals()
        if self._one_contains_the_other() or (
            anchored and self.cosine >= (0.33 if rivals else 0.5)
        ):
            return True
        measured = any(contrast.words[0].dimension for contrast in self.contrasts)
        if self.chinese and anchored and measured:
            return self.overlap() >= 0.3
        # Two databases or two weekdays say more about the topic than two numbers do.
        if any(sorts_of(contrast.words[0]) for contrast in self.contrasts):
            return self._agree_on("same sort")
        return bool(self.shared) and self._agree_on("same topic")

    def _names_fill_one_slot(self, anchored: bool) -> bool:
        """One subject goes with many names: "licensed under MIT", "published on PyPI"."""
        said = weight(self.shared)
        if sum(self.unexplained()) < 1:
            return said >= 1.5 or self.cosine >= 0.4 or (said >= 1 and not self.left | self.right)
        vague = role("light") | role("placing")
        specific = [
            (word, run)
            for word, run in (self.left | self.right).items()
            if word.term not in vague and word.kind != "name"
        ]
        in_predicate = weight(word.term for word, run in specific if run.place != "subject")
        # Two unknown names may well be rivals; a known tool's rivals are known too.
        unknown = not any(sorts_of(word) for it in self.contrasts for word in it.words)
        if in_predicate >= (1.5 if self.chinese or unknown else 1) or len(specific) > 2:
            return self.cosine >= 0.72 and anchored
        return self.cosine >= 0.45 and anchored if self.cosine else self.overlap() >= 0.65

    def _figures_differ(self) -> bool:
        """Sentences so alike are about one figure, even if its units could not be matched."""
        ours, theirs = (
            {word.value for word in side if word.kind == "quantity" and word.value > 1}
            for side in (self.left, self.right)
        )
        return self.cosine >= 0.75 and bool(ours and theirs) and ours.isdisjoint(theirs)

    def _one_word_swapped(self) -> bool:
        """Whoever rewords a statement changes more than one word; whoever corrects it, just one."""
        if len(self.one.order) == len(self.other.order) and self.cosine >= 0.8:
            swaps = [set(pair) for pair in zip(self.one.order, self.other.order, strict=True)]
            swapped = [pair for pair in swaps if len(pair) == 2]
            if len(swapped) == 1 and swapped[0] <= role("particles"):
                return True  # write-through, write-back
        runs = list(self.open_runs())
        if len(runs) != 1 or self.contrasts or self.adds(self.one.order):
            return False
        ours, theirs = runs[0]
        frames = [
            claim.order[: run.start] + claim.order[run.start + len(run.words) :]
            for claim, run in ((self.one, ours), (self.other, theirs))
        ]
        if frames[0] != frames[1] or ours.place not in ("rest", "value"):
            return False
        equated = self.one.order[ours.start - 1] == "is" and not ours.after
        if equated and weight(self.shared) >= (1.5 if self.chinese else 3):
            return True
        return len(ours.words) == len(theirs.words) == 1 and 0.82 <= self.cosine < 0.95

    def _same_meaning(self) -> bool:
        if sum(self.unexplained()) < 1:
            return bool(self.shared)
        if self._shares_only_a_subject() or (self.substitutes() and self.cosine < 0.82):
            return False
        new_figure, old_figure = (
            any(w.kind == "quantity" and w.value > 1 and w.dimension != "period" for w in side)
            for side in (self.left, self.right)
        )
        if new_figure or (old_figure and self.unexplained()[0] >= 1):
            return self.cosine >= _SYNONYMOUS
        return self._agree_on("same meaning")


def _abbreviates(one: Run, other: Run) -> bool:
    """As `pen` does in "pen test" and "penetration test"."""
    short, long = sorted((one.words[0], other.words[0]), key=lambda word: len(word.term))
    plain = "name" not in (short.kind, long.kind) and len(one.words) == len(other.words) == 1
    return plain and len(short.term) >= 3 and long.term.startswith(short.term)
