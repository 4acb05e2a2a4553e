"""Runs the boosted decision trees in `data/forest.jsonl`.

The file's first line names the labels and the measures. Each further line is a complete binary
tree: its label, then its splits' measures and limits, breadth first, then its leaves.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np


class Forest:
    def __init__(self, text: str) -> None:
        head, *trees = map(json.loads, text.splitlines())
        self.labels: list[str] = head["labels"]
        self.measures: list[str] = head["measures"]
        self._label, self._measure, self._limit, self._leaf = map(
            np.array, zip(*trees, strict=True)
        )

    def odds(self, evidence: Mapping[str, float]) -> dict[str, float]:
        """The probability of each label."""
        values = np.array([evidence[name] for name in self.measures], dtype=float)
        count, splits = self._limit.shape
        trees, nodes = np.arange(count), np.zeros(count, dtype=int)
        while nodes[0] < splits:
            nodes = (
                2 * nodes + 1 + (values[self._measure[trees, nodes]] > self._limit[trees, nodes])
            )
        weights = np.exp(np.bincount(self._label, self._leaf[trees, nodes - splits]))
        return dict(zip(self.labels, (weights / weights.sum()).tolist(), strict=True))


@cache
def forest() -> Forest:
    return Forest(files(__package__).joinpath("data/forest.jsonl").read_text("utf-8"))
