"""*Yardsticks*, the models that are for comparison only: LightGBM, and scikit-learn's SVMs."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import MISSING, Field, spans
from cellpipe.labels.objective import Objective
from cellpipe.preparation.rows import Rows
from cellpipe.settings import Settings
from cellpipe.training import boosting, losses
from cellpipe.training.one_hot import one_hot
from cellpipe.training.svm import linear_svm

MOST_ROWS = {"lightgbm": 5_000_000, "svm": 1_000_000, "svm-poly": 10_000}
"""Of the training rows. A kernel's cost grows with their square."""
_LIST_VALUES = 64
_COSTS = (0.003, 0.03, 0.3)


class Yardstick(NamedTuple):
    score: Callable[[NDArray[Any]], Vector]
    """`features` to logits, or to a regression's standardised predictions."""
    bytes: int


def features(model: str, fields: Sequence[Field], rows: Rows) -> NDArray[Any]:
    """SVMs get the codes, and trees the numbers themselves, since they find their own buckets."""
    if model != "lightgbm":
        return rows.codes
    return np.column_stack([part.astype(np.float32) for part in _for_trees(fields, rows)])


def fit(
    train: Rows, valid: Rows, fields: Sequence[Field], objective: Objective, settings: Settings
) -> Yardstick:
    """The best of three settings on the validation rows, and calibrated there."""
    learnt, checked = ((features(settings.model, fields, one), *one[1:3]) for one in (train, valid))
    if settings.model == "lightgbm":
        widths = [
            min(f.size, _LIST_VALUES) if f.length and f.kind != "number" else 1 for f in fields
        ]
        starts = (np.cumsum(widths) - widths).tolist()
        coded = [starts[at] for at, f in enumerate(fields) if f.kind != "number" and not f.length]
        boosters = (
            boosting.fit(learnt, checked, settings, coded, num_class=objective.width, **one)
            for one in boosting.CANDIDATES
        )
        best = min(boosters, key=lambda booster: min(booster.best_score["valid_0"].values()))
        size = len(best.model_to_string())
        tried = [Yardstick(lambda x: np.asarray(best.predict(x, raw_score=True)), size)]
    else:
        tried = [_svm(train, fields, cost, objective, settings.model) for cost in _COSTS]
    fits = [
        losses.calibrated(Scored(one.score(checked[0]), *valid[1:3]), objective) for one in tried
    ]
    model, (scale, shift, _) = min(zip(tried, fits, strict=True), key=lambda one: one[1][2])
    return Yardstick(lambda x: scale * model.score(x) + shift, model.bytes)


def _for_trees(fields: Sequence[Field], rows: Rows) -> Iterator[NDArray[Any]]:
    """A list gives its mean, or the shares of its commonest values."""
    assert rows.numbers is not None
    of_numbers = iter(spans([field for field in fields if field.kind == "number"]))
    for field, span in zip(fields, spans(fields), strict=True):
        codes = rows.codes[:, span]
        if field.kind == "number":
            numbers = rows.numbers[:, next(of_numbers)].clip(-1e30, 1e30)
            yield np.ma.masked_where(codes == MISSING, numbers).mean(axis=1).filled(np.nan)
        else:
            yield one_hot([field], codes)[:, :_LIST_VALUES].toarray() if field.length else codes


def _svm(
    train: Rows, fields: Sequence[Field], cost: float, objective: Objective, model: str
) -> Yardstick:
    x, y = one_hot(fields, train.codes), train.labels.astype(np.float64)
    if model == "svm":
        weights, bias = linear_svm(x, y, cost, objective, train.weights)
        return Yardstick(lambda codes: one_hot(fields, codes) @ weights + bias, weights.nbytes)
    kernel = {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": 1 / len(fields), "C": 30 * cost}
    svm = SVC(class_weight="balanced", **kernel) if objective.has_classes else SVR(**kernel)
    svm.fit(x, y, train.weights)
    margin = svm.decision_function if objective.has_classes else svm.predict
    return Yardstick(lambda codes: margin(one_hot(fields, codes)), len(pickle.dumps(svm)))
