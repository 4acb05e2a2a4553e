"""Two short texts as numbers, for the model in `odds.py`.

The model was fitted to exactly these. After a change here, or in the rules and word lists that they
come from, fit it again: see docs/gates.md.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from memsteward_syncd.gates.claim import Claim, Run, role, sorts_of
from memsteward_syncd.gates.difference import same_frame, weight
from memsteward_syncd.gates.relation import Pair, Relation
from memsteward_syncd.text.terms import Sentence
from memsteward_syncd.text.words import Word

# Terms that begin with as many like letters are taken for forms of one word.
_SAME_ROOT = 4


def evidence(
    pair: Pair, ours: Sequence[Sentence], theirs: Sequence[Sentence], ruling: Relation | None
) -> dict[str, float]:
    """`pair` is the texts' closest two sentences; `ruling` is what the rules made of the whole."""
    own_ruling = pair.relation()
    found: dict[str, float] = {
        "chinese": pair.chinese,
        "cosine": pair.cosine,
        "negations_differ": (_negations(ours) + _negations(theirs)) % 2,
        "ruled_conflict": ruling not in (None, "same"),
        "ruled_same": ruling == "same",
        "pair_conflict": own_ruling not in (None, "same"),
        "pair_same": own_ruling == "same",
        **pair.signs(),
        **_contrasts(pair),
        **_common_ground(pair),
        **_alignment(pair),
    }
    sides = (
        ("new", pair.one, pair.left, ours, theirs),
        ("old", pair.other, pair.right, theirs, ours),
    )
    for side, claim, unexplained, text, other in sides:
        measures = _coverage(claim, text, other) | _leftovers(unexplained, other)
        found |= {f"{side}_{name}": value for name, value in measures.items()}
    return found


def _contrasts(pair: Pair) -> dict[str, float]:
    contrasts = pair.contrasts
    places = [{pair.run_of(word).place for word in it.words} for it in contrasts]
    runs = list(pair.open_runs())
    framed = [(ours, theirs) for ours, theirs in runs if same_frame(ours, theirs)]
    return {
        **{
            f"{kind}s": sum(it.kind == kind and not it.guessed for it in contrasts)
            for kind in ("number", "date", "name", "opposite")
        },
        "contrasts": len(contrasts),
        "guessed": sum(it.guessed for it in contrasts),
        "compatible": sum(it.compatible for it in contrasts),
        "measured": any(it.words[0].dimension for it in contrasts),
        "in_subject": sum(it <= {"subject", "qualifier"} for it in places),
        "in_predicate": sum(it <= {"value", "rest"} for it in places),
        "one_frame": sum(
            same_frame(pair.run_of(it.words[0]), pair.run_of(it.words[-1])) for it in contrasts
        ),
        "swaps_in_subject": sum(ours.place == "subject" for ours, _ in framed),
        "swaps_in_predicate": sum(ours.place != "subject" for ours, _ in framed),
        "swapped_modifiers": sum(
            ours.modifies and theirs.modifies and ours.after == theirs.after
            for ours, theirs in runs
        ),
    }


def _common_ground(pair: Pair) -> dict[str, float]:
    shared = [word for _, word in pair.one.content if word.term in pair.shared]
    return {
        "shared": weight(pair.shared),
        "values_on_both_sides": min(sum(map(_is_value, side)) for side in (pair.left, pair.right)),
        "left_in_both_subjects": min(
            weight(word.term for word, run in side.items() if run.place == "subject")
            for side in (pair.left, pair.right)
        ),
        "left_in_both_predicates": min(
            weight(word.term for word, run in side.items() if run.place != "subject")
            for side in (pair.left, pair.right)
        ),
        "overlap": pair.overlap(),
        "least_unexplained": min(pair.unexplained()),
        "most_unexplained": max(pair.unexplained()),
        "shared_quantities": sum(word.kind == "quantity" for word in shared),
        "shared_names": sum(word.kind == "name" or bool(sorts_of(word)) for word in shared),
        **{
            f"shared_{name}": len(role(name) & pair.shared)
            for name in ("exclusive", "offices", "additive", "aspects")
        },
    }


def _alignment(pair: Pair) -> dict[str, float]:
    """A correction keeps the frame of a sentence, and changes its end more often than its start."""
    old, new = pair.other.order, pair.one.order
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    in_old, in_new = ([term for term in order if term in pair.shared] for order in (old, new))
    return {
        "likeness": matcher.ratio(),
        "edits": len(edits),
        "replacements": sum(edit[0] == "replace" for edit in edits),
        "same_start": edits[0][1] / len(old) if edits else 1,
        "same_end": 1 - edits[-1][2] / len(old) if edits else 1,
        "same_order": in_old == in_new,
        "shared_phrases": len(set(pairwise(in_old)) & set(pairwise(old)) & set(pairwise(new))),
    }


def _coverage(
    claim: Claim, text: Sequence[Sentence], other: Sequence[Sentence]
) -> dict[str, float]:
    """How much of one side the other text also speaks of."""
    known = _roots(other)
    met = {term for sentence in text for term in sentence.terms if _root(term) in known}
    whole = {term for sentence in text for term in sentence.terms}
    subject = {word.term for index, word in claim.content if index < claim.verb}
    predicate = claim.terms - subject
    order, other_order = (
        [word.term for sentence in it for word in sentence.words] for it in (text, other)
    )
    content = [word.term for _, word in claim.content] or [""]
    return {
        "sentences": len(text),
        "unmet_values": sum(_is_value(word) and word.term not in met for word in claim.words),
        "length": weight(whole),
        "letters_met": len(_letters(text) & _letters(other)) / len(_letters(text)),
        "met": weight(met) / weight(whole),
        "subject_met": weight(subject & met) / weight(subject) if subject else 0.5,
        "subject_unmet": weight(subject - met),
        "predicate_met": weight(predicate & met),
        "predicate_unmet": weight(predicate - met),
        "verb_met": not met.isdisjoint(claim.order[claim.verb : claim.verb + 2]),
        "first_met": content[0] in met,
        "last_met": content[-1] in met,
        "negations": sum(word.kind == "negation" for word in claim.words),
        "rules_out": len(claim.ruled_out.intersection(other_order)),
        "news": len(role("news").intersection(order).difference(other_order)),
        "also": "also" in order,
        "only": "only" in order,
        "exclusive": len(role("exclusive") & claim.terms),
        "additive": len(role("additive") & claim.terms),
    }


def _leftovers(unexplained: dict[Word, Run], other: Sequence[Sentence]) -> dict[str, float]:
    """The words of one side that are neither shared nor part of a contrast."""
    known = _roots(other)
    left = {word: run for word, run in unexplained.items() if _root(word.term) not in known}
    return {
        **{
            f"left_in_{place}": weight(w.term for w, run in left.items() if run.place == place)
            for place in ("subject", "qualifier", "value", "rest")
        },
        **{
            f"left_{name}": sum(word.term in role(name) for word in left)
            for name in ("negatives", "aspects", "light")
        },
        "left_modifiers": sum(run.modifies for run in left.values()),
        "left_names": sum(word.kind == "name" for word in left),
        "left_quantities": sum(word.kind == "quantity" for word in left),
        "left_sorted": sum(bool(sorts_of(word)) for word in left),
    }


def _roots(text: Sequence[Sentence]) -> set[str]:
    """With the initials of neighbouring words, so that `SRE` meets what it stands for."""
    roots = set()
    for sentence in text:
        roots |= set(map(_root, sentence.terms))
        initials = "".join(word.term[0] for word in sentence.words if word.kind != "function")
        roots |= {initials[start : start + 3] for start in range(len(initials) - 2)}
    return roots


def _letters(text: Sequence[Sentence]) -> set[str]:
    """Chinese characters, also those inside known words, and runs of three other letters."""
    pieces = set()
    for term in (term for sentence in text for term in sentence.terms):
        size = 3 if term.isascii() else 1
        pieces |= {term[start : start + size] for start in range(max(1, len(term) - size + 1))}
    return pieces


def _negations(text: Sequence[Sentence]) -> int:
    words = (word for sentence in text for word in sentence.words)
    return sum(word.kind == "negation" or word.term in role("negatives") for word in words)


def _is_value(word: Word) -> bool:
    return word.kind in ("name", "quantity") or bool(sorts_of(word))


def _root(term: str) -> str:
    return term[:_SAME_ROOT] if term.isascii() and term.isalpha() else term
