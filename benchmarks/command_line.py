"""`cellpipe compare` on one core, as a user would run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd


def compare(title: str, sides: dict[str, pd.DataFrame], folder: Path, *flags: object) -> dict:
    """Prints the table, and returns each model's figures."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for side, rows in sides.items():
        rows.to_parquet(folder / f"{side}.parquet", index=False)
        files += [f"--{side}"] * (side != "train") + [folder / f"{side}.parquet"]
    command = [Path(sys.executable).with_name("cellpipe"), "compare", *files, *flags]
    command += ["--out", folder / "out", "--tracking-uri", f"sqlite:///{folder}/mlflow.db"]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CELLPIPE_HOME": str(folder)}
    subprocess.run(list(map(str, command)), env=environment, check=True, stdout=sys.stderr)
    print(f"\n{title}\n\n{(folder / 'out/compare.md').read_text()}", flush=True)
    return json.loads((folder / "out/compare.json").read_text())["models"]
