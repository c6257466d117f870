"""An estimator's `fit`: its rows go to a work folder, and the steps run up to the export."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError, TooFewRowsError, listing
from cellpipe.labels import targets
from cellpipe.labels.objective import MOST_CLASSES
from cellpipe.records import run_folder
from cellpipe.settings import Settings
from cellpipe.sources.arrow_types import from_pandas
from cellpipe_components.notebook import frames, relating
from cellpipe_components.notebook.files import Files, FilesToCome
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_components.work.reuse import Reuse

GROUPS = "(groups)"
"""The column that `groups` becomes."""
_DIRECTIONS = {1: "up", -1: "down"}

Plan = Callable[[Settings], tuple[Settings, Reuse]]


class Rows(NamedTuple):
    frame: pd.DataFrame
    y: Any
    weights: Any
    names: tuple[str, str] = ("y", "sample_weight")
    """Of the last two, for messages."""
    groups: Any = None
    related: relating.Tables = None


class _Classes(NamedTuple):
    """Of a regression, none."""

    values: list[Any]
    spelt: list[Any]
    """What the table holds for each."""
    places: list[int]
    """Of each among the model's columns."""

    def column(self, y: np.ndarray) -> pa.Array:
        if not self.values:
            return from_pandas(pd.Series(y))
        codes = pd.Index(self.values, dtype=object).get_indexer(y.astype(object))
        if len(unknown := y[(codes < 0) & ~pd.isna(y)]):
            raise CellpipeError(
                f"eval_set has the class {listing(unknown[:1].tolist())}, which y lacks."
            )
        return pa.array(self.spelt).take(pa.array(codes, mask=codes < 0))


def evaluation_rows(eval_set: Any, weights: Any, train: Rows, owner: object) -> Rows | None:
    """As in LightGBM, both may be lists. The last pair counts, as the first is often X itself."""
    if eval_set is None or not len(eval_set):
        return None
    if isinstance(eval_set, list) and all(map(_is_pair, eval_set)):
        eval_set = eval_set[-1]
        if isinstance(weights, list) and (weights[-1] is None or np.ndim(weights[-1])):
            weights = weights[-1]
    if len(eval_set) != 2:
        raise CellpipeError("eval_set must be a pair (X, y), or a list of such pairs.")
    X, y = eval_set
    frame = frames.as_frame(X)
    frame = frame if frames.has_names(X) else frames.by_place(frame, train.frame.columns, owner)
    if absent := [name for name in train.frame if name not in frame]:
        raise CellpipeError(f"eval_set has no column {listing(absent)}, which X has.")
    return Rows(frame[list(train.frame)], y, weights, ("eval_set's y", "eval_sample_weight"))


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[1]) > 0


def fit(
    train: Rows,
    valid: Rows | None,
    has_classes: bool,
    parameters: Mapping[str, Any],
    plan: Plan | None = None,
) -> tuple[Files, list[str]]:
    """(the files, warnings). A `plan` has the last word on the settings, and says what to reuse."""
    frame, y = train.frame, column_or_1d(train.y, warn=True)
    if min(frame.shape) < 1 or len(frame) < 2:
        raise CellpipeError(
            f"X has {len(frame)} sample(s) and {frame.shape[1]} feature(s) (shape={frame.shape}) "
            f"while a minimum of {1 + bool(frame.shape[1])} is required."
        )
    classes = _classes(y) if has_classes else _Classes([], [], [])
    lacks_weights = valid and train.weights is not None and valid.weights is None
    if (class_weight := parameters.get("class_weight")) is not None:
        factors = _class_weights(class_weight, y, classes.values)
        train, valid = _weighted(train, factors), valid and _weighted(valid, factors)
    given = {"label": frames.spare_name(str(getattr(train.y, "name", None) or "y"), frame)}
    given["objective"] = (
        "multiclass" if len(classes.values) > 2 else "binary" if has_classes else "regression"
    )
    if is_weighted := any(rows.weights is not None for rows in (train, valid) if rows):
        given["weight"] = frames.spare_name("sample_weight", frame.assign(**{given["label"]: 0}))
    run_settings = _settings(frame, given, parameters, train.groups is not None)
    run_settings, reuse = plan(run_settings) if plan else (run_settings, None)
    scratch = tempfile.TemporaryDirectory(prefix="cellpipe-")

    def written(rows: Rows, values: np.ndarray, name: str) -> str:
        added = {
            given["label"]: classes.column(frames.one_a_row(rows.frame, values, rows.names[0]))
        }
        if is_weighted:
            added[given["weight"]] = frames.weights(rows.frame, rows.weights, rows.names[1])
        if train.groups is not None:
            added[GROUPS] = frames.groups(rows.frame, rows.groups)
        return frames.write(rows.frame, added, f"{scratch.name}/{name}")

    try:
        data = written(train, y, "X")
        held_out = written(valid, column_or_1d(valid.y), "eval_set") if valid else ""
        tables = {"related": relating.places(train.related, scratch.name)}
        run_settings = settings.validate(tables, run_settings.model_dump())
        work, messages = _exported(scratch.name, run_settings, data, held_out, reuse)
    except BaseException:
        scratch.cleanup()
        raise
    if lacks_weights:
        messages.append(
            "eval_set has no eval_sample_weight, so the scores are calibrated to it unweighted."
        )
    description = {"classes": classes.values, "places": classes.places, "columns": list(frame)}
    described = {run_folder.ESTIMATOR: storage.json_bytes(description, run_folder.ESTIMATOR_FORMAT)}
    return FilesToCome(work, scratch, described), messages


def _classes(y: np.ndarray) -> _Classes:
    values = pd.factorize(y, sort=True)[1].tolist()
    if len(values) > 2 and type_of_target(np.array(values)) == "continuous":
        raise CellpipeError("y is continuous, and not a set of classes. Use CellRegressor.")
    if not 2 <= len(values) <= MOST_CLASSES:
        raise CellpipeError(
            f"y has {len(values):,} class(es) ({listing(values) or 'none'}), and needs 2 to "
            f"{MOST_CLASSES}. For a number, use CellRegressor."
        )
    numbers = list(range(len(values)))
    if len(values) > 2:
        # The model's own files name the classes, unless a table could not tell them apart.
        texts = [str(value).removesuffix(".0") for value in values]
        found = (
            targets.find_classes([pa.array(texts)], Settings(label="y", objective="multiclass"))
            if len({t.strip().casefold() for t in texts}) == len(texts)
            else {}
        )
        if sorted(places := [found.get(text, -1) for text in texts]) == numbers:
            return _Classes(values, texts, places)
    return _Classes(values, numbers, numbers)


def _class_weights(given: Any, y: np.ndarray, classes: list[Any]) -> dict[Any, float]:
    if isinstance(given, str) and given == "balanced":
        counts = pd.Series(y).value_counts()
        return dict(counts.sum() / len(counts) / counts)
    if not isinstance(given, Mapping):
        raise CellpipeError('class_weight must be "balanced", or map classes to their weights.')
    if unknown := [name for name in given if name not in classes]:
        raise CellpipeError(f"class_weight has the class {listing(unknown)}, which y lacks.")
    if not all(isinstance(one, Real) and 0 <= float(one) < np.inf for one in given.values()):
        raise CellpipeError("Each of class_weight's weights must be a number, and not negative.")
    return dict(given)


def _weighted(rows: Rows, factors: Mapping[Any, float]) -> Rows:
    y = frames.one_a_row(rows.frame, column_or_1d(rows.y), rows.names[0])
    own = frames.weights(rows.frame, rows.weights, rows.names[1]).to_numpy(zero_copy_only=False)
    return rows._replace(weights=own * np.array([factors.get(one, 1) for one in y.tolist()], float))


def _settings(
    frame: pd.DataFrame, given: Mapping[str, str], parameters: Mapping[str, Any], has_groups: bool
) -> Settings:
    seed = parameters["random_state"]
    own = {
        **given,
        "model": parameters["model"],
        "effort": parameters["effort"],
        "categorical": [*frame.select_dtypes("category").columns, *parameters["categorical"]],
        "seed": seed
        if isinstance(seed, int | np.integer)
        else check_random_state(seed).randint(2**31),
    }
    asked = (parameters["settings"] or {}).items()
    named = {"split.key" if name == "key" else name: value for name, value in asked}
    others = settings.nested({"engine": "local", "split.test": 0, **named})
    if taken := sorted(others.keys() & own.keys()):
        raise CellpipeError(f"settings cannot hold {listing(taken)}: the estimator sets that.")
    if parameters["monotone"] is not None:
        own["monotone"] = _directions(parameters["monotone"], list(frame))
    if parameters.get("protected") is not None:
        own["protected"] = parameters["protected"]
    chosen = settings.validate(others | own)
    if not has_groups:
        return chosen
    if chosen.split.key:
        raise CellpipeError("groups and the setting key both name the client. Give only one.")
    split = chosen.split.model_copy(update={"key": [GROUPS]})
    return chosen.model_copy(update={"split": split, "drop": [*chosen.drop, GROUPS]})


def _directions(monotone: Any, columns: Sequence[str]) -> Any:
    """From a mapping, or from LightGBM's list of 1, 0 and -1."""
    if isinstance(monotone, str):
        return monotone
    if not isinstance(monotone, Mapping):
        if len(monotone) != len(columns):
            raise CellpipeError(
                f"monotone has {len(monotone)} entries, and X {len(columns)} columns."
            )
        monotone = dict(zip(columns, monotone, strict=True))
    return {str(name): _DIRECTIONS.get(way, way) for name, way in monotone.items() if way}


def _exported(
    root: str, run_settings: Settings, data: str, valid: str, reuse: Reuse | None
) -> tuple[Work, list[str]]:
    """(the work folder, warnings)."""
    work = Work.start(root, Request.of(run_settings, data, valid, reuse=reuse))
    try:
        run_through(work, "export")
    except TooFewRowsError:
        if valid:
            raise
        work, messages = _exported(root, run_settings, data, data, reuse)
        short = (
            "X has too few rows to spare any, so the scores are calibrated on the training rows."
        )
        return work, [short, *messages]
    return work, work.manifest("profile")["warnings"]
