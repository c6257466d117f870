"""LightGBM, as the best on validation of three settings."""

import lightgbm
import pandas as pd

from cellpipe.evaluation import metrics
from cellpipe.labels.objective import BINARY, MultiClass
from cellpipe.training import boosting

METRICS = {
    "binary": {"auc": ("auc", max), "binary_logloss": ("logloss", min)},
    "multiclass": {"multi_logloss": ("logloss", min)},
}


def figures(sides: dict[str, pd.DataFrame], label: str, all_categories: bool, seed: int) -> dict:
    """Test AUC and log loss, each from the setting and round that is best at it on validation."""
    fields = sides["train"].drop(columns=label)
    kinds = {
        name: pd.CategoricalDtype(column.dropna().unique())
        for name, column in fields.items()
        if all_categories or not pd.api.types.is_numeric_dtype(column)
    }

    def known(rows: pd.DataFrame) -> pd.DataFrame:
        seen = {n: rows[n].where(rows[n].isin(k.categories)).astype(k) for n, k in kinds.items()}
        return rows[fields.columns].assign(**seen)

    x = {side: known(rows) for side, rows in sides.items()}
    y = {side: rows[label].isin([1, "yes"]).to_numpy(float) for side, rows in sides.items()}
    objective, classes = BINARY, sorted(sides["train"][label].unique())
    if len(classes) > 2:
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
        logits = model.predict(x["test"], raw_score=True, num_iteration=rounds)
        test_figures[name] = metrics.figures(logits, y["test"], objective)[name]
    return test_figures
