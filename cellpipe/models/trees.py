"""Boosted trees as a model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from lightgbm import Booster

from cellpipe import storage
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.models.features import Features
from cellpipe.models.nodes import ML, Nodes

_FILE = "trees.json"


@dataclass(frozen=True)
class Trees:
    """The mean of some boosters, which read the same features."""

    features: Features
    boosters: list[Booster]
    rows: int
    """That they learnt from."""

    @property
    def fields(self) -> Sequence[Field]:
        return self.features.fields

    def margins(self, codes: Codes) -> Vector:
        matrix = self.features.of_new(codes)
        return np.mean([one.predict(matrix, raw_score=True) for one in self.boosters], axis=0)

    def to_onnx(self) -> onnx.ModelProto:
        nodes, forest = Nodes(), _Forest(1 / len(self.boosters))
        width = self.boosters[0].num_model_per_iteration()
        for booster in self.boosters:
            for number, tree in enumerate(booster.dump_model()["tree_info"]):
                forest.plant(tree["tree_structure"], number % width)
        matrix = self.features.add_to(nodes)
        total = nodes.add(
            "TreeEnsembleRegressor", matrix, domain=ML, n_targets=width, **forest.lists
        )
        margins = (
            total if width > 1 else nodes.add("Reshape", total, nodes.constant(np.array([-1])))
        )
        return nodes.model(len(self.fields), margins, width)

    def save(self, folder: str) -> None:
        self.features.save(folder)
        texts = [booster.model_to_string() for booster in self.boosters]
        storage.write_json(f"{folder}/{_FILE}", {"rows": self.rows, "boosters": texts})


def load(folder: str, known: Sequence[Field]) -> Trees:
    stored = storage.read_json(f"{folder}/{_FILE}")
    boosters = [Booster(model_str=text) for text in stored["boosters"]]
    return Trees(Features.load(folder, known), boosters, stored["rows"])


class _Forest:
    """LightGBM's trees as the attributes of ONNX's operator.

    A split on categories is a chain of tests for equality that share one branch.
    """

    def __init__(self, scale: float) -> None:
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self._scale, self._tree, self._first, self._margin = scale, -1, 0, 0

    def plant(self, root: dict[str, Any], margin: int = 0) -> None:
        """The tree adds to that one of a row's margins."""
        self._margin = margin
        self._tree, self._first = self._tree + 1, len(self.lists["nodes_nodeids"])
        self._grow(root)

    def _grow(self, node: dict[str, Any]) -> int:
        if "split_feature" not in node:
            leaf = self._node("LEAF", 0, 0.0)
            weight = self._scale * float(node["leaf_value"])
            self._append(
                "target", treeids=self._tree, nodeids=leaf, ids=self._margin, weights=weight
            )
            return leaf
        feature = node["split_feature"]
        if node["decision_type"] == "==":
            values = str(node["threshold"]).split("||")
            tests = [self._node("BRANCH_EQ", feature, float(value)) for value in values]
        else:
            tests = [self._node("BRANCH_LEQ", feature, _rounded_down(node["threshold"]))]
        left, right = self._grow(node["left_child"]), self._grow(node["right_child"])
        for test, otherwise in zip(tests, [*tests[1:], right], strict=True):
            self.lists["nodes_truenodeids"][self._first + test] = left
            self.lists["nodes_falsenodeids"][self._first + test] = otherwise
        return tests[0]

    def _node(self, mode: str, feature: int, value: float) -> int:
        number = len(self.lists["nodes_nodeids"]) - self._first
        self._append("nodes", treeids=self._tree, nodeids=number, modes=mode, featureids=feature)
        self._append("nodes", values=value, truenodeids=0, falsenodeids=0)
        return number

    def _append(self, prefix: str, **values: object) -> None:
        for name, value in values.items():
            self.lists[f"{prefix}_{name}"].append(value)


def _rounded_down(threshold: float) -> float:
    """The float32 that parts float32 features just as the threshold does."""
    nearest = np.float32(min(threshold, 1e38))
    return float(
        np.nextafter(nearest, -np.float32("inf")) if float(nearest) > threshold else nearest
    )
