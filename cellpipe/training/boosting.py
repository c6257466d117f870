"""LightGBM: the blend's trees, the outside reference, and the Deep Embedding Forest's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from cellpipe.labels.objective import OBJECTIVES
from cellpipe.settings import Settings

if TYPE_CHECKING:
    from lightgbm import Booster

Rows = tuple[NDArray[Any], ...]
"""(features, labels), and then any weights."""

PATIENCE = 50
LOSSES = {"logistic": "binary", "squared": "regression", "softmax": "multiclass"}
CANDIDATES: list[dict[str, Any]] = [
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


def fit(
    train: Rows,
    valid: Rows,
    settings: Settings,
    candidates: Sequence[dict[str, Any]] = CANDIDATES,
    categorical: Sequence[int] = (),
    rounds: int = 3000,
    width: int = 1,
    patience: int = PATIENCE,
) -> "Booster":
    """The candidate with the lowest validation loss, cut at its best round."""
    import lightgbm

    common = {
        "objective": LOSSES[OBJECTIVES[settings.objective].loss],
        "seed": settings.seed % 2**31,
        "verbose": -1,
        "num_class": width,
    }
    common |= {"deterministic": True, "force_col_wise": True}
    parts = "data", "label", "weight"
    learnt = lightgbm.Dataset(
        **dict(zip(parts, train, strict=False)), categorical_feature=list(categorical)
    )
    checked = [learnt.create_valid(**dict(zip(parts, valid, strict=False)))]
    boosters = (
        lightgbm.train(
            common | candidate,
            learnt,
            num_boost_round=rounds,
            valid_sets=checked,
            callbacks=[lightgbm.early_stopping(patience, verbose=False)],
        )
        for candidate in candidates
    )
    return min(boosters, key=lambda booster: min(booster.best_score["valid_0"].values()))
