"""One of two processes, given FOLDER and RANK. It writes what it ends with as RANK.json."""

import json
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from cellpipe import settings
from cellpipe.fields.field import Field
from cellpipe.models import network_model
from cellpipe.nn import embedding
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.genome import Genome
from cellpipe.search import stages
from cellpipe.storage import digest
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.training.process_group import ProcessGroup
from cellpipe.training.trainer import Trainer

folder = Path(sys.argv[1])
group = ProcessGroup(int(sys.argv[2]), 2)
distributed.init_process_group("gloo", f"file://{folder}/store", rank=group.rank, world_size=2)
embedding.DENSE_ROWS = 0

codes = np.random.default_rng(0).integers(2, 6, size=(901, 3), dtype=np.int32)
side = Side.of(*(Rows(part, (part[:, 0] + part[:, 1]) % 2) for part in np.array_split(codes, 3)))
fields = [Field(name, "id", values=[*range(4)], counts=np.ones((6, 2), np.int64)) for name in "abc"]
BRIEF = ["dna.steps=20", "genome.steps=30", "genome.mutate_below=9", "retrain.steps=30"]
BRIEF += ["genome.mutate_every=2"]


class Broken(Checkpoint):
    def steps(self, *arguments, **parts):
        return islice(super().steps(*arguments, **parts), 12)


def of(state):
    return digest([tensor.tolist() for tensor in state.values()])


def dna(checkpoint=NO_CHECKPOINT):
    return stages.search_dna(
        side, side, fields, settings.load("", BRIEF, label="y"), checkpoint, group
    )[0]


def trained(model, genome):
    trainer = Trainer(fields, settings.load("", BRIEF, label="y", model=model), group)
    network = network_model.build(fields, genome, trainer.settings)
    trainer.train(network, side, side)
    return of(dict(network.named_parameters()))


dense = torch.full((2,), float(group.rank))
sparse = torch.tensor([[1.0], [0], [group.rank]]).to_sparse(1)
group.average([dense, None, sparse])

start = dna()
dna(Broken(str(folder / "checkpoint"), 0))
distributed.barrier()
given = settings.load("", BRIEF, label="y")
genome, curve = stages.search_genome(side, side, fields, start, given, group=group)
plain = Genome([], []).listing([field.name for field in fields])
results = {
    "means": [dense.tolist(), sparse.to_dense().flatten().tolist()],
    "dna": of(start),
    "resumed": of(dna(Checkpoint(str(folder / "checkpoint")))),
    "genome": digest(curve.frames),
    "mutations": sum(count for _, count in curve.curves["mutations"]),
    **{model: trained(model, plain) for model in ("fnn", "autofis-fm", "autogroup")},
}
(folder / f"{group.rank}.json").write_text(json.dumps(results))
distributed.destroy_process_group()
