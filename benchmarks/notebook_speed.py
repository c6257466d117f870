"""Three folds of 15,000 bank rows, beside default LightGBM: python benchmarks/notebook_speed.py"""

import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.model_selection import cross_val_score

import public_tables
from cellpipe import CellClassifier
from markdown_tables import line, table

ROWS, SAMPLES = 15_000, 5


def folds(model: object, frame: pd.DataFrame) -> tuple[float, float]:
    """(seconds, AUC)."""
    began = time.perf_counter()
    areas = cross_val_score(model, frame.drop(columns="y"), frame.y, cv=3, scoring="roc_auc")
    return time.perf_counter() - began, areas.mean()


def main() -> None:
    warnings.simplefilter("ignore")
    bank = pd.concat(public_tables.load("bank").values())
    bank = bank.astype(dict.fromkeys(bank.select_dtypes("str"), "category"))
    models = {"LightGBM": LGBMClassifier(verbose=-1), "cellpipe": CellClassifier(effort=0.1)}
    samples = [bank.sample(ROWS, random_state=seed) for seed in range(SAMPLES + 1)]
    # The first sample pays for the imports.
    runs = np.array([[folds(model, rows) for model in models.values()] for rows in samples])
    seconds, areas = np.median(runs[1:, :, 0], axis=0), runs[1:, :, 1].mean(axis=0)
    table("Three folds", "Model", "Seconds", "Over LightGBM's", "AUC", "Seconds, the first time")
    for at, name in enumerate(models):
        times = f"{seconds[at]:.2f}", f"{seconds[at] / seconds[0]:.1f}"
        line(name, *times, f"{areas[at]:.4f}", f"{runs[0, at, 0]:.2f}")


if __name__ == "__main__":
    main()
