"""LightGBM: the blend's trees, the yardstick, and the Deep Embedding Forest's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cellpipe import clock
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.settings import Settings

if TYPE_CHECKING:
    from lightgbm import Booster
    from lightgbm.callback import CallbackEnv

Examples = tuple[Any, ...]
"""(features, labels, weights or None)."""

PATIENCE, _FEWEST_ROUNDS = 50, 30
LOSSES = {"logistic": "binary", "squared": "regression", "softmax": "multiclass"}
CANDIDATES: list[dict[str, Any]] = [
    {},
    {"num_leaves": 63, "min_data_per_group": 20},
    {"learning_rate": 0.03, "num_leaves": 15, "feature_fraction": 0.4}
    | {"cat_smooth": 50, "cat_l2": 50, "lambda_l2": 10},
]
"""The yardstick is the best of these."""
# LightGBM's defaults for what it measures in rows.
_IN_ROWS = {"min_data_in_leaf": 20, "min_data_per_group": 100}
_IN_ROWS |= {"cat_smooth": 10, "cat_l2": 10, "lambda_l2": 0}


def in_clients(parameters: dict[str, Any], crowding: float) -> dict[str, Any]:
    """For rows of which so many are worth one."""
    scaled = {name: parameters.get(name, rows) * crowding for name, rows in _IN_ROWS.items()}
    return parameters | {name: round(rows) for name, rows in scaled.items()}


def fit(
    train: Examples,
    valid: Examples | None,
    settings: Settings,
    categorical: Sequence[int] = (),
    rounds: int = 3000,
    patience: int = PATIENCE,
    **parameters: Any,
) -> "Booster":
    """Cut at its best round on the `valid` rows. Without them it takes all the `rounds`."""
    import lightgbm

    common = {
        "objective": LOSSES[OBJECTIVES[settings.objective].loss],
        "seed": settings.seed % 2**31,
        "verbose": -1,
        "deterministic": True,
        "force_col_wise": True,
    }
    features, labels, weights = train
    learnt = lightgbm.Dataset(features, labels, weight=weights, categorical_feature=[*categorical])

    def stop_if_late(state: "CallbackEnv") -> None:
        if clock.is_late() and state.iteration >= _FEWEST_ROUNDS:
            raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list or [])

    stops = [lightgbm.early_stopping(patience, verbose=False)] if valid else []
    return lightgbm.train(
        common | parameters,
        learnt,
        rounds,
        [learnt.create_valid(*valid)] if valid else None,
        callbacks=[*stops, stop_if_late],
    )
