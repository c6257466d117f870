"""The Deep Embedding Forest (Zhu et al., 2017), in its two-step form."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from cellpipe.fields.field import Field
from cellpipe.networks.blocks.base import BaseNetwork, Embedding
from cellpipe.networks.deep_crossing import DeepCrossing
from cellpipe.preparation.rows import Side
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training import boosting
from cellpipe.training.trainer import Trainer

DEPTH = 6
TREES: dict[str, Any] = {
    "max_depth": DEPTH,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
}
MOST_CELLS = 200_000_000


class EmbeddingForest(BaseNetwork):
    """Σ_trees leaf([e_1; ...; e_m]): boosted trees over a trained Deep Crossing's embeddings."""

    learns_by_descent = False

    def __init__(self, fields: Sequence[Field], settings: Settings) -> None:
        super().__init__(fields, settings)
        self.bias.data.zero_()  # The first tree holds it.
        self.embedding = Embedding(fields, settings)
        self.roots = nn.Buffer(torch.zeros(1, dtype=torch.int64))
        # For each node: (feature, left, right) and (threshold, value). A leaf leads to itself.
        self.links = nn.Buffer(torch.zeros(1, 3, dtype=torch.int64))
        self.numbers = nn.Buffer(torch.zeros(1, 2))
        self.register_load_state_dict_pre_hook(_make_room)

    def prepare(self, trainer: Trainer, rows: Side, stop_on: Side) -> LearningCurve:
        trained, curve = trainer.descend(
            DeepCrossing(trainer.fields, trainer.settings), rows, stop_on
        )
        self.embedding.load_state_dict(trained.network.get_submodule("embedding").state_dict())
        self.eval()
        train, valid = (
            (self.embedding(torch.tensor(codes)).detach().flatten(1).numpy(), labels, weights)
            for side in (rows, stop_on)
            for codes, labels, weights, *_ in [side.first(MOST_CELLS // self.width)]
        )
        booster = boosting.fit(train, valid, trainer.settings, **TREES)
        self.plant([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
        return curve

    def plant(self, trees: list[dict[str, Any]]) -> None:
        """Take LightGBM's trees, as it dumps them."""
        links: list[list[int]] = []
        numbers: list[list[float]] = []

        def add(node: dict[str, Any]) -> int:
            at = len(links)
            links.append([0, at, at])
            numbers.append([node.get("threshold", 0.0), node.get("leaf_value", 0.0)])
            if "split_feature" in node:
                links[at] = [
                    node["split_feature"],
                    add(node["left_child"]),
                    add(node["right_child"]),
                ]
            return at

        self.roots.data = torch.tensor([add(tree) for tree in trees])
        self.links.data, self.numbers.data = torch.tensor(links), torch.tensor(numbers).float()

    def terms(self, codes: Tensor) -> Tensor:
        inputs = self.embedding(codes).flatten(1)
        (feature, left, right), (threshold, value) = self.links.T, self.numbers.T
        nodes = self.roots.expand(inputs.shape[0], -1)
        for _ in range(DEPTH):
            goes_left = inputs.gather(1, feature[nodes]) <= threshold[nodes]
            nodes = torch.where(goes_left, left[nodes], right[nodes])
        return value[nodes].sum(dim=1)


def _make_room(forest: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """A stored forest has as many nodes as it grew."""
    for name, buffer in forest.named_buffers(recurse=False):
        buffer.data = torch.empty_like(state[prefix + name])
