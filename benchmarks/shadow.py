"""The server with a shadow, and with a worker killed: python benchmarks/shadow.py"""

import http.client
import json
import os
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import production
from cellpipe import CellClassifier
from cellpipe_components.registry import tracking
from markdown_tables import line, table

NAME, FIELDS, TURNS = "shadowed", 20, 3
CHAMPION, SHADOW = f"models:/{NAME}@champion", ("--shadow", f"models:/{NAME}@challenger")


class Answer(NamedTuple):
    id: int
    at: float
    version: str
    probability: float


def registered(folder: Path) -> tuple[list[dict], np.ndarray]:
    """(rows, their scores). Versions 1, 2 and 4 are one model, and 3 is broken."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(4000, FIELDS)).round(3)).add_prefix("x")
    y = random.logistic(frame.sum(axis=1) / 2 + frame.x0 * frame.x1) > 0
    for name in frame.columns[::4]:
        frame[name] = "v" + (frame[name] * 2).round().astype(str)
    model = CellClassifier(effort=0.1, settings={"keep": list(frame)}).fit(frame, y)
    model.save(folder / "sound")
    (folder / "broken").mkdir()
    (folder / "broken/model.onnx").write_bytes(b"cut short")
    with tracking.connected(""):
        tracking.client().create_registered_model(NAME)
        for kind in ("sound", "sound", "broken", "sound"):
            tracking.client().create_model_version(NAME, (folder / kind).as_uri())
    point("champion", 1)
    point("challenger", 2)
    return frame.to_dict("records"), model.predict_proba(frame)[:, 1]


def point(alias: str, version: int) -> None:
    with tracking.connected(""):
        tracking.client().set_registered_model_alias(NAME, alias, str(version))


def metric(port: int, name: str) -> float:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        lines = answer.read().decode().splitlines()
    return sum(float(one.split()[-1]) for one in lines if one.startswith(name))


@contextmanager
def under_load(port: int, rows: list[dict]) -> Iterator[tuple[list[Answer], list[Exception]]]:
    answers, failures, done, ids = list[Answer](), list[Exception](), threading.Event(), count()

    def ask(_: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while not done.is_set():
                row = rows[(at := next(ids)) % len(rows)] | {"id": at}
                try:
                    connection.request("POST", "/predict", json.dumps({"rows": [row]}))
                    told = json.load(connection.getresponse())
                    answers.append(Answer(at, time.time(), told["version"], *told["probability"]))
                except (OSError, http.client.HTTPException, KeyError) as error:
                    failures.append(error)
                    connection.close()

    with ThreadPoolExecutor(8) as pool:
        asking = pool.map(ask, range(8))
        try:
            yield answers, failures
        finally:
            done.set()
        list(asking)


def throughput(folder: Path, rows: list[dict]) -> None:
    flags = {"off": (), "on, with the log": (*SHADOW, "--log", str(folder / "fast"))}
    header = "Rows a request", "Shadow", "Requests a second", "Share", "CPU ms a request"
    table("Throughput (target: 45%)", *header, "Rows that the shadow scored")
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(production.server("cellpipe", "serve", CHAMPION, *more))
            for name, more in flags.items()
        }
        for size, requests in ((1, 1000), (100, 120)):
            some = (rows[at * size % len(rows) :][:size] for at in range(requests))
            bodies, turns = [json.dumps({"rows": one}).encode() for one in some], {}
            for _ in range(TURNS):
                for name, (port, process) in servers.items():
                    counter = 'cellpipe_shadow_rows_total{outcome="scored"}'
                    before = sum(process.cpu_times()[:2]), metric(port, counter)
                    rate, _ = production.load(port, "/predict", bodies)
                    time.sleep(0.6)  # For the last rows to be scored and logged.
                    after = sum(process.cpu_times()[:2]), metric(port, counter)
                    turns.setdefault(name, []).append(
                        (rate, *np.subtract(after, before) / requests)
                    )
            for name, own in turns.items():
                (rate, cpu, _), plain = np.median(own, axis=0), np.median(turns["off"], axis=0)[0]
                shares = (
                    f"{rate / plain:.0%}",
                    f"{1e3 * cpu:.2f}",
                    f"{np.mean(own, 0)[2] / size:.0%}",
                )
                line(str(size), name, f"{rate:,.0f}", *shares)


def mishaps(folder: Path, rows: list[dict], scores: np.ndarray) -> None:
    flags = *SHADOW, "--log", str(folder / "log"), "--workers", "2", "--poll-seconds", "0.5"
    with production.server("cellpipe", "serve", CHAMPION, *flags) as (port, process):
        while metric(port, "cellpipe_workers") < 2:
            time.sleep(0.2)
        with under_load(port, rows) as (answers, failures):
            for version in (2, 3, 4):
                point("challenger", version)
                time.sleep(2)
            failed = len(failures)
            workers = [one for one in process.children() if "spawn_main" in " ".join(one.cmdline())]
            max(workers, key=lambda one: len(one.net_connections())).kill()
            killed_at = time.time()
            time.sleep(2)
        time.sleep(1)
        dropped = metric(port, "cellpipe_log_dropped_rows_total")
    logged, told = pd.read_parquet(folder / "log"), pd.DataFrame(answers)
    differ = ~np.isclose(told.probability, scores[told.id % len(rows)], rtol=0, atol=1e-6)
    missing = told[~told.id.astype(str).isin(logged.id)]
    table("The shadow is swapped and broken, and then one of two workers is killed", "", "")
    line("Answers, and their versions", f"{len(told):,} of {sorted({*told.version})}")
    line("Failed before the kill, and unlike the champion's", f"{failed} and {differ.sum()}")
    line(
        "The shadow's versions in the log",
        ", ".join(sorted({*logged.shadow_version.fillna("none")})),
    )
    line("Rows missing, counted as dropped", f"{len(missing):,} and {dropped:,.0f}")
    line("Rows twice", str(logged.id.duplicated().sum()))
    oldest = killed_at - missing["at"].min() if len(missing) else 0
    line("Seconds from the oldest missing row to the kill (target: 1)", f"{oldest:.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ |= {"CELLPIPE_HOME": name, "MLFLOW_TRACKING_URI": f"sqlite:///{name}/mlflow.db"}
        rows, scores = registered(Path(name))
        throughput(Path(name), rows)
        mishaps(Path(name), rows, scores)


if __name__ == "__main__":
    main()
