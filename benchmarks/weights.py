"""A down-sampled table, weighted or with its base rate: python benchmarks/weights.py

Credit's training and validation rows lose three quarters of their negatives. Its test rows do not.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import public_tables
import whole_run
from cellpipe_serving.predictor import Predictor
from markdown_tables import line, table

LABEL = public_tables.TABLES["credit"].label
SEEDS = range(3)


def thinned(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows[(rows[LABEL] == 1) | (np.random.default_rng(seed).random(len(rows)) < 0.25)]


def weighted(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(weight=np.where(rows[LABEL] == 1, 1, 4))


def figures(sides: list[pd.DataFrame], test: pd.DataFrame, seed: int, *given: str) -> list[float]:
    named = dict(zip(("train", "valid"), sides, strict=True))
    model = Predictor(whole_run.run(named, LABEL, seed, ["split.test=0", *given]).onnx)
    scores = model.run(model.feed(model.of_frame(test)))
    labels = test[LABEL]
    return [scores.mean() / labels.mean(), roc_auc_score(labels, scores), log_loss(labels, scores)]


def main() -> None:
    *whole, test = public_tables.load("credit").values()
    rate, runs = pd.concat(whole)[LABEL].mean(), {}
    for seed in SEEDS:
        few = [thinned(rows, seed) for rows in whole]
        for title, sides, *given in [
            ("The whole table", whole),
            ("Down-sampled", few),
            ("With `--weight`", list(map(weighted, few)), "weight=weight"),
            ("With `--base-rate`", few, f"base_rate={rate}"),
        ]:
            runs.setdefault(title, []).append(figures(sides, test, seed, *given))
    table("Test figures", "Trained on", "Mean score over the true rate", "AUC", "Log loss")
    for title, results in runs.items():
        line(title, *(f"{figure:.4f}" for figure in np.mean(results, axis=0)))


if __name__ == "__main__":
    main()
