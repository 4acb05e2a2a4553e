"""Fits the gates' forest to the tuning cases: python -m tests.gates.fit

It needs scikit-learn, which nothing else does: `pip install scikit-learn`.
"""

import json
import random
from importlib.resources import files
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from memsteward_syncd.gates import Neighbour, compare, odds
from memsteward_syncd.models.embedding import default_embedder
from memsteward_syncd.text.folding import has_han
from tests.gates.labelled import PAIRED, cases, stores

DEPTH = 4
NEIGHBOURS = 8


class Recorder:
    """Stands in for the forest, so that it is fitted to just what the gate would ask it."""

    def __init__(self):
        self.label, self.rows, self.labels = None, [], []

    def odds(self, evidence):
        self.rows.append(evidence)
        self.labels.append(self.label)
        return dict.fromkeys(PAIRED, 0)


def neighbours_in(facts, embedder):
    """Each fact with the earlier ones that are most like it."""
    vectors = embedder.embed(facts)
    for place, fact in enumerate(facts):
        if has_han(fact):
            likeness = [len({*fact} & {*it}) / len({*fact, *it}) for it in facts[:place]]
        else:
            likeness = vectors[:place] @ vectors[place]
        for earlier in np.argsort(likeness)[::-1][:NEIGHBOURS]:
            yield "compatible", facts[earlier], fact


def buried(pairs, facts):
    """Half of the pairs again, among unrelated sentences, which lower the cosine of the texts."""
    chance = random.Random(0)
    unrelated = {
        chinese: [fact for fact in facts if has_han(fact) == chinese] for chinese in (False, True)
    }

    def bury(text, depth):
        sentences = [text, *chance.sample(unrelated[has_han(text)], depth)]
        chance.shuffle(sentences)
        return " ".join(sentences)

    for label, old, new in chance.sample(pairs, len(pairs) // 2):
        in_old, in_new = chance.choice([(1, 0), (2, 0), (0, 1), (0, 2), (1, 1)])
        # With a further fact in it, a paraphrase is no longer a repeat.
        if label != "duplicate" or not in_new:
            yield label, bury(old, in_old), bury(new, in_new)


def record():
    embedder, recorder = default_embedder(), Recorder()
    pairs = [(label, *pair.split(" || ")) for label in PAIRED for pair in cases("tuning", label)]
    pairs += list(buried(pairs, [fact for facts in stores("tuning").values() for fact in facts]))
    for facts in stores("tuning").values():
        pairs += neighbours_in(facts, embedder)
    texts = list(dict.fromkeys(text for pair in pairs for text in pair[1:]))
    vectors = dict(zip(texts, embedder.embed(texts), strict=True))
    with patch.object(odds, "forest", lambda: recorder):
        for label, old, new in pairs:
            recorder.label = label
            compare(new, [Neighbour("old", old, float(vectors[old] @ vectors[new]), False)])
    return recorder


def complete(tree, rate):
    """Measures, limits and leaves, breadth first. An early leaf is repeated to the full depth."""
    level, measures, limits = [0], [], []
    for _ in range(DEPTH):
        below = []
        for node in level:
            splits = tree.children_left[node] >= 0
            measures.append(int(tree.feature[node]) if splits else 0)
            limits.append(round(float(tree.threshold[node]), 4) if splits else 0)
            below += [tree.children_left[node], tree.children_right[node]] if splits else [node] * 2
        level = below
    return measures, limits, [round(rate * tree.value[node].item(), 3) for node in level]


def main():
    recorded = record()
    measures = list(recorded.rows[0])
    model = GradientBoostingClassifier(
        init="zero",
        n_estimators=200,
        learning_rate=0.1,
        max_depth=DEPTH,
        min_samples_leaf=20,
        max_features=0.25,
        random_state=0,
    ).fit([[row[name] for name in measures] for row in recorded.rows], recorded.labels)
    lines = [{"labels": model.classes_.tolist(), "measures": measures}]
    for stage in model.estimators_:
        lines += [[n, *complete(it.tree_, model.learning_rate)] for n, it in enumerate(stage)]
    path = files(odds.__package__) / "data" / "forest.jsonl"
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    print(f"Fitted {len(lines) - 1} trees to {len(recorded.rows)} pairs.")


if __name__ == "__main__":
    main()
