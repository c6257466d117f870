"""LightGBM, as the best on validation of three settings."""

from collections.abc import Collection

import lightgbm
import numpy as np
import pandas as pd

from cellpipe.evaluation import metrics
from cellpipe.labels.objective import BINARY, OBJECTIVES, MultiClass
from cellpipe.training import boosting

METRICS = {
    "binary": {"auc": ("auc", max), "binary_logloss": ("logloss", min)},
    "multiclass": {"multi_logloss": ("logloss", min)},
    "regression": {"rmse": ("rmse", min)},
}
MOST_CLASSES = 20


def figures(
    sides: dict[str, pd.DataFrame],
    label: str,
    ids: Collection[str],
    seed: int,
    refits: bool = False,
) -> dict:
    """Each from the setting and round that is best at it on validation, and may be refitted."""
    fields = sides["train"].drop(columns=label)
    learnt = pd.concat([sides["train"], sides["valid"]]) if refits else fields
    kinds = {
        name: pd.CategoricalDtype(learnt[name].dropna().unique())
        for name, column in fields.items()
        if name in ids or not pd.api.types.is_numeric_dtype(column)
    }

    def known(rows: pd.DataFrame) -> pd.DataFrame:
        seen = {n: rows[n].where(rows[n].isin(k.categories)).astype(k) for n, k in kinds.items()}
        return rows[fields.columns].assign(**seen)

    x = {side: known(rows) for side, rows in sides.items()}
    y = {side: rows[label].isin([1, "yes"]).to_numpy(float) for side, rows in sides.items()}
    objective, classes = BINARY, sorted(sides["train"][label].unique())
    if len(classes) > MOST_CLASSES:
        objective = OBJECTIVES["regression"]
        y = {side: rows[label].to_numpy(float) for side, rows in sides.items()}
    elif len(classes) > 2:
        objective = MultiClass(tuple(classes))
        y = {side: pd.Index(classes).get_indexer(rows[label]) for side, rows in sides.items()}
    train = lightgbm.Dataset(x["train"], y["train"])
    valid = lightgbm.Dataset(x["valid"], y["valid"], reference=train)
    runs = []
    for candidate in boosting.CANDIDATES:
        curves = {}
        model = lightgbm.train(
            {
                "objective": objective.name,
                "num_class": objective.width,
                "metric": list(METRICS[objective.name]),
                "verbose": -1,
                "seed": seed,
                **candidate,
            },
            train,
            num_boost_round=3000,
            valid_sets=[valid],
            keep_training_booster=True,
            callbacks=[
                lightgbm.early_stopping(50, first_metric_only=True, verbose=False),
                lightgbm.record_evaluation(curves),
            ],
        )
        runs.append((model, curves["valid_0"]))
    test_figures = {}
    for metric, (name, best) in METRICS[objective.name].items():
        points = [(v, at, model) for model, curve in runs for at, v in enumerate(curve[metric], 1)]
        _, rounds, model = best(points, key=lambda point: point[0])
        if refits:
            both = pd.concat([x["train"], x["valid"]]), np.append(y["train"], y["valid"])
            model = refitted(model, both, rounds)
        logits = model.predict(x["test"], raw_score=True, num_iteration=rounds)
        test_figures[name] = metrics.figures(logits, y["test"], objective)[name]
    return test_figures


def refitted(model: lightgbm.Booster, examples: tuple, rounds: int) -> lightgbm.Booster:
    parameters = model.params | {"num_iterations": rounds}
    return lightgbm.train(parameters, lightgbm.Dataset(*examples))
