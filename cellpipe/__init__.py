"""The library: preparation, the CELL search, training and export.

`CellClassifier` and `CellRegressor` are its public Python interface.
"""

from typing import TYPE_CHECKING, Any

from cellpipe import limits, old_models

if TYPE_CHECKING:
    from cellpipe_components.estimator import CellClassifier, CellRegressor

__all__ = ["CellClassifier", "CellRegressor"]

limits.hold_libraries()
old_models.keep_apart()


def __getattr__(name: str) -> Any:
    # On demand, since serving imports this package where the estimators' packages are absent.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cellpipe_components import estimator

    limits.hold_loaded_libraries()
    return getattr(estimator, name)
