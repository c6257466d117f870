"""An outside judge of pairs: boosted trees that are one table for each field and each pair."""

from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
from scipy import special
from sklearn.metrics import roc_auc_score

SCANNED_FIELDS, SCANNED_BINS, SCANNED_PAIRS = 25, 6, 12
_TREES = {
    "objective": "binary",
    "learning_rate": 0.06,
    "lambda_l2": 20,
    "max_bin": 63,
    "verbose": -1,
    "deterministic": True,
    "force_col_wise": True,
}


def as_numbers(sides: dict[str, pd.DataFrame], label: str, all_categories: bool) -> tuple:
    """(x, y) by side. A category becomes its label rate: for a training row, in the other folds."""
    y = {side: rows[label].isin([1, "yes"]).to_numpy(float) for side, rows in sides.items()}
    x = {side: rows.drop(columns=label).reset_index(drop=True) for side, rows in sides.items()}
    folds, mean = np.random.default_rng(0).integers(5, size=len(y["train"])), y["train"].mean()

    def rates(known: pd.Series, labels: np.ndarray, asked: pd.Series) -> np.ndarray:
        totals = pd.Series(labels).groupby(known.to_numpy()).agg(["sum", "size"])
        smoothed = (totals["sum"] + 10 * mean) / (totals["size"] + 10)
        return special.logit(asked.map(smoothed).fillna(mean).to_numpy(float))

    for name, column in list(x["train"].items()):
        if all_categories or not pd.api.types.is_numeric_dtype(column):
            unleaked = np.empty(len(column))
            for fold in (folds == number for number in range(5)):
                unleaked[fold] = rates(column[~fold], y["train"][~fold], column[fold])
            for side in ("valid", "test"):
                x[side][name] = rates(column, y["train"], x[side][name])
            x["train"][name] = unleaked
    return x, y


class AdditiveTrees:
    """Fits the single fields at once."""

    def __init__(self, sides: dict[str, pd.DataFrame], label: str, all_categories: bool) -> None:
        self.x, self.y = as_numbers(sides, label, all_categories)
        self.names = list(self.x["train"])
        prior = special.logit(self.y["train"].mean())
        start = {side: np.full(len(y), prior) for side, y in self.y.items()}
        singles = [[name] for name in self.names]
        self.logits, self.gains = self._boosted(start, singles, {"num_leaves": 4})

    def auc(self, pairs: list[tuple[str, str]], side: str = "test") -> float:
        """With trees on those pairs added: the mean of five draws, as they split at random."""
        if not pairs:
            return roc_auc_score(self.y[side], self.logits[side])
        options = ({"num_leaves": 8, "extra_trees": True, "seed": seed} for seed in range(5))
        logits = (self._boosted(self.logits, pairs, one)[0][side] for one in options)
        return float(np.mean([roc_auc_score(self.y[side], one) for one in logits]))

    def scanned(self) -> list[tuple[str, str]]:
        """The plain scan's best pairs: Σ G² / (H + 5) over a pair's cells, less their number."""
        expected = special.expit(self.logits["train"])
        amounts = self.y["train"] - expected, expected * (1 - expected)
        bins = {}
        for name in sorted(self.names, key=lambda name: -self.gains[name])[:SCANNED_FIELDS]:
            column = self.x["train"][name].fillna(self.x["train"][name].min() - 1)
            edges = np.quantile(column, np.arange(1, SCANNED_BINS) / SCANNED_BINS)
            bins[name] = np.searchsorted(edges, column)

        def score(pair: tuple[str, str]) -> float:
            cells = bins[pair[0]] * SCANNED_BINS + bins[pair[1]]
            slope, curvature = (np.bincount(cells, amount) for amount in amounts)
            return (slope**2 / (curvature + 5)).sum() - np.count_nonzero(curvature)

        return sorted(combinations(bins, 2), key=score, reverse=True)[:SCANNED_PAIRS]

    def _boosted(self, start: dict, groups: list, options: dict) -> tuple[dict, dict]:
        """(each side's logits, each field's gain), with each tree confined to one group."""
        names = list(dict.fromkeys(name for group in groups for name in group))
        x = {side: rows[names].to_numpy(float) for side, rows in self.x.items()}
        train = lightgbm.Dataset(x["train"], self.y["train"], init_score=start["train"])
        valid = train.create_valid(x["valid"], self.y["valid"], init_score=start["valid"])
        constraints = [[names.index(name) for name in group] for group in groups]
        model = lightgbm.train(
            _TREES | options | {"interaction_constraints": constraints},
            train,
            3000,
            [valid],
            callbacks=[lightgbm.early_stopping(100, verbose=False)],
        )
        logits = {side: start[side] + model.predict(x[side], raw_score=True) for side in x}
        return logits, dict(zip(names, model.feature_importance("gain"), strict=True))
