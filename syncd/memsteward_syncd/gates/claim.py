"""A sentence read as a claim: what it is about, what it says of that, and what it rules out."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from memsteward_syncd.text.lexicon import lexicon
from memsteward_syncd.text.terms import Sentence
from memsteward_syncd.text.words import Word

Place = Literal["subject", "qualifier", "value", "rest"]

_BREAKS = (",", ";", "(", "but", "becaus", "so", "但")


def role(name: str) -> frozenset[str]:
    """The terms that can play a part; see `text/roles.toml`."""
    return lexicon().classes[name]


@dataclass(frozen=True)
class Run:
    """Neighbouring words that the other claim lacks."""

    words: tuple[Word, ...]
    start: int
    place: Place
    # The nearest shared terms on either side; empty at the sentence's ends.
    before: str
    after: str
    # It stands right before a shared word, as `billing` does in `billing service`.
    modifies: bool


class Claim:
    def __init__(self, sentence: Sentence) -> None:
        self.words, self.ruled_out = _without_ruled_out(sentence.words)
        self.order = [word.term for word in self.words]
        self.content = [
            (index, word)
            for index, word in enumerate(self.words)
            if word.kind not in ("function", "negation")
        ]
        self.terms = frozenset(word.term for _, word in self.content)
        self.verb = self._find_verb()

    def runs(self, shared: frozenset[str]) -> list[Run]:
        runs = []
        before = ""
        pending: list[tuple[int, Word]] = []
        for index, word in [*self.content, (-1, Word("", "plain"))]:
            if word.term and word.term not in shared:
                pending.append((index, word))
                continue
            for group in self._adjacent(pending):
                start, end = group[0][0], group[-1][0] + 1
                words = tuple(member for _, member in group)
                modifies = index == end and index != self.verb
                runs.append(Run(words, start, self._place(start, end), before, word.term, modifies))
            before, pending = word.term, []
        return runs

    def denials(self, relevant: frozenset[str]) -> int:
        """How many negations bear on one of the terms."""
        count = 0
        for index, word in enumerate(self.words):
            if word.kind != "negation":
                continue
            scope = []
            for later in self.words[index + 1 : index + 9]:
                if later.term in _BREAKS:
                    break
                if later.kind not in ("function", "negation"):
                    scope.append(later.term)
            main_clause = not any(term in _BREAKS for term in self.order[:index])
            count += not relevant.isdisjoint(scope[:4]) or (main_clause and word.term != "without")
        # "Not without X" states that X is needed.
        return 0 if count == 2 and "without" in self.order else count

    def term_after(self, word: Word) -> str:
        """The next term with a meaning of its own: what a number counts."""
        terms = [*(member.term for _, member in self.content), ""]
        return terms[terms.index(word.term) + 1]

    def sides_of(self, pivot: str) -> tuple[frozenset[str], frozenset[str]]:
        """The terms that stand only before a word, and those that stand only after it."""
        index = self.order.index(pivot)
        head, tail = (
            self.terms.intersection(part) for part in (self.order[:index], self.order[index + 1 :])
        )
        return head - tail, tail - head

    def is_label(self, number: Word) -> bool:
        """As in `server 2` or `ticket 101`."""
        index = self.order.index(number.term)
        return not number.dimension and index > 0 and self.order[index - 1] in role("labels")

    def _adjacent(self, words: list[tuple[int, Word]]) -> list[list[tuple[int, Word]]]:
        groups: list[list[tuple[int, Word]]] = []
        for index, word in words:
            if groups and groups[-1][-1][0] == index - 1 and self.verb not in (index, index - 1):
                groups[-1].append((index, word))
            else:
                groups.append([(index, word)])
        return groups

    def _find_verb(self) -> int:
        """Where the predicate begins. A noun such as `build` or `start` can look like a verb."""
        if self.order and self.order[0] in role("imperatives"):
            return 0
        if self.order and self.order[0] in role("pronouns"):
            return 1
        verbs = [
            index
            for index, word in enumerate(self.words)
            if index and (word.term in role("verbs") or word.kind == "negation")
            if self.order[index - 1] not in ("the", "a", "of", "for", "our", "my", "to", "的")
        ]
        copulas = [index for index in verbs[:3] if self.order[index] == "is"]
        if copulas and all(term not in _BREAKS for term in self.order[: copulas[0]]):
            return copulas[0] if copulas[0] - verbs[0] <= 3 else verbs[0]
        inflected = [index for index, word in self.content[1:] if word.kind == "inflected"]
        third = [index for index, _ in self.content[2:3]]
        return [*verbs, *inflected, *third, len(self.words)][0]

    def _place(self, start: int, end: int) -> Place:
        earlier = self.order[:start]
        lead_in = [term for term in earlier[-3:] if term not in ("the", "a", "our", "all")][-1:]
        if self._holds_office(start, end, lead_in):
            return "value"
        if start < self.verb:
            return "value" if self._is_identified(end) else "subject"
        if not role("qualifying").isdisjoint(lead_in):
            return "qualifier"
        exclusive = role("exclusive").intersection(earlier) - role("offices")
        exclusive |= role("exclusive").intersection(self.order[end : end + 1])
        return "value" if exclusive or lead_in == ["by"] else "rest"

    def _holds_office(self, start: int, end: int, lead_in: list[str]) -> bool:
        """Whether these words name who owns or leads something, not what is owned or led."""
        offices = [index for index, term in enumerate(self.order) if term in role("offices")]
        if not offices:
            return False
        if "by" in self.order or "由" in self.order:
            return lead_in in (["by"], ["由"])
        if offices[0] < self.verb < len(self.order):
            return start > self.verb
        return end <= self.verb and not {"of", "for"}.intersection(self.order[:start])

    def _is_identified(self, end: int) -> bool:
        """As `Postgres` in "Postgres is our database" or "Postgres is used for billing"."""
        predicate = self.order[self.verb : self.verb + 3]
        return (
            end == self.verb
            and len(predicate) > 1
            and predicate[0] == "is"
            and (
                predicate[1] in ("the", "our", "my", "her", "his", "their", "use", "requir", "我们")
            )
        )


def _without_ruled_out(words: tuple[Word, ...]) -> tuple[tuple[Word, ...], frozenset[str]]:
    """Split off `npm` in "pnpm, not npm", "pnpm instead of npm" and "from npm to pnpm"."""
    order = [word.term for word in words]
    for index, term in enumerate(order):
        ahead = order[index + 1 : index + 5]
        if (
            term == "instead_of"
            or (term == "over" and "prefer" in order[:index])
            or (term == "," and ahead[:1] == ["not"] and len(order) - index <= 4 and index > 1)
        ):
            end = index + 1
            while end < len(words) and words[end].kind in ("function", "negation"):
                end += 1
            end += 1
            while end < len(words) and words[end].kind != "function":
                end += 1
        elif term in ("from", "从") and not role("changes").isdisjoint(order):
            arrivals = [at for at, word in enumerate(ahead) if word in role("arrivals")]
            if not arrivals:
                continue
            end = index + 1 + arrivals[0]
        else:
            continue
        ruled_out = frozenset(w.term for w in words[index + 1 : end] if w.kind != "function")
        return words[:index] + words[end:], ruled_out
    return words, frozenset()


def sorts_of(word: Word) -> set[str]:
    return lexicon().alternatives.get(word.term, set())


read_claim = lru_cache(maxsize=2048)(Claim)
