"""Store a release's specimens: python tests/released/freeze.py tests/released/VERSION

Run it once, with that release installed. It uses the public surface alone.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PROGRAM = Path(sys.executable).with_name("cellpipe")
SMALL = {"dna.steps": 120, "genome.steps": 120, "retrain.steps": 200, "embedding_size": 4}
SMALL |= {"retrain.members": 2, "retrain.embedding_size": 4, "genome.sparsity": 0.2}
FLAGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
FLAGS += ["--set", "retrain.hidden=[8]", "--set", "input.lists.tags=|", "--name", "released"]
BINARY = ["--label", "bought", "--drop", "spent,tier"]
REGRESSION = ["--label", "spent", "--drop", "bought,tier", "--objective", "regression"]
RUNS = {
    "run": BINARY,
    "regression": REGRESSION,
    "scorecard": [*BINARY, "--model", "scorecard", "--categorical", "owner"],
    "classes": ["--label", "tier", "--drop", "bought,spent", "--objective", "multiclass"],
}
WORDS = ["late", "fee", "called", "about", "card", "moved", "house", "new", "job", "asked"]


def table(rows=2500):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.1, np.nan, random.normal(45, 12, rows).round()),
            "city": random.choice(["Oslo", "Köln", "Lyon", ""], rows),
            "joined": [f"2024-03-{day:02}" for day in random.integers(1, 29, rows)],
            "tags": ["|".join(random.permutation(list("abc"))[: n % 3]) for n in range(rows)],
        }
    )
    older, day = (frame.age.fillna(45) - 45) / 12, frame.joined.str[-2:].astype(int)
    income, owner = random.lognormal(7, 0.6, rows), random.random(rows) < 0.4
    opened = pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 1500, rows), "D")
    notes = pd.Series([" ".join(random.permutation(WORDS)[:4]) for _ in range(rows)])
    logit = older * np.where(frame.city == "Oslo", 3, -1) + day / 14 + frame.tags.str.contains("a")
    logit += 2 * (opened.weekday > 4) + 2 * notes.str.contains("late") - 1.5 * owner
    logit -= 1.5 * (np.log(income) - 7)
    return frame.assign(
        income=[f"${amount:,.2f}" for amount in income],
        owner=owner,
        opened=opened.strftime("%d/%m/%Y"),
        note=notes,
        bought=np.where(random.logistic(logit - 2) > 0, "yes", "no"),
        spent=(500 + 100 * random.normal(logit)).round(2),
        tier=pd.qcut(random.normal(logit), 3, ["bronze", "silver", "gold"]),
    )


def cellpipe(*words):
    subprocess.run([PROGRAM, *map(str, words)], check=True)


def broken_off(step, *words):
    """Kill a run once the step has written a checkpoint."""
    words += "--set", "checkpoint_seconds=0.02", "--work-root", f"work/{step}", "--out", "resumed"
    with subprocess.Popen([PROGRAM, "run", "table.csv", *words]) as process:
        while not list(Path("work", step).glob(f"*/{step}/checkpoint*")):
            assert process.poll() is None
            time.sleep(0.001)
        time.sleep(0.1)
        process.kill()
    assert not list(Path("work", step).glob(f"*/{step}/manifest.json")), "the kill came too late"


def freeze(folder):
    import mlflow

    from cellpipe import CellClassifier

    table().to_csv("table.csv", index=False)
    rows, scores = pd.read_csv("table.csv"), {}
    rows[:200].to_csv("rows.csv", index=False)
    for name, flags in RUNS.items():
        other = ["--name", name] * (name != "run")
        cellpipe("run", "table.csv", "--out", name, *FLAGS, *flags, *other)
        cellpipe("predict", name, "rows.csv", "--out", "scores.csv")
        for column, values in pd.read_csv("scores.csv").items():
            is_main = column in ("probability", "prediction") and name != "classes"
            scores[name if is_main else f"{name} {column}"] = values
    rows.assign(client=rows.index).to_csv("clients.csv", index=False)
    logged = "--keys", "client", "--log", "log"
    cellpipe("predict", "models:/released/1", "clients.csv", "--out", "scores.csv", *logged)
    for step, flags in (("dna", BINARY), ("genome", REGRESSION), ("retrain", BINARY)):
        broken_off(step, *FLAGS, *flags)

    mlflow.set_tracking_uri(f"sqlite:///{os.environ['CELLPIPE_HOME']}/mlflow.db")
    mlflow.artifacts.download_artifacts("models:/released/1", dst_path="registered")
    tags = mlflow.MlflowClient().get_model_version("released", "1").tags

    estimator = CellClassifier(settings=SMALL | {"retrain.hidden": [8]})
    estimator.fit(rows.drop(columns=["bought", "spent", "tier"]), rows.bought).save("estimator")
    scores["estimator"] = estimator.predict_proba(rows[:200])[:, 1]
    Path("estimator/pickled").write_bytes(pickle.dumps(estimator))

    folder.mkdir()
    for name in (*RUNS, "work", "registered", "estimator", "log"):
        shutil.make_archive(folder / name, "zip", name)
    for name in ("table.csv", "run/settings.yaml"):
        shutil.copy(name, folder)
    pd.DataFrame(scores).to_csv(folder / "scores.csv", index=False)
    (folder / "tags.json").write_text(json.dumps(tags, indent=2) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    if target.exists():
        sys.exit(f"{target} exists, and a specimen is never made again.")
    with tempfile.TemporaryDirectory(prefix="specimen-") as scratch:
        os.chdir(scratch)
        os.environ |= {"CELLPIPE_HOME": f"{scratch}/home", "MLFLOW_DISABLE_TELEMETRY": "true"}
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        freeze(target)
