"""Small tables, and ways to run the product on them."""

import contextlib
import io
import json
import resource
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import onnxruntime
import pandas as pd
from scipy.special import expit

from cellpipe import settings
from cellpipe.preparation.splitting.sides import SplitPlan
from cellpipe.preparation.table import Table
from cellpipe_components.registry import models, tracking
from cellpipe_components.steps import preparation
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_pipelines import cli

PROGRAM = Path(sys.executable).with_name("cellpipe")
QUICK = ["dna.steps=30", "genome.steps=30", "retrain.steps=60", "retrain.hidden=[16]"]
QUICK += ["trees.rounds=40", "trees.rate=0.2", "refit=false"]
QUICK_FLAGS = [word for setting in QUICK for word in ("--set", setting)]


def clients(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "amount": np.where(random.random(rows) < 0.3, 0, random.lognormal(4, 1, rows).round(2)),
            "city": random.choice(["Oslo", "Köln", "São Paulo", "Lyon"], rows),
            "score": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(3)),
        }
    )
    logit = (frame.age - 50) / 20 + (frame.city == "Oslo") + frame.score.fillna(1) - 1.5
    frame["y"] = (random.random(rows) < expit(logit + (frame.amount > 50))).astype(int)
    return frame


def saved(frame, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False, **options)
    else:
        frame.to_csv(path, index=False, **options)
    return path


def prepare(root, data, *assignments, valid="", test="", label="y", last="encode"):
    options = settings.load("", assignments, label=label)
    work = Work.start(str(root / "work"), Request.of(options, str(data), str(valid), str(test)))
    run_through(work, last)
    return work


def fields_of(work):
    return {field.name: field for field in preparation.encoded_table(work).fields}


def statuses(work):
    return {entry.field: entry.status for entry in preparation.iv_table(work)}


def split_of(work):
    return work.result("profile", "split", SplitPlan)


def sides_of(work):
    chunks = work.result("ingest", "table", Table).chunks
    return np.concatenate([split_of(work).splitter.marks(chunk).sides for chunk in chunks])


def warnings_of(work):
    return "\n".join(work.manifest("profile")["warnings"])


def prepared(work):
    """All that preparation hands to training, in a form that compares."""
    table = preparation.encoded_table(work)
    return {
        "fields": [
            (f.name, f.kind, f.edges, f.values, f.tallied.tolist())
            for f in table.fields + table.fine
        ],
        "iv": [entry for entry in preparation.iv_table(work) if entry.kind],
        "rows": {
            side: [
                [part.tobytes() for part in shard if part is not None]
                for shard in table.side(side, table.fine, with_numbers=True).in_order()
            ]
            for side in table.shards
        },
    }


@dataclass
class Outcome:
    status: int
    text: str


def command(*arguments):
    """The command line, in this process. Any error that it does not explain propagates."""
    output = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["cellpipe", *map(str, arguments)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        try:
            cli.main()
        except SystemExit as stop:
            return Outcome(stop.code or 0, output.getvalue())
    return Outcome(0, output.getvalue())


def succeeds(*arguments):
    outcome = command(*arguments)
    assert outcome.status == 0, outcome.text
    return outcome.text


def read_json(path):
    return json.loads(path.read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextlib.contextmanager
def room_for(size):
    """The system refuses to write a file beyond so many bytes, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def champion(name, tracking_uri=""):
    with tracking.connected(tracking_uri):
        return models.number(models.aliased(name, models.CHAMPION))


def versions(name, tracking_uri=""):
    with tracking.connected(tracking_uri):
        return len(tracking.client().search_model_versions(f"name = '{name}'"))


def runs_of(name, tracking_uri=""):
    """Oldest first."""
    with tracking.connected(tracking_uri):
        query = f"attributes.run_name = '{name}'"
        return tracking.client().search_runs([tracking.experiment_id(tracking_uri)], query)[::-1]


def predictions(model, data, folder, *flags):
    succeeds("predict", model, data, "--out", folder / "scores.csv", *flags)
    return pd.read_csv(folder / "scores.csv")["probability"].to_numpy()


def monitored(model, data, folder, *flags, time_column="day"):
    """What monitor.json holds."""
    succeeds("monitor", model, data, "--time-column", time_column, "--out", folder / "out", *flags)
    return read_json(folder / "out/monitor.json")


def onnx_alone(run, frame):
    """Score by the contract, with no cellpipe code."""
    session = onnxruntime.InferenceSession(run / "model.onnx", providers=["CPUExecutionProvider"])
    feed = {
        given.name: frame[given.name].fillna("").to_numpy(object)
        if given.type == "tensor(string)"
        else frame[given.name].to_numpy(np.float64)
        for given in session.get_inputs()
    }
    return session.run(["probability"], feed)[0]
