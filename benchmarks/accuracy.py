"""The paper's model on planted truths, and its ablations: python benchmarks/accuracy.py

Runs go side by side, one thread each.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import Executor, ProcessPoolExecutor

import numpy as np
import pandas as pd

import public_tables
import whole_run
from cellpipe.evaluation import metrics
from cellpipe.preparation.splitting.sides import SIDES
from markdown_tables import line, table
from planted import WEIGHTS, planted, poly2

SEEDS = range(3)
UNPRUNED = ["genome.enabled=false", "genome.max_pairs=null"]
ABLATIONS = {
    "Both": [],
    "No DNA search": ["dna.enabled=false"],
    "No genome search": UNPRUNED,
    "Neither": ["dna.enabled=false", *UNPRUNED],
    "No mutation": ["genome.mutate_chance=0"],
    "Plain MLP": ["dna.enabled=false", "genome.enabled=false", "genome.max_pairs=0"],
}


def run(sides: dict[str, pd.DataFrame], label: str, seed: int, assignments=()) -> dict:
    """The test figures and the pairs of one run."""
    done = whole_run.run(sides, label, seed, ["model=cell-network", *assignments])
    return done.figures["test"] | {"pairs": done.genome.interactions}


def cellpipe_on(name: str, seed: int, assignments=()) -> dict:
    return run(public_tables.load(name), public_tables.TABLES[name].label, seed, assignments)


def cellpipe_on_planted(kind: str, seed: int) -> list[str]:
    if kind.startswith("Paper"):
        truth = poly2(200_000, seed, switched="switched" in kind)
    else:
        weights = WEIGHTS if kind == "Five products" else np.array([])
        truth = planted(100_000, 16 + 6 * seed, seed, weights)
    frame, logit = truth.frame, truth.logit
    if kind == "Shuffled labels":
        frame = frame.assign(y=np.random.default_rng(seed).permutation(frame.y))
        logit = np.zeros_like(logit)
    side = np.digitize(np.arange(len(frame)) % 10, [8, 9])
    outcome = run({name: frame[side == at] for at, name in enumerate(SIDES)}, "y", seed)
    true = [pair for pair in outcome["pairs"] if frozenset([pair.left, pair.right]) in truth.pairs]
    best = metrics.figures(logit[side == 2], frame.y[side == 2].to_numpy())["auc"]
    return [
        *(kind, str(seed), str(frame.shape[1] - 1)),
        f"{sum(pair.operation.startswith('product') for pair in true)} of {len(truth.pairs)}",
        *(str(len(outcome["pairs"]) - len(true)), f"{outcome['auc']:.4f}", f"{best:.4f}"),
    ]


def mean(runs: list[dict], key: str) -> float:
    return float(np.mean([one[key] for one in runs]))


def auc_text(runs: list[dict]) -> str:
    return f"{mean(runs, 'auc'):.4f} ± {np.std([one['auc'] for one in runs], ddof=1):.4f}"


def pairs_text(runs: list[dict]) -> str:
    return f"{np.mean([len(one['pairs']) for one in runs]):.0f}"


def planted_truths(pool: Executor) -> None:
    table(
        "Planted tables",
        *("Table", "Seed", "Fields", "Planted pairs kept as products", "Other pairs", "AUC"),
        "True logit's",
    )
    runs = [("Five products", seed) for seed in range(5)]
    runs += [(kind, seed) for kind in ("Main effects only", "Shuffled labels") for seed in SEEDS]
    runs += [("Paper's", 0), ("Paper's, switched", 0)]
    for cells in pool.map(cellpipe_on_planted, *zip(*runs, strict=True)):
        line(*cells)


def ablations(pool: Executor, names: list[str]) -> None:
    table("Ablations: test AUC, log loss and pairs; means of three seeds", "Search", *names)
    jobs = {
        title: [
            [pool.submit(cellpipe_on, name, seed, assignments) for seed in SEEDS] for name in names
        ]
        for title, assignments in ABLATIONS.items()
    }
    for title, pending in jobs.items():
        tables = [[job.result() for job in seed_jobs] for seed_jobs in pending]
        line(title, *(f"{auc_text(r)}, {mean(r, 'logloss'):.4f}, {pairs_text(r)}" for r in tables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["planted", "ablations"])
    parser.add_argument("--tables", nargs="+", choices=list(public_tables.TABLES))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        if options.only in (None, "planted"):
            planted_truths(pool)
        if not public_tables.DATA.is_dir():
            print("\nThe public tables are not here: set CELLPIPE_SHARED.")
            return
        if options.only in (None, "ablations"):
            ablations(pool, options.tables or ["bank", "amazon", "credit"])


if __name__ == "__main__":
    main()
