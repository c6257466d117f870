"""LightGBM, as the best on validation of three settings."""

import lightgbm
import pandas as pd

SETTINGS = [
    {},
    {"num_leaves": 63, "min_data_per_group": 20},
    {
        "learning_rate": 0.03,
        "num_leaves": 15,
        "feature_fraction": 0.4,
        "cat_smooth": 50,
        "cat_l2": 50,
        "lambda_l2": 10,
    },
]


def logits(sides: dict[str, pd.DataFrame], label: str, all_categories: bool, seed: int) -> dict:
    """(logits, labels) for each side but the training rows."""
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
    models = [
        lightgbm.train(
            {"objective": "binary", "metric": "auc", "verbose": -1, "seed": seed, **own},
            train := lightgbm.Dataset(x["train"], y["train"]),
            num_boost_round=3000,
            valid_sets=[lightgbm.Dataset(x["valid"], y["valid"], reference=train)],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        for own in SETTINGS
    ]
    best = max(models, key=lambda model: model.best_score["valid_0"]["auc"])
    return {s: (best.predict(x[s], raw_score=True), y[s]) for s in sides if s != "train"}
