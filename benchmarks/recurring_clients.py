"""Whether a run's figures hold on fresh rows: python benchmarks/recurring_clients.py

Each run has default settings, and is told only what its shape's name says.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest import mock

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import roc_auc_score

import client_tables
import whole_run
from cellpipe import settings, synthetic
from cellpipe.preparation.splitting import finding
from cellpipe.training import boosting
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_serving.predictor import Predictor
from client_tables import FIELDS, MONTHS
from markdown_tables import line, table

FRESH, YOUNG = 100_000, (0.8, 0.6, 0.45, 0.3)
TIME, DROP = "time_column=month", "drop=client"


class Shape(NamedTuple):
    rows: Callable[..., pd.DataFrame]
    clients: int
    months: int
    told: tuple[str, ...] = ()
    has_id: bool = True
    options: dict = {}  # noqa: RUF012


SHAPES = {
    "snapshots, id kept": Shape(client_tables.snapshots, 30_000, 6),
    "snapshots, id dropped": Shape(client_tables.snapshots, 30_000, 6, (DROP,)),
    "snapshots, id absent": Shape(client_tables.snapshots, 30_000, 6, has_id=False),
    "snapshots, time, id dropped": Shape(client_tables.snapshots, 30_000, 8, (TIME, DROP)),
    "snapshots, time, key": Shape(client_tables.snapshots, 30_000, 8, (TIME, "split.key=client")),
    "overlapping windows, time, id absent": Shape(
        client_tables.windows, 20_000, 18, (TIME,), False
    ),
    "young labels, time": Shape(
        client_tables.applications, 80_000, 20, (TIME,), options={"shown": YOUNG}
    ),
    "separate events": Shape(client_tables.events, 20_000, 6),
    "separate events, time": Shape(client_tables.events, 20_000, 8, (TIME,)),
}


def rightly_split_lightgbm(rows: pd.DataFrame, fresh: pd.DataFrame, seed: int) -> float:
    """It validates on a ninth of the clients, sees no id, and takes the best of three settings."""
    client, regions = pd.factorize(rows.client)[0], pd.CategoricalDtype(rows.region.unique())
    x, new = (one[FIELDS].astype({"region": regions}) for one in (rows, fresh))
    train, valid = (lightgbm.Dataset(x[s], rows.y[s]) for s in (client % 9 > 0, client % 9 == 0))
    common = {"objective": "binary", "verbose": -1, "seed": seed}
    stop = partial(lightgbm.early_stopping, boosting.PATIENCE, verbose=False)
    models = [
        lightgbm.train(common | own, train, 3000, [valid], callbacks=[stop()])
        for own in boosting.CANDIDATES
    ]
    best = min(models, key=lambda model: model.best_score["valid_0"]["binary_logloss"])
    return roc_auc_score(fresh.y, best.predict(new))


def measured(shape: Shape, seed: int) -> list[float]:
    rows = shape.rows(shape.clients, shape.months, seed, **shape.options)
    unseen = ["month"] * (TIME not in shape.told) + ["client"] * (not shape.has_id)
    run = whole_run.run({"data": rows.drop(columns=unseen)}, "y", seed, shape.told)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(run.onnx)
        file.flush()
        predictor = Predictor(file.name)

    def scores(frame: pd.DataFrame) -> np.ndarray:
        return predictor.predict({name: pa.array(frame[name]) for name in predictor.columns})

    new = claimed = shape.rows(FRESH, 1, seed + 1000)
    if "known" in run.figures.get("clients", {}):
        claimed = shape.rows(shape.clients, shape.months, seed, draw=1)
    mature = rows[rows.month < MONTHS[shape.months - len(shape.options.get("shown", ()))]]
    return [
        run.figures["test"]["auc"],
        roc_auc_score(claimed.y, scores(claimed)),
        roc_auc_score(new.y, scores(new)),
        rightly_split_lightgbm(mature, new, seed),
        scores(new).mean() / new.y.mean(),
    ]


def cost_of_looking(rows: int) -> None:
    """In one process, on the demo's table."""
    spent, find = [], finding.find

    def timed(*arguments):
        began = time.process_time()
        found = find(*arguments)
        spent.append(time.process_time() - began)
        return found

    with tempfile.TemporaryDirectory() as root, mock.patch.object(finding, "find", timed):
        synthetic.write(f"{root}/table", rows)
        given = settings.load(label=synthetic.LABEL, engine="local")
        work = Work.start(root, Request.of(given, f"{root}/table"))
        began = time.process_time()
        run_through(work, "encode")
        others = time.process_time() - began - spent[0]
    line(f"{rows:,}", f"{others:.1f}", f"{spent[0]:.1f}", f"{spent[0] / others:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="the shapes whose names hold this, or 'cost'")
    options = parser.parse_args()
    table(
        "Means over the seeds (targets: within 0.02; within 0.01; 0.85 to 1.15)",
        *("Table", "Reported AUC", "On fresh rows of that kind", "On new clients", "LightGBM"),
        "Mean score / rate",
    )
    for name, shape in SHAPES.items():
        if options.only in name:
            *aucs, ratio = np.mean([measured(shape, seed) for seed in range(options.seeds)], axis=0)
            line(name, *(f"{auc:.4f}" for auc in aucs), f"{ratio:.2f}")
    if options.only in "cost":
        table("2257 fields (target: 10%)", "Rows", "Preparation, CPU s", "Finding clients", "Share")
        for rows in (25_000, 250_000):
            cost_of_looking(rows)


if __name__ == "__main__":
    main()
