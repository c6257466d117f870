"""The scorecard beside its peers: python benchmarks/scorecards.py

Runs go side by side, one thread each. All learn from the training rows, with their defaults.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import warnings
from concurrent.futures import Executor, ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import public_tables
import whole_run
from cellpipe_components.steps.run import run_through
from markdown_tables import line, table

TABLES = ["santander", "credit", "bank"]
LATE = [
    "NumberOfTime30-59DaysPastDueNotWorse",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfTimes90DaysLate",
]
WIDE = 100


def ours(name: str, *assignments: str) -> whole_run.Run:
    label = public_tables.TABLES[name].label
    return whole_run.run(public_tables.load(name), label, 0, ["model=scorecard", *assignments])


def ebm(x: pd.DataFrame, y: np.ndarray):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=1).fit(x, y)


def optbinnings(x: pd.DataFrame, y: np.ndarray):
    from optbinning import BinningProcess, Scorecard

    binning = BinningProcess(list(x), categorical_variables=list(x.select_dtypes(exclude="number")))
    # By default every missing value would get a weight of evidence of zero.
    return Scorecard(binning, LogisticRegression(max_iter=1000)).fit(
        x, y, metric_missing="empirical"
    )


def peer(fit, name: str, is_screened: bool) -> tuple[float, float]:
    """(test AUC, CPU seconds), from every field or from those that cellpipe's screening keeps."""
    label, sides = public_tables.TABLES[name].label, public_tables.load(name)
    fields = list(sides["train"].columns.drop(label))
    if is_screened and len(fields) > WIDE:
        with tempfile.TemporaryDirectory() as root:
            run_through(work := whole_run.started(root, sides, label, 0, []), "screen")
            fields = work.manifest("screen")["fields"]
    (x, y), (new_x, new_y) = (
        (rows[fields], rows[label].isin([1, "yes"]).to_numpy(int))
        for rows in (sides["train"], sides["test"])
    )
    with warnings.catch_warnings(action="ignore"):
        began = time.process_time()
        model = fit(x, y)
        seconds = time.process_time() - began
        return roc_auc_score(new_y, model.predict_proba(new_x)[:, 1]), seconds


def accuracy(pool: Executor, names: list[str], every_field: bool) -> None:
    kinds = (ebm, not every_field), (optbinnings, False)
    peers = {n: [pool.submit(peer, fit, n, screened) for fit, screened in kinds] for n in names}
    runs = {name: pool.submit(ours, name) for name in names}
    table(
        "Test AUC and CPU seconds",
        *("Table", "Scorecard", "EBM", "optbinning", "Scorecard s", "EBM s", "optbinning s"),
        "Scorecard's fields and pairs",
    )
    every = []
    for name in names:
        figures, genome, *_ = runs[name].result()
        own = figures["test"]["auc"], figures["seconds"]
        every.append(np.transpose([own, *(job.result() for job in peers[name])]))
        line(name, *_cells(every[-1]), f"{len(genome.inputs)} and {len(genome.interactions)}")
    line("mean", *_cells(np.mean(every, axis=0)), "")


def _cells(figures: np.ndarray) -> list[str]:
    return [*(f"{auc:.4f}" for auc in figures[0]), *(f"{seconds:,.0f}" for seconds in figures[1])]


def monotone(model: str) -> list[str]:
    """On credit, free and with the three counts of late payments monotone."""
    rising = "monotone=" + ",".join(f"{name}=up" for name in LATE)
    runs = (ours("credit", f"model={model}", *more) for more in ([], [rising]))
    return [model, *(f"{run.figures['test']['auc']:.4f}" for run in runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "credit"])
    parser.add_argument("--tables", nargs="+", choices=list(public_tables.TABLES))
    parser.add_argument("--every-field", action="store_true", help="for EBM; it takes hours")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not public_tables.DATA.is_dir():
        print("The public tables are not here: set CELLPIPE_SHARED.")
        return
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        if options.only in (None, "accuracy"):
            accuracy(pool, options.tables or TABLES, options.every_field)
        if options.only in (None, "credit"):
            table("Credit: --monotone", "Model", "Test AUC", "Monotone")
            for cells in pool.map(monotone, ["scorecard", "cell"]):
                line(*cells)


if __name__ == "__main__":
    main()
