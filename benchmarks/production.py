"""Retraining, serving and batch scoring, from the command line: python benchmarks/production.py"""

import argparse
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import public_tables
from cellpipe import synthetic
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.server import values
from markdown_tables import line, table
from meter import Usage, measured

HUAWEI, MODEL = public_tables.DATA / "huawei_digix_2pct", "models:/huawei/1"
CONNECTIONS, TURNS = 4, 3


def cellpipe(*words: object) -> Usage:
    with measured() as usage:
        subprocess.run(["cellpipe", *map(str, words)], check=True, capture_output=True)
    return usage


def retraining(folder: Path, name: str, data: Path, *flags: str) -> None:
    whole = cellpipe("run", data, "--name", name, "--out", folder / name, *flags).seconds
    again = cellpipe("retrain", data, "--name", name, "--out", folder / "new", "--force").seconds
    line(name, f"{whole:.0f}", f"{again:.0f}", f"{again / whole:.2f}")


@contextmanager
def server(*command: str) -> Iterator[tuple[int, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    process = psutil.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet)
    try:
        while process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield port, process
    finally:
        for member in [*process.children(recursive=True), process]:
            member.kill()


def load(port: int, path: str, bodies: list[bytes]) -> tuple[float, list[float]]:
    """(requests a second, their latencies). Each connection waits for one answer at a time."""

    def ask(share: list[bytes]) -> list[float]:
        seconds = []
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for body in share:
                began = time.perf_counter()
                connection.request("POST", path, body, {"Content-Type": "application/json"})
                answer = connection.getresponse()
                if b"probability" not in (text := answer.read()):
                    raise SystemExit(f"{path} answered {answer.status}: {text!r}")
                seconds.append(time.perf_counter() - began)
        return seconds

    began = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        shares = list(pool.map(ask, [bodies[at::CONNECTIONS] for at in range(CONNECTIONS)]))
    return len(bodies) / (time.perf_counter() - began), [s for share in shares for s in share]


def serving(rows: list[dict]) -> None:
    def bodies(key: str, start: int, count: int) -> list[bytes]:
        return [json.dumps({key: [row]}).encode() for row in rows[start : start + count]]

    with (
        server("cellpipe", "serve", MODEL) as (ours, process),
        server("mlflow", "models", "serve", "-m", MODEL, "--env-manager", "local") as (theirs, _),
    ):
        rivals = {
            "mlflow models serve": (theirs, "/invocations", "dataframe_records"),
            "cellpipe serve": (ours, "/predict", "rows"),
        }
        turns: dict[str, list] = {name: [] for name in rivals}
        for turn in range(TURNS + 1):
            for name, (port, path, key) in rivals.items():
                turns[name].append(load(port, path, bodies(key, 1000 * turn, 1000)))
        table("One row a request (target: 10×)", "Server", "Requests a second", "p50 ms", "p99 ms")
        for name, (_, *timed) in turns.items():
            rates, seconds = zip(*timed, strict=True)
            milliseconds = np.percentile(seconds, [50, 99]) * 1e3
            line(name, f"{np.median(rates):,.0f}", *(f"{ms:.1f}" for ms in milliseconds))

        table("The server's memory (target: flat)", "Further requests", "MB")
        for done in range(0, 100_001, 25_000):
            if done:
                load(ours, "/predict", bodies("rows", done - 25_000, 25_000))
            line(f"{done:,}", f"{process.memory_info().rss / 1e6:.1f}")


def inside_onnxruntime(model: Path, rows: list[dict]) -> None:
    predictor, seconds = Predictor(str(model), threads=1), []
    inputs, schema = predictor.inputs.inputs, predictor.schema
    for row in rows:
        feed = {one.name: values.to_array(one, [row[one.column]], schema) for one in inputs}
        began = time.perf_counter()
        predictor.run(feed)
        seconds.append(time.perf_counter() - began)
    table("One row inside onnxruntime (target: 0.5 ms)", "p50 ms", "p99 ms")
    line(*(f"{ms:.2f}" for ms in np.percentile(seconds, [50, 99]) * 1e3))


def batch(folder: Path, frame: pd.DataFrame) -> None:
    header = "File", "Engine", "Rows", "Seconds", "Largest Python process, MB"
    table("Batch scoring (targets: 11× the time, 1.5× the memory)", *header)
    for copies in (1, 10):
        rows = pd.concat([frame] * copies)
        rows.to_parquet(folder / f"{copies}.parquet", index=False, row_group_size=100_000)
        rows.to_csv(folder / f"{copies}.csv", index=False)
    for ending, engine in (("csv", "local"), ("parquet", "local"), ("parquet", "spark")):
        for copies in (1, 10):
            flags = "--keys", "uid", "--engine", engine, "--out", folder / f"scores.{ending}"
            used = cellpipe("predict", folder / "huawei", folder / f"{copies}.{ending}", *flags)
            figures = len(frame) * copies, used.seconds, used.worker_mb
            line(ending, engine, *(f"{figure:,.0f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-serving", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CELLPIPE_HOME": name,
            "MLFLOW_TRACKING_URI": f"sqlite:///{name}/mlflow.db",
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }
        if not options.only_serving:
            table("Retraining (target: half)", "Table", "run, seconds", "retrain, seconds", "Ratio")
            synthetic.write(f"{name}/wide", 250_000, 0)
            retraining(folder, "synthetic", folder / "wide", "--label", synthetic.LABEL)
        if not HUAWEI.is_dir():
            print("\nThe public tables are not here: set CELLPIPE_SHARED.")
            return
        flags = "--label", "label", "--time-column", "pt_d"
        if options.only_serving:
            cellpipe("run", HUAWEI, "--name", "huawei", "--out", folder / "huawei", *flags)
        else:
            retraining(folder, "huawei", HUAWEI, *flags)
        frame = public_tables.load("huawei")["train"][:400_000].drop(columns="label")
        rows = frame[:100_000].to_dict("records")
        serving(rows)
        inside_onnxruntime(folder / "huawei/model.onnx", rows[:5000])
        if not options.only_serving:
            batch(folder, frame)


if __name__ == "__main__":
    main()
