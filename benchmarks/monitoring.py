"""Monitoring's alerts, estimates, memory and log: python benchmarks/monitoring.py

NannyML runs in an environment of its own, which is made on first use.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import special
from sklearn.metrics import roc_auc_score

import drifting
import production
import public_tables
from cellpipe_components.monitor import monitoring
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_serving.predictor import Predictor
from drifting import LABEL
from markdown_tables import line, table
from meter import Usage

# NannyML imports statsmodels without asking for it, and does not know pandas 3's text.
PEER = ["nannyml==0.13.1", "statsmodels", "pyarrow", "pandas<3"]
SHIFTED_BY = {
    "credit": [drifting.USE, "age", "MonthlyIncome"],
    "bank": ["euribor3m", "age", "campaign"],
    "santander": ["var15", "saldo_var30", "num_var45_ult3"],
}


def trained(
    folder: Path, label: str, train: pd.DataFrame, valid: pd.DataFrame | None = None
) -> Path:
    folder.mkdir()
    flags = ["--label", label, "--out", folder / "run", "--name", folder.name]
    train.to_parquet(folder / "train.parquet", index=False)
    if valid is not None:
        valid.to_parquet(folder / "valid.parquet", index=False)
        flags += ["--valid", folder / "valid.parquet"]
    production.cellpipe("run", folder / "train.parquet", *flags)
    return folder / "run"


def scored(run: Path, frame: pd.DataFrame) -> pd.DataFrame:
    predictor = Predictor(str(run / "model.onnx"))
    return frame.copy().assign(probability=predictor.predict(predictor.of_frame(frame)))


def monitored(run: Path, data: Path, *flags: object) -> tuple[dict, Usage]:
    out = run.with_name("watch")
    used = production.cellpipe("monitor", run, data, "--time-column", "day", "--out", out, *flags)
    return json.loads((out / "monitor.json").read_text()), used


def saved(frame: pd.DataFrame, path: Path) -> Path:
    frame.to_parquet(path, index=False, row_group_size=2**17)
    return path


def faults(run: Path, later: pd.DataFrame) -> None:
    frame = drifting.year(later, drifting.SHUFFLED)
    result, _ = monitored(run, saved(frame, run.with_name("year.parquet")))
    table(f"A year with faults in {drifting.FAULTS}", "Period", "Alert", "Field")
    for alert in result["alerts"]:
        line(alert["period"], alert["kind"], alert["field"] or "")


def calm(run: Path, later: pd.DataFrame, periods: int = 200) -> None:
    random, sizes = np.random.default_rng(0), np.geomspace(200, 100_000, periods).astype(int)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(
        random.permutation(periods).repeat(sizes), "D"
    )
    frame = scored(run, later).sample(sizes.sum(), replace=True, random_state=0).assign(day=days)
    table("Periods with no change (target: alerts in 1%)", "Monitored", "Periods", "With an alert")
    for title, rows, flags in (
        ("With labels", frame, []),
        ("Without labels", frame.drop(columns=LABEL), []),
        ("With labels, by segment", frame, ["--by", drifting.HOUSEHOLD]),
    ):
        result, _ = monitored(
            run, saved(rows, run.with_name("calm.parquet")), "--every", "day", *flags
        )
        line(title, str(periods), str(len({alert["period"] for alert in result["alerts"]})))


def shifted(rows: pd.DataFrame, fields: list[str]) -> pd.DataFrame:
    """A month for each field and tilt. Rows are drawn by their values alone, never their labels."""
    months = []
    for name in fields:
        ranks = rows[name].rank(pct=True).fillna(0.5)
        for tilt in (-6, -3, 3, 6):
            day = pd.Timestamp(2025, 1 + len(months), 1)
            weights = special.expit(tilt * (ranks - 0.5))
            drawn = rows.sample(50_000, replace=True, weights=weights, random_state=len(months))
            months.append(drawn.assign(day=day))
    return pd.concat(months, ignore_index=True)


def estimates(folder: Path, python: Path) -> None:
    """Both are given the scores, and both know the labels of the validation rows alone."""
    header = ["Table", "Real AUC", "Mean error", "NannyML's", "Largest error", "NannyML's"]
    header += ["CPU seconds", "NannyML's estimate", "NannyML's with drift"]
    table("Estimated AUC under covariate shift (target: within 0.02)", *header)
    for name, fields in SHIFTED_BY.items():
        label, rows = public_tables.TABLES[name].label, pd.concat(public_tables.load(name).values())
        rows[label] = rows[label].isin([1, "yes"]).astype(int)
        side = np.random.default_rng(0).choice(3, len(rows), p=[0.4, 0.2, 0.4])
        train, valid, later = (rows[side == at] for at in range(3))
        run = trained(folder / name, label, train, valid)
        columns = Predictor(str(run / "model.onnx")).columns
        kept = [*columns, "probability", "day"]
        months = shifted(scored(run, later), fields)
        real = np.array([roc_auc_score(m[label], m.probability) for _, m in months.groupby("day")])
        data = saved(months[kept], run.with_name("months.parquet"))
        began = time.process_time()
        asked = monitoring.Asked(str(data), "day")
        result = monitoring.assess(
            Monitored.at(str(run / "model.onnx")), asked, {"engine": "local"}
        )
        seconds, ours = time.process_time() - began, [p["estimated_auc"] for p in result["periods"]]

        days = pd.to_datetime([f"2024-{1 + at * 6 // len(valid):02}" for at in range(len(valid))])
        reference = saved(
            scored(run, valid).assign(day=days)[[*kept, label]], run.with_name("r.parquet")
        )
        command = [
            python,
            Path(__file__).with_name("peer_nannyml.py"),
            reference,
            data,
            label,
            *columns,
        ]
        answer = subprocess.check_output(command, stderr=subprocess.DEVNULL)
        theirs, *peer_seconds = json.loads(answer.splitlines()[-1])
        errors = np.abs(np.array([ours, theirs]) - real)
        sizes = (f"{error:.4f}" for error in (*errors.mean(axis=1), *errors.max(axis=1)))
        times = (f"{one:.1f}" for one in (seconds, *peer_seconds))
        line(name, f"{real.min():.3f} to {real.max():.3f}", *sizes, *times)


def long(run: Path, later: pd.DataFrame, rows: int = 10_000_000, step: int = 500_000) -> None:
    """Rows in no order of time, with text keys, and labels in another order."""
    random, pool = np.random.default_rng(0), scored(run, later)
    pool = pa.Table.from_pandas(pool, preserve_index=False)
    drawn, order = random.integers(len(pool), size=rows), random.permutation(rows)
    for start in range(0, rows, step):
        places = np.arange(start, start + step)
        days = np.datetime64("2025-01-01") + random.integers(365, size=step)
        part = pool.take(drawn[places]).drop_columns(LABEL).append_column("day", pa.array(days))
        part = part.append_column("client", pa.array([f"c{at}" for at in places]))
        labels = {
            "client": [f"c{at}" for at in order[places]],
            LABEL: pool[LABEL].take(drawn[order[places]]),
        }
        parts = {
            "scored": part,
            "raw": part.drop_columns("probability"),
            "labels": pa.table(labels),
        }
        for name, content in parts.items():
            run.with_name(name).mkdir(exist_ok=True)
            pq.write_table(content, run.with_name(name) / f"{start:08}.parquet")
    table(
        f"{rows:,} rows (target: under 1 GB)",
        "Rows",
        "Engine",
        "Seconds",
        "Largest Python process, MB",
        "JVM, MB",
    )
    flags = "--labels", run.with_name("labels"), "--keys", "client", "--by", drifting.HOUSEHOLD
    for name, engine in (("scored", "local"), ("raw", "local"), ("scored", "spark")):
        result, used = monitored(run, run.with_name(name), *flags, "--engine", engine)
        assert sum(period["labelled"] for period in result["periods"]) == rows
        figures = used.seconds, used.worker_mb, used.java_mb
        line(name, engine, *(f"{figure:,.0f}" for figure in figures))


def log(run: Path, later: pd.DataFrame, turns: int = 9) -> None:
    rows = json.loads(later.assign(id=range(len(later)))[:3000].to_json(orient="records"))
    bodies, serve = (
        [json.dumps({"rows": [row]}).encode() for row in rows],
        ("cellpipe", "serve", str(run)),
    )
    logging = "--log", str(run.with_name("log")), "--log-seconds", "5"
    with (
        production.server(*serve) as (plain, _),
        production.server(*serve, *logging) as (logged, _),
    ):
        rates = [
            [production.load(port, "/predict", bodies) for port in (plain, logged)]
            for _ in range(turns + 1)
        ][1:]
    table("One row a request (target: 90% of the rate)", "Log", "Requests a second", "p99 ms")
    for title, timed in zip(("off", "on"), zip(*rates, strict=True), strict=True):
        per_second, seconds = zip(*timed, strict=True)
        line(title, f"{np.median(per_second):,.0f}", f"{1e3 * np.percentile(seconds, 99):.1f}")


def main() -> None:
    on_credit = {part.__name__: part for part in (faults, calm, long, log)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=[*on_credit, "estimates"])
    parser.add_argument("--environment", type=Path, default=Path(".venv/nannyml"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ |= {
            "CELLPIPE_HOME": folder,
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        }
        os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
        if chosen := [part for name, part in on_credit.items() if name in options.parts]:
            train, later = drifting.sides()
            run = trained(Path(folder, "households"), LABEL, train)
            for part in chosen:
                part(run, later)
        if "estimates" in options.parts:
            if not (python := options.environment / "bin/python").exists():
                venv.create(options.environment, with_pip=True)
                subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER], check=True)
            estimates(Path(folder), python)


if __name__ == "__main__":
    main()
