"""One run in this process, from Parquet files to the ONNX model and its report."""

import tempfile
import time
from typing import NamedTuple

import pandas as pd

from cellpipe import settings, storage
from cellpipe.fields.field import Field, read_fields
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request


class Run(NamedTuple):
    figures: dict
    """Those of metrics.json, and the CPU `seconds`."""
    genome: Genome
    onnx: bytes
    fields: list[Field]


def started(root: str, sides: dict[str, pd.DataFrame], label: str, seed: int, assignments) -> Work:
    """The first of the sides is DATA, and the others are "valid" or "test"."""
    files = {side: f"{root}/{side}.parquet" for side in sides}
    for side, rows in sides.items():
        rows.to_parquet(files[side], index=False)
    run_settings = settings.load("", assignments, label=label, seed=seed)
    data = files.pop(next(iter(sides)))
    return Work.start(root, Request.of(run_settings, data, **files))


def run(sides: dict[str, pd.DataFrame], label: str, seed: int, assignments=()) -> Run:
    with tempfile.TemporaryDirectory() as root:
        work, began = started(root, sides, label, seed, assignments), time.process_time()
        run_through(work)
        seconds = time.process_time() - began
        return Run(
            run_folder.read_metrics(work.path("evaluate")) | {"seconds": seconds},
            Genome.read(work.path("evaluate", "genome.json")),
            storage.read(work.path("export", "model.onnx")),
            read_fields(work.path("evaluate", "fields.parquet")),
        )
