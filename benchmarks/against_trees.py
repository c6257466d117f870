"""The default model beside tuned LightGBM and default CatBoost: python benchmarks/against_trees.py

Runs go side by side, one thread each, and their seconds are CPU time.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import default_catboost
import public_tables
import tuned_lightgbm
from cellpipe.models.tree_members import RECIPES, TreeLearner
from markdown_tables import line, table
from whole_run import run

PEERS = {"LightGBM": tuned_lightgbm, "CatBoost": default_catboost}
SEEDS = 3
# It takes longer there than all the other runs together.
SLOW = ("CatBoost", "huawei")
MEMBERS = ("network", "trees", "cross_trees")


def whole(sides: dict[str, pd.DataFrame], label: str, seed: int) -> dict:
    return run(sides, label, seed).figures


def no_network(sides: dict[str, pd.DataFrame], label: str, seed: int) -> dict:
    return run(sides, label, seed, ["model=trees"]).figures


def no_history(sides: dict[str, pd.DataFrame], label: str, seed: int) -> dict:
    """The trees alone, where both kinds read the categories and neither reads history fields."""
    features = TreeLearner._features

    def plain(task, *rest):
        return features(replace(task, rates=[]), *rest)

    recipes = {name: replace(recipe, has_categories=True) for name, recipe in RECIPES.items()}
    with mock.patch.object(TreeLearner, "_features", plain), mock.patch.dict(RECIPES, recipes):
        return no_network(sides, label, seed)


OURS = {"no_history": no_history, "no_network": no_network, "cellpipe": whole}


def measure(folder: Path, tool: str, name: str, seed: int) -> dict:
    if not (path := folder / f"{tool}-{name}-{seed}.json").exists():
        sides, about = public_tables.load(name), public_tables.TABLES[name]
        if tool in PEERS:
            began = time.process_time()
            test = PEERS[tool].figures(sides, about.label, about.all_categories, seed)
            result = {"test": test, "seconds": time.process_time() - began}
        else:
            result = OURS[tool](sides, about.label, seed)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def mean(runs: list[dict], *keys: str) -> float:
    for key in keys:
        runs = [one[key] for one in runs]
    return float(np.mean(runs)) if runs else np.nan


def report(results: dict[str, dict[str, list[dict]]]) -> None:
    tools = "cellpipe", *PEERS
    for figure, best in (("auc", np.nanmax), ("logloss", np.nanmin)):
        table(f"Test {figure}", "Table", *tools, "Less the better peer's")
        rows = {}
        for name, runs in results.items():
            ours, *theirs = (mean(runs[tool], "test", figure) for tool in tools)
            rows[name] = [ours, *theirs, ours - best(theirs)]
        for name, (*values, lead) in (rows | {"mean": np.mean(list(rows.values()), 0)}).items():
            line(name, *(f"{value:.4f}" for value in values), f"{lead:+.4f}")
    table("CPU seconds", "Table", *tools)
    for name, runs in results.items():
        line(name, *(f"{mean(runs[tool], 'seconds'):.0f}" for tool in tools))
    table("Each member's own test AUC, and its share", "Table", *MEMBERS, "Blend", "Inputs")
    for name, runs in results.items():
        members = [one["members"] for one in runs["cellpipe"]]
        line(
            name,
            *(
                f"{mean(members, m, 'test', 'auc'):.4f}, {mean(members, m, 'share'):.0%}"
                for m in MEMBERS
            ),
            f"{mean(runs['cellpipe'], 'test', 'auc'):.4f}",
            f"{mean(runs['cellpipe'], 'fields', 'final'):.0f}",
        )
    table("Test AUC with parts left out, first seed", "Table", *OURS)
    for name, runs in results.items():
        line(name, *(f"{runs[tool][0]['test']['auc']:.4f}" for tool in OURS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(public_tables.TABLES)
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--folder", type=Path, help="Keep results here, to go on after a break.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--slow-seeds", type=int, default=1, help="For CatBoost on Huawei.")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    seeds = dict.fromkeys(OURS, 1) | dict.fromkeys(["cellpipe", *PEERS], SEEDS)
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(options.workers, context) as pool,
    ):
        (folder := Path(options.folder or scratch)).mkdir(parents=True, exist_ok=True)
        jobs = {
            name: {
                tool: [
                    pool.submit(measure, folder, tool, name, seed)
                    for seed in range(options.slow_seeds if (tool, name) == SLOW else count)
                ]
                for tool, count in seeds.items()
            }
            for name in options.tables
        }
        report(
            {
                name: {tool: [job.result() for job in runs] for tool, runs in tools.items()}
                for name, tools in jobs.items()
            }
        )


if __name__ == "__main__":
    main()
