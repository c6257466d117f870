"""What reasons cost on the command line, on credit's rows: python benchmarks/reasons.py"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import public_tables
import whole_run
from cellpipe_serving import reasons
from cellpipe_serving.predictor import Predictor
from markdown_tables import line, table

COMPARED_ROWS = 4000


def seconds(*words: object) -> float:
    """Of CPU."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("cellpipe"), "predict", *words, "--engine", "local"]
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def agreement(onnx: Path, rows: pd.DataFrame) -> list[str]:
    """Of three reasons, with the first three of all the fields'."""
    predictor = Predictor(str(onnx))
    feed = predictor.feed(predictor.of_frame(rows))
    few, every = (
        reasons.strongest(predictor, feed, reasons.Asked(k)) for k in (3, len(predictor.fields))
    )
    names = [f"reason_{at}" for at in (1, 2, 3)]
    same = [np.mean(np.equal(few[name].to_pylist(), every[name].to_pylist())) for name in names]
    sizes = [sum(np.abs(one[f"{name}_effect"]).sum() for name in names) for one in (few, every)]
    return [", ".join(f"{share:.0%}" for share in same), f"{sizes[0] / sizes[1]:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", nargs="+", type=Path, help="runs' folders, in place of training")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    sides, label = public_tables.load("credit"), public_tables.TABLES["credit"].label
    table(
        f"CPU seconds for {options.rows:,} rows",
        *("Model", "predict", "--explain 3", "Ratio", "Same reasons", "Their effects"),
    )
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "rows.parquet"), Path(folder, "scores.csv")
        sides["test"].sample(options.rows, replace=True, random_state=0).to_parquet(data)
        files = [run / "model.onnx" for run in options.runs or []]
        for model in [] if files else ["scorecard", "cell"]:
            files.append(onnx := Path(folder, model, "model.onnx"))
            onnx.parent.mkdir()
            onnx.write_bytes(whole_run.run(sides, label, 0, [f"model={model}"]).onnx)
        for onnx in files:
            plain, explained = (seconds(onnx, data, "--out", out, "--explain", k) for k in (0, 3))
            times = f"{plain:.1f}", f"{explained:.1f}", f"{explained / plain:.1f}"
            line(onnx.parent.name, *times, *agreement(onnx, sides["test"][:COMPARED_ROWS]))


if __name__ == "__main__":
    main()
