"""Fields from related tables, against featuretools: python benchmarks/related_tables.py

cellpipe is told only the key and the time. featuretools is installed in an environment of its own.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

import meter
from cellpipe import settings, synthetic_events
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe.synthetic_events import KEY, LABEL, PAYMENTS, PLANTED, TIME
from cellpipe.training import boosting
from cellpipe_components.steps.ingesting import related
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.related import Aggregator
from markdown_tables import line, table
from public_tables import DATA

TASKS = {
    "formula1": ("driver", ["results", "qualifying", "standings"]),
    "complete_journey": ("household", ["transactions"]),
}
PEER = ["featuretools", "pandas<3", "pyarrow", "setuptools<80"]


def started(root, label, key, time_column, tables, data, test="", seed=0) -> Work:
    told = [f"split.key={key}", f"time_column={time_column}", "engine=local"]
    told += [f"related.{name}.data={path}" for name, path in tables.items()]
    return Work.start(
        root, Request.of(settings.load("", told, label=label, seed=seed), data, "", test)
    )


def ours(task: str, seed: int) -> tuple[float, float, int]:
    """(test AUC, the CPU seconds of ingesting and profiling, the aggregates that those tried)."""
    key, names = TASKS[task]
    *paths, train, test = (str(DATA / task / f"{n}.parquet") for n in (*names, "train", "test"))
    with tempfile.TemporaryDirectory() as root:
        work = started(
            root, "y", key, "day", dict(zip(names, paths, strict=True)), train, test, seed
        )
        began = time.process_time()
        run_through(work, "profile")
        seconds = time.process_time() - began
        run_through(work)
        made = sum(one["candidates"] for one in related(work).figures.values())
        return run_folder.read_metrics(work.path("evaluate"))["test"]["auc"], seconds, made


def theirs(task: str, python: Path) -> tuple[float, float, int]:
    """LightGBM takes the best of three settings on the latest tenth, and is refitted on all."""
    key, names = TASKS[task]
    train, test = (pd.read_parquet(DATA / task / f"{side}.parquet") for side in ("train", "test"))
    with tempfile.TemporaryDirectory() as root:
        pd.concat([train, test]).to_parquet(f"{root}/rows.parquet", index=False)
        command = [python, Path(__file__).with_name("peer_featuretools.py"), f"{root}/out.parquet"]
        command += [key, f"{root}/rows.parquet", *(DATA / task / f"{n}.parquet" for n in names)]
        seconds = float(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        fields = pd.read_parquet(f"{root}/out.parquet")
    fields = fields.set_axis(range(fields.shape[1]), axis=1)
    x, new, is_late = (
        fields[: len(train)],
        fields[len(train) :],
        train.day > train.day.quantile(0.89),
    )
    early, late = (
        lightgbm.Dataset(x[rows.to_numpy()], train.y[rows]) for rows in (~is_late, is_late)
    )
    tried = []
    for candidate in boosting.CANDIDATES:
        own, stop = (
            {"objective": "binary", "verbose": -1} | candidate,
            lightgbm.early_stopping(50, verbose=False),
        )
        model = lightgbm.train(own, early, 3000, [late], callbacks=[stop])
        tried.append((model.best_score["valid_0"]["binary_logloss"], model.best_iteration, own))
    _, rounds, own = min(tried, key=lambda one: one[0])
    scores = lightgbm.train(own, lightgbm.Dataset(x, train.y), rounds).predict(new)
    return roc_auc_score(test.y, scores), seconds, fields.shape[1]


def write_planted(root: str, rows: int, seed: int, each: int = 60) -> np.ndarray:
    loans, payments, logits = synthetic_events.tables(rows, seed, each)
    pq.write_table(loans, f"{root}/loans.parquet")
    pq.write_table(payments, f"{root}/payments.parquet", row_group_size=2**17)
    return logits


def on_planted(root: str, seed: int = 0) -> Work:
    tables = {PAYMENTS: f"{root}/payments.parquet"}
    return started(root, LABEL, KEY, TIME, tables, f"{root}/loans.parquet", seed=seed)


def planted(seed: int) -> None:
    with tempfile.TemporaryDirectory() as root:
        logits = write_planted(root, 40_000, seed)
        run_through(work := on_planted(root, seed))
        figures, loans = (
            run_folder.read_metrics(work.path("evaluate")),
            pd.read_parquet(f"{root}/loans.parquet"),
        )
        test = np.argsort(loans[TIME].to_numpy())[-figures["rows"]["test"] :]
        named = Genome.read(work.path("evaluate", "genome.json")).inputs
        aucs = figures["test"]["auc"], roc_auc_score(loans[LABEL][test], logits[test])
        found = f"{sum(name in named for name in PLANTED)} of {len(PLANTED)}"
        line(
            str(seed), found, *(f"{auc:.4f}" for auc in aucs), f"{served_ms(work, loans, root):.1f}"
        )


def served_ms(work: Work, loans: pd.DataFrame, root: str) -> float:
    """From a request's JSON with 200 events to its score."""
    predictor = Predictor(work.path("export", "model.onnx"), threads=1)
    some = pd.read_parquet(f"{root}/payments.parquet")[:200].drop(columns=KEY)
    row = json.loads(loans[:1].to_json(orient="records", date_format="iso"))[0]
    body = json.dumps(
        [row | {PAYMENTS: json.loads(some.to_json(orient="records", date_format="iso"))}]
    )
    aggregator, seconds = Aggregator(predictor.inputs.relations), []
    for _ in range(50):
        began = time.process_time()
        (whole,) = aggregator.completed(json.loads(body), {})
        cells = {one: predictor.schema.values(one, [whole[one]]) for one in predictor.columns}
        predictor.run(
            {
                name: np.array(own, object if isinstance(own[0], str) else float)
                for name, own in cells.items()
            }
        )
        seconds.append(time.process_time() - began)
    return 1e3 * statistics.median(seconds)


def growth(each: int) -> None:
    """Each size has a process of its own, which only prepares the tables."""
    with tempfile.TemporaryDirectory() as root:
        for call in (
            f"write_planted({root!r}, 500_000, 0, {each})",
            f"run_through(on_planted({root!r}), 'encode')",
        ):
            with meter.measured() as usage:
                code = f"from related_tables import *; {call}"
                subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
        events = pq.read_metadata(f"{root}/payments.parquet").num_rows
    line(f"{events:,}", f"{usage.cpu_seconds:.0f}", f"{usage.worker_mb:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["public", "peer", "planted", "growth"], action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--environment", type=Path, default=Path(".venv/featuretools"))
    options = parser.parse_args()
    wanted, python = (
        options.only or ["public", "peer", "planted", "growth"],
        options.environment / "bin/python",
    )
    table("Public tables", "Task", "Tool", "Test AUC", "CPU seconds", "Fields", "Seconds a field")
    for task in TASKS:
        results = {}
        if "public" in wanted:
            results["cellpipe"] = np.mean(
                [ours(task, seed) for seed in range(options.seeds)], axis=0
            )
        if "peer" in wanted:
            if not python.exists():
                venv.create(options.environment, with_pip=True)
                subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER], check=True)
            results["featuretools"] = theirs(task, python)
        for tool, (auc, seconds, fields) in results.items():
            line(
                task,
                tool,
                f"{auc:.4f}",
                f"{seconds:.1f}",
                f"{fields:.0f}",
                f"{seconds / fields:.3f}",
            )
    if "planted" in wanted:
        table(
            "Planted (targets: within 0.015; 5 ms)",
            "Seed",
            "Named",
            "AUC",
            "True logit's",
            "Served, ms",
        )
        for seed in range(options.seeds):
            planted(seed)
    if "growth" in wanted:
        table("500,000 rows (targets: 11 times; 4 GB)", "Events", "CPU seconds", "MB")
        for each in (4, 40):
            growth(each)


if __name__ == "__main__":
    main()
