"""Fits the probes of `gates/probes.py` to the tuning cases. It needs scikit-learn.

python -m tests.gates.fit [risky_advice] [changed_fact]
"""

import random
import sys
from importlib.resources import files

import numpy as np

from memsteward_syncd.gates.probes import CAREFUL, WORD_SLOTS, features
from memsteward_syncd.models.embedding import default_embedder
from memsteward_syncd.models.judging import entailment
from tests.gates.labelled import cases, stores

# Strong, since there are more weights than cases.
SHRINKAGE = 0.003
WEIGHT_OF_WORDS = 60


def pairs(label):
    return [tuple(pair.split(" || ")) for pair in cases("tuning", label)]


def risky_advice():
    chance = random.Random(0)
    risky, sound, ordinary = (
        cases("tuning", label) for label in ("risky_advice", "sound_advice", "ordinary")
    )
    facts = [new for label in ("further", "compatible") for _, new in pairs(label) if new.isascii()]

    def with_padded(texts):
        padded = (chance.sample([it, chance.choice(ordinary)], 2) for it in texts[::5])
        return [(text, CAREFUL) for text in (*texts, *map(" ".join, padded))]

    return with_padded(risky), with_padded(sound + ordinary + chance.sample(facts, 600))


def changed_fact():
    further = pairs("further")
    for facts in stores("tuning", "people").values():
        vectors = default_embedder().embed(facts)
        for place in range(1, len(facts)):
            nearest = (vectors[:place] @ vectors[place]).argsort()[-2:]
            further += [(facts[other], facts[place]) for other in nearest]
    return pairs("changed"), further


def fitted(rows, labels):
    """The weights for unscaled features, and then the intercept."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    # Scaled one by one, the rarest words would count most.
    spread[-WORD_SLOTS:] = 1 / WEIGHT_OF_WORDS
    found = LogisticRegression(C=SHRINKAGE, max_iter=500).fit((rows - mean) / spread, labels)
    weights = found.coef_[0] / spread
    return np.append(weights, found.intercept_[0] - weights @ mean).astype(np.float32)


def main():
    entailment.prepare()
    model = entailment.load(entailment.model_folder())
    for question in (risky_advice, changed_fact):
        if question.__name__ in sys.argv[1:] or not sys.argv[1:]:
            yes, no = question()
            rows = np.stack([features(model, *pair) for pair in yes + no])
            weights = fitted(rows, [True] * len(yes) + [False] * len(no))
            np.save(files("memsteward_syncd.gates") / f"data/{question.__name__}.npy", weights)
            print(f"{question.__name__}: fitted to {len(yes)} and {len(no)} cases")


if __name__ == "__main__":
    main()
