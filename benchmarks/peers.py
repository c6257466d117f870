"""DeepFM, DCNv2 and xDeepFM beside DeepCTR-Torch's: python benchmarks/peers.py

The peer runs in an environment of its own, which is made on first use. Both sides get the same
rows, buckets, layer sizes and batch size, and one core.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
import torch

import public_tables
from cellpipe import settings
from cellpipe.evaluation import metrics
from cellpipe.models.network_model import build
from cellpipe.networks import dcn, xdeepfm
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.preparation.splitting.sides import SIDES
from cellpipe.records.genome import Genome
from cellpipe.training import trainer
from cellpipe.training.batches import first_rows
from cellpipe_components.steps import preparation
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from markdown_tables import line, table

PACKAGES = ["deepctr-torch==0.3.0", f"torch=={torch.__version__.partition('+')[0]}", "requests"]
MODELS, SEEDS = ("deepfm", "dcnv2", "xdeepfm"), 3
CPU = torch.device("cpu")


def prepared(name: str, folder: Path) -> EncodedTable:
    files = [str(folder / f"{side}.parquet") for side in SIDES]
    for rows, file in zip(public_tables.load(name).values(), files, strict=True):
        rows.to_parquet(file, index=False)
    run_settings = settings.load(label=public_tables.TABLES[name].label)
    work = Work.start(str(folder), Request.of(run_settings, *files))
    run_through(work, "encode")
    return preparation.encoded_table(work)


def ours(encoded: EncodedTable, model: str, seed: int) -> tuple[float, float]:
    """(test AUC, rows a second). The time includes the checks on the validation rows."""
    fields, run_settings = encoded.fields, settings.load(label="y", model=model, seed=seed)
    train, valid, test = (encoded.side(side, fields) for side in SIDES)
    network, began = build(fields, Genome([], []), run_settings), time.process_time()
    trained, history = trainer.Trainer(fields, run_settings).train(network, train, valid)
    speed = history.rows_seen / (time.process_time() - began)
    return metrics.figures(*trainer.score(trained, test, CPU))["auc"], speed


def theirs(encoded: EncodedTable, model: str, python: Path, folder: Path) -> list[list[float]]:
    arrays = {}
    for side in SIDES:
        rows = first_rows(encoded.side(side, encoded.fields), CPU, encoded.split.rows(side))
        arrays |= {f"{side}_x": rows.codes.numpy(), f"{side}_y": rows.labels.numpy()}
    np.savez(folder / "rows.npz", **arrays)
    options = settings.load(label="y").retrain
    task = {
        "model": model,
        "sizes": [field.size for field in encoded.fields],
        "embedding": options.embedding_size,
        "hidden": options.hidden,
        "crosses": dcn.LAYERS,
        "maps": xdeepfm.MAPS,
        "batch": trainer.batch_size(options, encoded.split.rows("train")),
        "seeds": SEEDS,
    }
    script = Path(__file__).with_name("peer_deepctr.py")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [python, script, folder / "rows.npz", json.dumps(task)]
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["bank", "amazon"])
    parser.add_argument("--environment", type=Path, default=Path(".venv/peer"))
    options = parser.parse_args()
    python = options.environment / "bin/python"
    if not python.exists():
        venv.create(options.environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
    torch.set_num_threads(1)
    table(
        "Means of three seeds",
        *("Table", "Model", "AUC", "DeepCTR-Torch", "Lead", "Rows a second", "Times the peer's"),
    )
    for name in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            encoded = prepared(name, Path(folder))
            for model in MODELS:
                auc, speed = np.mean([ours(encoded, model, seed) for seed in range(SEEDS)], axis=0)
                peer_auc, peer_speed = np.mean(theirs(encoded, model, python, Path(folder)), axis=0)
                aucs = f"{auc:.4f}", f"{peer_auc:.4f}", f"{auc - peer_auc:+.4f}"
                line(name, model, *aucs, f"{speed:,.0f}", f"{speed / peer_speed:.1f}")


if __name__ == "__main__":
    main()
