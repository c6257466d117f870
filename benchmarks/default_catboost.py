"""CatBoost with its defaults."""

import catboost
import pandas as pd

from cellpipe.evaluation import metrics


def figures(train: pd.DataFrame, test: pd.DataFrame, label: str, ids: list[str], seed: int) -> dict:
    fields = train.drop(columns=label)
    texts = fields.select_dtypes(exclude=["number", "datetime"])
    categories = list(dict.fromkeys([*ids, *texts]))

    def pool(rows: pd.DataFrame) -> catboost.Pool:
        cells = rows[fields.columns].assign(**{name: rows[name].map(str) for name in categories})
        cells = cells.astype(dict.fromkeys(fields.select_dtypes("datetime"), "int64"))
        return catboost.Pool(cells, rows[label].isin([1, "yes"]).astype(int), categories)

    model = catboost.CatBoostClassifier(
        random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False
    ).fit(pool(train))
    logits = model.predict(tested := pool(test), prediction_type="RawFormulaVal", thread_count=1)
    return metrics.figures(logits, tested.get_label().astype(float))
