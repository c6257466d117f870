"""The default model beside LightGBM, CatBoost and AutoGluon: python benchmarks/against_trees.py

Every tool gets all the rows but the test rows, and one thread. Seconds are CPU time. AutoGluon is
installed in an environment of its own, and its limit is by the clock, so keep the cores free.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
import venv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import default_catboost
import many_classes
import planted
import public_tables
import tuned_lightgbm
import whole_run
from cellpipe.evaluation import metrics
from cellpipe.models import interface
from cellpipe.records import run_folder
from cellpipe_components.steps import fitted
from cellpipe_components.steps.run import run_through
from cellpipe_serving.predictor import Predictor
from markdown_tables import line, table

PEERS, LONGER = ["LightGBM", "CatBoost", "AutoGluon"], 5
AUTOGLUON = ["torch==2.13.0", "autogluon.tabular[lightgbm,catboost,xgboost,fastai]", "pyarrow"]
OF_TWO_CLASSES = [*public_tables.TABLES, "hotels", "readmission"]
OTHERS = {"houses": "rmse", "diamonds": "logloss", "ratios": "auc"}


class Task(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    label: str
    ids: list[str]
    """The columns of numbers that the peers are told are categories. cellpipe is not."""
    settings: list[str]


def task(name: str) -> Task:
    if name == "ratios":
        frame, _ = planted.with_ratios(50_000)
        return Task(frame[:40_000], frame[40_000:], "y", [], [])
    if name == "diamonds":
        (*train, test), label = (one := many_classes.load(name, 0))[0].values(), one[1]
        return Task(pd.concat(train), test, label, [], ["objective=multiclass"])
    if about := public_tables.TABLES.get(name):
        *train, test = public_tables.load(name).values()
        ids = [column for column in test if about.all_categories and column != about.label]
        return Task(pd.concat(train), test, about.label, ids, [])
    folder = public_tables.DATA / name
    train, test = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
    ids = [column for column in test if column in ("agent", "company") or column.endswith("_id")]
    told = {"hotels": ["time_column=arrival"], "houses": ["objective=regression"]}
    return Task(train, test, "y", ids, told.get(name, []))


def ours(given: Task, seed: int, more: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as root:
        sides = {"train": given.train, "test": given.test}
        work = whole_run.started(root, sides, given.label, seed, given.settings + more)
        began = time.process_time()
        run_through(work)
        result = {"seconds": time.process_time() - began}
        result |= run_folder.read_metrics(work.path("evaluate"))
        model, encoded, *_ = fitted.load(work)
        rows, objective = encoded.side("test", model.fields), encoded.objective
        first = interface.scored(model, rows)
        # The trees alone keep their shares' proportion, or have even ones if neither has any.
        own = model.by_member(rows) | model.shipped.by_member(rows)
        shares = {name: one.share + 1e-9 for name, one in model.members.items() if "trees" in name}
        trees = np.average([own[name] for name in shares], 0, list(shares.values()))
        for name, scored in {"first": first, "trees": first._replace(outputs=trees)}.items():
            result[name] = metrics.main_figures(scored.restored(objective), objective)
        result["derived"] = [field.name for field in model.fields if field.transform]
        return result | _served(work.path("export", "model.onnx"), given.test)


def _served(uri: str, rows: pd.DataFrame) -> dict:
    predictor, seconds = Predictor(uri, threads=1), []
    for at in range(200):
        feed, began = predictor.feed(predictor.of_frame(rows[at : at + 1])), time.process_time()
        predictor.run(feed)
        seconds.append(time.process_time() - began)
    return {"ms": 1e3 * np.median(seconds), "mb": Path(uri).stat().st_size / 1e6}


def lightgbm(given: Task, seed: int) -> dict:
    """It is tuned on a tenth of the rows, which are the newest where there is a time."""
    is_timed = "arrival" in given.train
    rows = (
        given.train.sort_values("arrival")
        if is_timed
        else given.train.sample(frac=1, random_state=seed)
    )
    sides = {
        "train": rows[: -len(rows) // 10],
        "valid": rows[-len(rows) // 10 :],
        "test": given.test,
    }
    sides = {name: one.select_dtypes(exclude="datetime") for name, one in sides.items()}
    return tuned_lightgbm.figures(sides, given.label, given.ids, seed, refits=True)


def autogluon(given: Task, seconds: float, environment: Path) -> dict:
    if not (python := environment / "bin/python").exists():
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *AUTOGLUON], check=True)
    with tempfile.TemporaryDirectory() as root:
        for side, rows in (("train", given.train), ("test", given.test)):
            named = rows.assign(**{name: "id " + rows[name].map(str) for name in given.ids})
            named.to_parquet(f"{root}/{side}.parquet", index=False)
        script = Path(__file__).with_name("peer_autogluon.py")
        subprocess.run([python, script, root, given.label, str(seconds)], check=True)
        return json.loads(Path(root, "result.json").read_text())


def measure(options: argparse.Namespace, tool: str, name: str, seed: int) -> None:
    if (path := options.folder / f"{tool}-{name}-{seed}.json").exists():
        return
    given, began = task(name), time.process_time()
    if tool == "AutoGluon":
        seconds = LONGER * mean(stored(options.folder, "cellpipe", name), "seconds")
        result = autogluon(given, seconds, options.environment or options.folder / "autogluon")
    elif tool in PEERS:
        test = (
            lightgbm(given, seed)
            if tool == "LightGBM"
            else default_catboost.figures(*given[:4], seed)
        )
        result = {"test": test, "seconds": time.process_time() - began}
    else:
        result = ours(given, seed, [] if tool == "cellpipe" else [tool])
    path.write_text(json.dumps(result))


def stored(folder: Path, tool: str, name: str) -> list[dict]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob(f"{tool}-{name}-*.json"))]


def mean(runs: list[dict], *keys: str) -> float:
    for key in keys:
        runs = [one[key] for one in runs if key in one]
    return float(np.mean(runs)) if runs else np.nan


def report(folder: Path, tools: list[str]) -> None:
    names = [name for name in [*OF_TWO_CLASSES, *OTHERS] if stored(folder, "cellpipe", name)]
    table("Test AUC, RMSE or log loss (CPU seconds, seeds)", "Table", *tools)
    for name in names:
        figure, cells = OTHERS.get(name, "auc"), []
        for runs in (stored(folder, tool, name) for tool in tools):
            cells.append(
                f"{mean(runs, 'test', figure):.4f} ({mean(runs, 'seconds'):.0f}, {len(runs)})"
            )
        line(name, *cells)
    parts = "Network", "Trees", "Blend", "Before the refit"
    table("cellpipe's parts", "Table", *parts, "Inputs", "MB", "ms a row", "Derived")
    for name in names:
        runs, figure = stored(folder, "cellpipe", name), OTHERS.get(name, "auc")
        places = ("members", "network", "test"), ("trees",), ("test",), ("first",)
        line(
            name,
            *(f"{mean(runs, *place, figure):.4f}" for place in places),
            f"{mean(runs, 'fields', 'final'):.0f}",
            *(f"{mean(runs, one):.2f}" for one in ("mb", "ms")),
            ", ".join(runs[0]["derived"]),
        )
    frame, logits = planted.with_ratios(50_000)
    best = metrics.figures(logits[40_000:], frame.y[40_000:].to_numpy(float))["auc"]
    print(f"\nThe true logit of ratios has an AUC of {best:.4f}.")


def main() -> None:
    parser, names = argparse.ArgumentParser(description=__doc__), [*OF_TWO_CLASSES, *OTHERS]
    tools = ["cellpipe", *PEERS]
    parser.add_argument("--tables", nargs="*", choices=names, default=names)
    parser.add_argument("--tools", nargs="+", default=tools, help="Also a setting: derive=false.")
    parser.add_argument("--seeds", type=int, default=3, help="AutoGluon has one.")
    parser.add_argument("--folder", type=Path, help="Keep results here, to go on after a break.")
    parser.add_argument("--environment", type=Path, help="AutoGluon's. It is made if it is absent.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(options.workers, context) as pool,
    ):
        options.folder = options.folder or Path(scratch)
        options.folder.mkdir(parents=True, exist_ok=True)
        for tool in options.tools:
            jobs = [
                pool.submit(measure, options, tool, name, seed)
                for seed in range(1 if tool == "AutoGluon" else options.seeds)
                for name in options.tables
                if name in OF_TWO_CLASSES or tool not in PEERS[1:]
            ]
            for job in jobs:
                job.result()
        report(options.folder, list(dict.fromkeys([*tools, *options.tools])))


if __name__ == "__main__":
    main()
