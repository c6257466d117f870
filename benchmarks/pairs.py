"""Whether the genome's pairs hold, and help other models: python benchmarks/pairs.py

Runs go side by side, one thread each.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import chain, combinations

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import QuantileTransformer

import public_tables
import tuned_lightgbm
import whole_run
from additive_trees import AdditiveTrees, as_numbers
from cellpipe import CellClassifier
from cellpipe.records.genome import Genome
from cellpipe_components.steps import preparation, publishing
from cellpipe_components.steps.run import run_through
from markdown_tables import line, table
from planted import hidden_pairs

SEEDS = range(3)
STABLE_ON = ["bank", "credit", "amazon", "huawei"]
USEFUL_ON = ["bank", "credit", "amazon", "santander"]
# (seed, the levels of the paired categories or 0 for numbers, the logit's constant).
WIDE = [(seed, levels, -0.75 * seed) for levels in (0, 6) for seed in range(5)]


def pairs_of(work) -> list[tuple[str, str]]:
    run_through(work, "genome")
    genome = Genome.read(work.path("genome", "genome.json"))
    return [(pair.left, pair.right) for pair in genome.interactions]


def on_a_wide_table(seed: int, levels: int, bias: float) -> list[str]:
    truth, seconds = hidden_pairs(40_000, 2257, seed, levels, bias), []
    sides = {"train": truth.frame[:35_000], "valid": truth.frame[35_000:]}
    with tempfile.TemporaryDirectory() as root:
        for rescue in (False, True):
            work = whole_run.started(root, sides, "y", seed, [f"profile.rescue={rescue}"])
            began = time.process_time()
            run_through(work, "encode")
            seconds.append(time.process_time() - began)
        rescued = sum(bool(entry.rescued_by) for entry in preparation.iv_table(work))
        pairs = set(map(frozenset, pairs_of(work)))
    return [
        *(f"categories of {levels}" if levels else "numbers", f"{truth.frame.y.mean():.0%}"),
        *(str(rescued), f"{len(pairs & truth.pairs)} of 3", str(len(pairs - truth.pairs))),
        f"{seconds[1] / seconds[0]:.2f}×",
    ]


def wide_tables(pool: Executor) -> None:
    table(
        "2257 fields and 35,000 training rows",
        *("Paired fields", "Positives", "Fields rescued", "Pairs found", "False pairs"),
        "Preparation's CPU time (target: 2×)",
    )
    for cells in pool.map(on_a_wide_table, *zip(*WIDE, strict=True)):
        line(*cells)


def found(name: str, seed: int, thinned: bool) -> list[tuple[str, str]]:
    """A thinned table lacks a random fifth of its training rows."""
    sides = public_tables.load(name)
    if thinned:
        sides["train"] = sides["train"].sample(frac=0.8, random_state=seed)
    with tempfile.TemporaryDirectory() as root:
        return pairs_of(whole_run.started(root, sides, public_tables.TABLES[name].label, seed, []))


def overlap(lists: list[list[tuple[str, str]]]) -> float:
    sets = [set(map(frozenset, pairs)) for pairs in lists]
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in combinations(sets, 2)]))


def stability(pool: Executor, names: list[str]) -> None:
    table(
        "Three seeds' pairs: mean Jaccard overlap (target: 0.7 on the same rows)",
        *("Table", "Pairs", "On the same rows", "On a random four fifths of the rows"),
    )
    jobs = {
        name: [[pool.submit(found, name, seed, thin) for seed in SEEDS] for thin in (False, True)]
        for name in names
    }
    for name, pending in jobs.items():
        same, thinned = ([job.result() for job in seeds] for seeds in pending)
        counts = ", ".join(str(len(pairs)) for pairs in same)
        line(name, counts, f"{overlap(same):.2f}", f"{overlap(thinned):.2f}")


def logistic_auc(sides: dict[str, pd.DataFrame], crosses: dict, name: str, side: str) -> float:
    """On normal scores of the fields and of the categories' rates. Crosses enter as they are."""
    known = public_tables.TABLES[name]
    x, y = as_numbers(sides, known.label, known.all_categories)
    scores = QuantileTransformer(output_distribution="normal", random_state=0).fit(x["train"])
    train, judged = (
        np.hstack([np.nan_to_num(scores.transform(x[s])).clip(-3, 3), crosses[s].to_numpy()])
        for s in ("train", side)
    )
    model = LogisticRegression(solver="newton-cholesky").fit(train, y["train"])
    return roc_auc_score(y[side], model.decision_function(judged))


def uses(name: str, side: str) -> list[list[float]]:
    """AUCs: of additive trees alone, with the genome's pairs and with the plain scan's; of a
    logistic regression without and with the crosses; and of LightGBM likewise."""
    known, sides = public_tables.TABLES[name], public_tables.load(name)
    with tempfile.TemporaryDirectory() as root:
        work = whole_run.started(root, sides, known.label, 0, ["model=cell-network"])
        pairs = pairs_of(work)
        run_through(work)
        publishing.publish(work)
        model = CellClassifier.load(work.out)
    judge = AdditiveTrees(sides, known.label, known.all_categories)
    extras = [
        {title: f(rows) for title, rows in sides.items()} for f in (lambda r: r[[]], model.crosses)
    ]

    def boosted(extra: dict, seed: int) -> float:
        joined = {title: rows.join(extra[title]) for title, rows in sides.items()}
        if known.all_categories:
            as_text = dict.fromkeys(sides["train"].columns.drop(known.label), str)
            joined = {title: rows.astype(as_text) for title, rows in joined.items()}
        return tuned_lightgbm.figures(joined | {"test": joined[side]}, known.label, [], seed)["auc"]

    return [
        [judge.auc(some, side) for some in ([], pairs, judge.scanned())],
        [logistic_auc(sides, extra, name, side) for extra in extras],
        [np.mean([boosted(extra, seed) for seed in SEEDS]) for extra in extras],
    ]


def usefulness(pool: Executor, names: list[str], side: str) -> None:
    table(
        f"What the pairs add to other models' {side} AUC",
        *("Table", "Additive trees", "With the genome's pairs", "With the plain scan's 12"),
        *("Logistic regression", "With crosses", "LightGBM", "With crosses"),
    )

    def show(name: str, models: list) -> None:
        cells = (
            [f"{alone:.4f}", *(f"{auc - alone:+.4f}" for auc in others)]
            for alone, *others in models
        )
        line(name, *chain(*cells))

    every = []
    for name, models in zip(names, pool.map(uses, names, [side] * len(names)), strict=True):
        show(name, models)
        every.append(models)
    show("mean", [np.mean(model, axis=0) for model in zip(*every, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["wide", "stability", "uses"])
    parser.add_argument("--tables", nargs="+", choices=list(public_tables.TABLES))
    parser.add_argument("--side", choices=["valid", "test"], default="test", help="tune on valid")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        if options.only in (None, "wide"):
            wide_tables(pool)
        if not public_tables.DATA.is_dir():
            print("\nThe public tables are not here: set CELLPIPE_SHARED.")
            return
        if options.only in (None, "stability"):
            stability(pool, options.tables or STABLE_ON)
        if options.only in (None, "uses"):
            usefulness(pool, options.tables or USEFUL_ON, options.side)


if __name__ == "__main__":
    main()
