"""The models that are for comparison only: LightGBM, and scikit-learn's SVMs."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR

from cellpipe.evaluation.metrics import Scored, Vector
from cellpipe.fields.field import Field
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.preparation.encoded import Weighted
from cellpipe.settings import InputSettings, Settings
from cellpipe.training import boosting, losses
from cellpipe.training.boosting import Rows
from cellpipe.training.one_hot import one_hot
from cellpipe.training.svm import linear_svm
from cellpipe.values import cells, lists

MOST_ROWS = {"lightgbm": 5_000_000, "svm": 1_000_000, "svm-poly": 10_000}
"""Of the training rows. A kernel's cost grows with their square."""
_LIST_VALUES = 64
_COSTS = (0.003, 0.03, 0.3)

Scorer = Callable[[NDArray[Any]], Vector]


class Reference(NamedTuple):
    score: Scorer
    """`features` to logits, or to a regression's standardised predictions."""
    bytes: int


def features(
    model: str, fields: Sequence[Field], raw: Mapping[str, pa.Array], options: InputSettings
) -> NDArray[Any]:
    """SVMs get the codes, and trees the raw numbers, since they find their own buckets."""
    if model != "lightgbm":
        return np.column_stack([field.encode(raw[field.name], options) for field in fields])
    return np.column_stack([_for_trees(field, raw[field.name], options) for field in fields])


def fit(
    train: Rows, valid: Rows, fields: Sequence[Field], settings: Settings, width: int = 1
) -> Reference:
    """The best of three settings on the validation rows, and calibrated there."""
    if settings.model == "lightgbm":
        widths = [
            min(f.size, _LIST_VALUES) if f.length and f.kind != "number" else 1 for f in fields
        ]
        starts = np.cumsum(widths) - widths
        coded = [
            int(at)
            for at, f in zip(starts, fields, strict=True)
            if f.kind != "number" and not f.length
        ]
        booster = boosting.fit(train, valid, settings, categorical=coded, width=width)
        size = len(booster.model_to_string())
        tried = [Reference(lambda x: np.asarray(booster.predict(x, raw_score=True)), size)]
    else:
        tried = [_svm(train, fields, cost, settings) for cost in _COSTS]
    return min((_calibrated(one, valid, settings) for one in tried), key=lambda one: one[1])[0]


def _for_trees(field: Field, column: pa.Array, options: InputSettings) -> NDArray[np.float32]:
    """A list gives its mean, or the shares of its commonest values."""
    if field.kind == "number":
        numbers = cells.numbers(
            field.name, lists.flat(field.name, column, options, field.length), options
        )
        finite = np.ma.masked_invalid(numbers.clip(-1e30, 1e30).reshape(-1, field.slots))
        return finite.mean(axis=1).filled(np.nan).astype(np.float32)
    codes = field.encode(column, options)
    shares = one_hot([field], codes)[:, :_LIST_VALUES].toarray() if field.length else codes
    return shares.astype(np.float32)


def _svm(train: Rows, fields: Sequence[Field], cost: float, settings: Settings) -> Reference:
    x, y, objective = one_hot(fields, train[0]), train[1], OBJECTIVES[settings.objective]
    row_weights = Weighted(*train).weights
    if settings.model == "svm":
        weights, bias = linear_svm(x, y, cost, objective, row_weights)
        return Reference(lambda codes: one_hot(fields, codes) @ weights + bias, weights.nbytes)
    kernel = {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": 1 / len(fields), "C": 30 * cost}
    has_classes = objective.has_classes
    svm = (SVC(class_weight="balanced", **kernel) if has_classes else SVR(**kernel)).fit(
        x, y, row_weights
    )
    margin = svm.decision_function if has_classes else svm.predict
    return Reference(lambda codes: margin(one_hot(fields, codes)), len(pickle.dumps(svm)))


def _calibrated(model: Reference, valid: Rows, settings: Settings) -> tuple[Reference, float]:
    objective = OBJECTIVES[settings.objective]
    scale, shift, loss = losses.calibrated(Scored(model.score(valid[0]), *valid[1:]), objective)
    return Reference(lambda x: scale * model.score(x) + shift, model.bytes), loss
