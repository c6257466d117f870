"""From a model's name to its untrained network."""

import importlib
from collections.abc import Sequence

import torch

from cellpipe.data.fields import Field
from cellpipe.genome import Genome
from cellpipe.models.catalog import MODELS
from cellpipe.models.cell import Cell
from cellpipe.models.network import Network
from cellpipe.settings import Settings


def build(fields: Sequence[Field], genome: Genome, settings: Settings) -> Network:
    """`fields` are `genome.inputs`. Only CELL reads the rest of the genome."""
    torch.manual_seed(settings.seed)
    if settings.model == "cell":
        return Cell(fields, genome, settings)
    module, name = MODELS[settings.model].network.split(".")
    return getattr(importlib.import_module(f"cellpipe.models.{module}"), name)(fields, settings)
