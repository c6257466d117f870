"""Rare ids, a quick run, and growth with the rows: python benchmarks/history_fields.py"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import public_tables
import tuned_lightgbm
import whole_run
from cellpipe import settings
from cellpipe.evaluation import metrics
from cellpipe.preparation.splitting.sides import SIDES
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from markdown_tables import line, table
from meter import Usage, measured
from planted import recurring_ids

SEEDS, PART_ROWS = range(3), 250_000


def by_hand(sides: dict[str, pd.DataFrame]) -> float:
    """The test AUC of the user's smoothed rate, with the weight that is best on validation."""
    train = sides["train"]
    totals = train.groupby("user").y.agg(["sum", "size"])

    def auc(side: str, weight: float) -> float:
        rates = (totals["sum"] + weight * train.y.mean()) / (totals["size"] + weight)
        rows = sides[side]
        return metrics.auc(rows.user.map(rates).fillna(train.y.mean()), rows.y)

    return auc("test", max((1, 2, 3, 5, 10), key=lambda weight: auc("valid", weight)))


def rare_ids() -> None:
    def figures(seed: int) -> list[float]:
        frame = recurring_ids(150_000, 50_000, seed)
        shuffled = frame.assign(y=np.random.default_rng(seed).permutation(frame.y))
        side = np.digitize(np.arange(len(frame)) % 10, [7, 8])
        tables = [
            {name: rows[side == at] for at, name in enumerate(SIDES)}
            for rows in (frame.drop(columns="noise"), frame, shuffled)
        ]
        ours = [whole_run.run(one, "y", seed).figures["test"]["auc"] for one in tables]
        return [by_hand(tables[0]), *ours]

    header = "Rate by hand", "cellpipe", "With a noise id", "Shuffled labels"
    table("150,000 rows of 50,000 ids: test AUC, means of three seeds", *header)
    line(*(f"{auc:.4f}" for auc in np.mean([figures(seed) for seed in SEEDS], axis=0)))


def quick_run() -> None:
    sides = public_tables.load("bank")
    whole_run.run(sides, "y", 0, ["effort=0.1"])  # Loads the libraries and the kernels.
    ours = [whole_run.run(sides, "y", seed, ["effort=0.1"]).figures for seed in SEEDS]
    theirs = [tuned_lightgbm.figures(sides, "y", [], seed)["auc"] for seed in SEEDS]
    table("bank with effort=0.1", "Test AUC", "Tuned LightGBM's", "CPU seconds, warm (target: 5)")
    aucs = np.mean([one["test"]["auc"] for one in ours]), np.mean(theirs)
    line(*(f"{auc:.4f}" for auc in aucs), f"{np.mean([one['seconds'] for one in ours]):.1f}")


def write(folder: str, rows: int) -> None:
    Path(folder).mkdir()
    for part in range(rows // PART_ROWS):
        frame = recurring_ids(PART_ROWS, 2 * rows, part).drop(columns="noise")
        frame.to_parquet(f"{folder}/{part:05}.parquet", index=False, row_group_size=2**16)


def trees_on(data: str, root: str) -> Usage:
    given = settings.load(label="y", model="trees", engine="local")
    with measured() as usage:
        run_through(Work.start(root, Request.of(given, data)))
    return usage


def growth(rows: int) -> None:
    """Each run has a fresh process. Four rows in five have an id that no earlier one has."""
    table("`trees` on a table of ids", "Rows", "CPU seconds", "MB")
    usages = []
    for size in (rows, 10 * rows):
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as root, ProcessPoolExecutor(1, context) as pool:
            write(f"{root}/data", size)
            usages.append(pool.submit(trees_on, f"{root}/data", root).result())
        line(f"{size:,}", f"{usages[-1].cpu_seconds:.0f}", f"{usages[-1].own_mb:,.0f}")
    small, large = usages
    ratios = large.cpu_seconds / small.cpu_seconds, large.own_mb / small.own_mb
    line("Ratio (targets: 11× and 1.5×)", *(f"{ratio:.2f}×" for ratio in ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["ids", "quick", "growth"])
    parser.add_argument("--rows", type=int, default=1_250_000, help="the large table has ten times")
    options = parser.parse_args()
    if options.only in (None, "ids"):
        rare_ids()
    if options.only in (None, "quick") and public_tables.DATA.is_dir():
        quick_run()
    if options.only in (None, "growth"):
        growth(options.rows)


if __name__ == "__main__":
    main()
