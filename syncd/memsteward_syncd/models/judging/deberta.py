"""Builds an int8 ONNX graph from the published weights of a DeBERTa-v3 classifier.

The graph reads a batch of equally long texts of at most `MOST_TOKENS`. Up to there DeBERTa's
buckets of relative distance are the distances themselves, so their projections are constants.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_TOKENS = 128
_HEADS, _HEAD_SIZE, _LAYERS = 6, 64, 12
# The middle layers know more of a text than the last, which is spent on the three labels.
_LAYERS_SHOWN = slice(4, None, 2)
_EPSILON = 1e-7
# With all eight bits, sums overflow on processors without VNNI.
_LARGEST_WEIGHT = 63
_RUNTIME = "com.microsoft"

Weights = Mapping[str, NDArray[np.float32]]


def graph_inputs(tokens: list[list[int]]) -> dict[str, NDArray[np.int64]]:
    length = len(tokens[0])
    places = np.arange(length, dtype=np.int64)
    offsets = places[:, None] - places + length - 1
    return {
        "tokens": np.array(tokens, dtype=np.int64),
        "distances": np.arange(MOST_TOKENS + 1 - length, MOST_TOKENS + length, dtype=np.int64),
        "offsets": np.tile(offsets, (len(tokens), _HEADS, 1, 1)),
    }


def build_graph(weights: Weights) -> bytes:
    """Its results are each text's probabilities, and each token's states in some layers."""
    graph = _Graph(weights)
    hidden = [graph.embed()]
    for layer in range(_LAYERS):
        hidden.append(graph.layer(hidden[-1], f"deberta.encoder.layer.{layer}"))
    first = graph.node("Gather", hidden[-1], np.int64(0), axis=1)
    pooled = graph.node("Gelu", graph.exact(first, "pooler.dense"), domain=_RUNTIME)
    labels = graph.node("Softmax", graph.exact(pooled, "classifier"), axis=-1)
    return graph.serialise({labels: 2, graph.node("Concat", *hidden[_LAYERS_SHOWN], axis=-1): 3})


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        table = weights["deberta.encoder.rel_embeddings.weight"]
        middle = len(table) // 2
        near = table[middle - MOST_TOKENS : middle + MOST_TOKENS + 1]
        scale, shift = self._pair("deberta.encoder.LayerNorm")
        centred = near - near.mean(-1, keepdims=True)
        self._distances = centred / np.sqrt(near.var(-1, keepdims=True) + _EPSILON) * scale + shift

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a value's name or a constant. Returns the name of the result."""
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            if not isinstance(value, str):
                name = f"c{len(self._constants)}"
                self._constants.append(numpy_helper.from_array(np.asarray(value), name))
                value = name
            names.append(value)
        result = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def embed(self) -> str:
        table = self._weights["deberta.embeddings.word_embeddings.weight"]
        # In blocks, since the table is most of the model and every step copies it.
        blocks = [_quantised(block, 1, 127) for block in np.array_split(table, 32)]
        rows, scales = (np.concatenate(part) for part in zip(*blocks, strict=True))
        whole = self.node("Cast", self.node("Gather", rows, "tokens"), to=1)
        scaled = self.node("Mul", whole, self.node("Gather", scales, "tokens"))
        return self._normalised(scaled, "deberta.embeddings.LayerNorm")

    def layer(self, hidden: str, name: str) -> str:
        attended = self._attend(hidden, f"{name}.attention.self")
        hidden = self._add(hidden, attended, f"{name}.attention.output")
        wide = self._dense(hidden, f"{name}.intermediate.dense")
        return self._add(hidden, self.node("Gelu", wide, domain=_RUNTIME), f"{name}.output")

    def exact(self, value: str, name: str) -> str:
        return self.node("Gemm", value, *self._pair(name), transB=1)

    def serialise(self, ranks_of_results: Mapping[str, int]) -> bytes:
        from onnx import TensorProto, helper

        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [None] * rank)
            for name, rank in (("tokens", 2), ("distances", 1), ("offsets", 4))
        ]
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)
            for name, rank in ranks_of_results.items()
        ]
        graph = helper.make_graph(self._nodes, "deberta", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        return bytes(model.SerializeToString())

    def _attend(self, hidden: str, name: str) -> str:
        """Scores sum three products: word with word, word with distance, distance with word."""
        query, key, value = (
            self._by_head(self._dense(hidden, f"{name}.{part}_proj"))
            for part in ("query", "key", "value")
        )
        turn = {"perm": [0, 1, 3, 2]}
        scores = self.node(
            "Sum",
            self.node("MatMul", query, self.node("Transpose", key, **turn)),
            self._with_distances(query, f"{name}.key_proj", 1),
            self.node("Transpose", self._with_distances(key, f"{name}.query_proj", -1), **turn),
        )
        scaled = self.node("Mul", scores, np.float32((3 * _HEAD_SIZE) ** -0.5))
        mixed = self.node("MatMul", self.node("Softmax", scaled, axis=-1), value)
        joined = self.node("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.node("Reshape", joined, np.array([0, 0, -1], np.int64))

    def _with_distances(self, words: str, projection: str, direction: int) -> str:
        weight, bias = self._pair(projection)
        table = (self._distances[::direction] @ weight.T + bias).reshape(-1, _HEADS, _HEAD_SIZE)
        needed = self.node("Gather", table.astype(np.float32), "distances")
        products = self.node("MatMul", words, self.node("Transpose", needed, perm=[1, 2, 0]))
        return self.node("GatherElements", products, "offsets", axis=-1)

    def _by_head(self, value: str) -> str:
        split = self.node("Reshape", value, np.array([0, 0, _HEADS, _HEAD_SIZE], np.int64))
        return self.node("Transpose", split, perm=[0, 2, 1, 3])

    def _add(self, hidden: str, change: str, name: str) -> str:
        total = self.node("Add", hidden, self._dense(change, f"{name}.dense"))
        return self._normalised(total, f"{name}.LayerNorm")

    def _dense(self, value: str, name: str) -> str:
        weight, bias = self._pair(name)
        whole, scales = _quantised(weight.T, 0, _LARGEST_WEIGHT)
        return self.node(
            "DynamicQuantizeMatMul", value, whole, scales.ravel(), "", bias, domain=_RUNTIME
        )

    def _normalised(self, value: str, name: str) -> str:
        return self.node("LayerNormalization", value, *self._pair(name), epsilon=_EPSILON)

    def _pair(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _quantised(
    matrix: NDArray[np.float32], axis: int, largest: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / largest
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)
