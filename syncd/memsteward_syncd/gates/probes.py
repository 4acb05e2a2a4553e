"""Two questions that word lists cannot answer, put to the entailment model's inner states.

Each is a logistic regression, which `python -m tests.gates.fit` fits to the tuning cases.
"""

import re
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING, Literal
from zlib import crc32

if TYPE_CHECKING:
    from memsteward_syncd.models.judging.entailment import EntailmentModel, States

# Whether a text recommends a risky act, and whether a second fact ends the first.
Question = Literal["risky_advice", "changed_fact"]
WORD_SLOTS = 8192
# The second text, where the question is about one alone.
CAREFUL = "We are careful and keep every safeguard in place."


def log_odds(question: Question, model: "EntailmentModel", first: str, second: str) -> float:
    weights = _weights(question)
    return float(features(model, first, second) @ weights[:-1] + weights[-1])


def features(model: "EntailmentModel", first: str, second: str) -> "States":
    """The model's states, and then the hashed phrases, each with the side or sides that say it."""
    import numpy as np

    ours, theirs = _phrases(first), _phrases(second)
    words = np.zeros(WORD_SLOTS, np.float32)
    for phrase in ours | theirs:
        words[crc32(f"{phrase in ours} {phrase in theirs} {phrase}".encode()) % WORD_SLOTS] = 1
    states = model.states(_plain(first), _plain(second))
    return np.concatenate([states, words / np.sqrt(words.sum() or 1)])


def _plain(text: str) -> str:
    """Markup, shouting and a missing full stop move the states more than many words do."""
    calm = re.sub(r"\b[A-Z]{4,}\b", lambda word: word[0].lower(), re.sub("[`*]", "", text))
    words = " ".join(calm.replace("’", "'").split()).rstrip(".")
    return f"{words[:1].upper()}{words[1:]}."


def _phrases(text: str) -> set[str]:
    stems = [word[:6] for word in re.findall(r"[a-z\d']+", _plain(text).lower(), re.ASCII)]
    return {*stems, *map(" ".join, pairwise(stems))}


@cache
def _weights(question: Question) -> "States":
    import numpy as np

    with files(__package__).joinpath(f"data/{question}.npy").open("rb") as file:
        weights: States = np.load(file)
    return weights
