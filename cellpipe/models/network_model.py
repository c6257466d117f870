"""A trained network as a model."""

import copy
import importlib
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import onnx
import torch

from cellpipe.errors import CellpipeError
from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, Field
from cellpipe.models import cell_graph
from cellpipe.models.interface import CODES, OPSET
from cellpipe.networks.cell import Cell
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.records.genome import Genome
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.settings import Settings
from cellpipe.training import trainer, weights
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.training.network import Network, NetworkTask
from cellpipe.training.trainer import Calibrated

MAX_WEIGHT_BYTES = 1_800_000_000


@dataclass(frozen=True)
class NetworkModel:
    network: Calibrated
    fields: Sequence[Field]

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


def build(fields: Sequence[Field], genome: Genome, settings: Settings) -> Network:
    """The untrained network. `fields` are `genome.inputs`; only a search's reads the rest of it."""
    torch.manual_seed(settings.seed)
    module, name = settings.spec.network.split(".")
    kind = getattr(importlib.import_module(f"cellpipe.networks.{module}"), name)
    return kind(fields, genome, settings) if settings.spec.searches else kind(fields, settings)


def learn(
    task: NetworkTask, genome: Genome, checkpoint: Checkpoint = NO_CHECKPOINT
) -> tuple[NetworkModel, LearningCurve]:
    untrained = build(task.fields, genome, task.settings)
    network, history = trainer.train(untrained, task, checkpoint)
    return NetworkModel(network, task.fields), history


def load(folder: str, fields: Sequence[Field], genome: Genome, settings: Settings) -> NetworkModel:
    network = Calibrated(build(fields, genome, settings))
    network.load_state_dict(weights.load(folder))
    return NetworkModel(network.eval(), fields)
