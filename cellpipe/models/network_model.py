"""A trained network as a model."""

import copy
import importlib
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import onnx
import torch

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.models import cell_graph
from cellpipe.models.interface import CODES, OPSET
from cellpipe.networks.cell import Cell
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.preparation.rows import Side
from cellpipe.records.genome import Genome
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training import weights
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.training.trainer import Calibrated, Network, Trainer

MAX_WEIGHT_BYTES = 1_800_000_000
_FILE = "network.json"


@dataclass(frozen=True)
class NetworkModel:
    network: Calibrated
    fields: Sequence[Field]
    epochs: float = 0
    """How long it had trained when it had these weights."""
    curve: LearningCurve = field(default_factory=LearningCurve)
    """It is not saved."""

    @torch.no_grad()
    def margins(self, codes: Codes) -> Vector:
        return self.network(torch.tensor(codes)).double().numpy()

    def to_onnx(self) -> onnx.ModelProto:
        if sum(weight.nbytes for weight in self.network.parameters()) > MAX_WEIGHT_BYTES:
            raise CellpipeError(
                "The model is above ONNX's limit of 2 GB. Raise profile.min_count, or lower "
                "retrain.embedding_size or retrain.members."
            )
        if isinstance(cell := self.network.network, Cell) and not any(
            f.length for f in self.fields
        ):
            return cell_graph.to_onnx(cell, self.network.calibration)
        return self._traced()

    def _traced(self) -> onnx.ModelProto:
        folded = copy.deepcopy(self.network).eval()
        for name, module in list(folded.named_modules()):
            if isinstance(module, FieldEmbedding):
                folded.set_submodule(name, module.folded())
        for exporter in ("torch.onnx", "onnxscript"):
            logging.getLogger(exporter).setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                folded,
                (torch.zeros(3, sum(field.slots for field in self.fields), dtype=torch.int64),),
                input_names=[CODES],
                dynamic_shapes=({0: "N"},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        return program.model_proto

    def save(self, folder: str) -> None:
        weights.save(folder, self.network.state_dict())
        storage.write_json(f"{folder}/{_FILE}", {"epochs": self.epochs})


def build(fields: Sequence[Field], genome: Genome, settings: Settings) -> Network:
    """The untrained network. `fields` are `genome.inputs`; only a search's reads the rest of it."""
    torch.manual_seed(settings.seed)
    module, name = settings.spec.network.split(".")
    kind = getattr(importlib.import_module(f"cellpipe.networks.{module}"), name)
    return kind(fields, genome, settings) if settings.spec.searches else kind(fields, settings)


@dataclass(frozen=True, kw_only=True)
class NetworkLearner(Trainer):
    genome: Genome
    checkpoint: Checkpoint = NO_CHECKPOINT

    def fit(self, rows: Side, stop_on: Side) -> NetworkModel:
        untrained = build(self.fields, self.genome, self.settings)
        network, curve = self.train(untrained, rows, stop_on, self.checkpoint)
        return NetworkModel(network, self.fields, self.best_epoch(curve, rows.rows), curve)

    def refit(self, rows: Side, like: NetworkModel) -> NetworkModel:
        """For as many epochs, and with the same calibration."""
        untrained = build(self.fields, self.genome, self.settings)
        # Some rivals stop their pre-training early, which does take rows.
        untrained.prepare(self, *rows.holding_out(10))
        network, curve = Calibrated(untrained).eval(), LearningCurve()
        if untrained.learns_by_descent:
            network, curve = self.descend(untrained, rows, like.epochs, self.checkpoint)
        network.calibration.copy_(like.network.calibration)
        return NetworkModel(network, self.fields, like.epochs, curve)

    def load(self, folder: str) -> NetworkModel:
        return load(folder, self.fields, self.genome, self.settings)


def load(folder: str, fields: Sequence[Field], genome: Genome, settings: Settings) -> NetworkModel:
    network = Calibrated(build(fields, genome, settings))
    network.load_state_dict(weights.load(folder))
    return NetworkModel(network.eval(), fields, storage.read_json(f"{folder}/{_FILE}")["epochs"])
