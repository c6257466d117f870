"""scikit-learn estimators over the pipeline's own steps, with no Spark, Kubeflow or MLflow."""

import io
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cellpipe import settings as all_settings
from cellpipe import storage
from cellpipe.data.bands import bands
from cellpipe.data.fields import Codes, Field, read_fields
from cellpipe.data.iv import information_value
from cellpipe.errors import CellpipeError, listing
from cellpipe.monitoring.groups import Every
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome, Interaction
from cellpipe.report import monitor_page
from cellpipe.scan import crosses as crossing
from cellpipe.scorecard import sheet
from cellpipe_components.steps import publishing
from cellpipe_components.steps.run import run_through
from cellpipe_components.watch import monitoring
from cellpipe_components.watch.watched import Watched
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_serving import reasons, sql
from cellpipe_serving.coverage import Coverage
from cellpipe_serving.predictor import POINTS, Predictor, from_pandas

_CROSSED_RANGES = 8
_ALERT_COLUMNS = ["period", "segment", "kind", "field", "fields", "message", "p"]


class Monitoring(NamedTuple):
    """The lists of monitor.json, and monitor.html."""

    periods: pd.DataFrame
    segments: pd.DataFrame
    alerts: pd.DataFrame
    html: str


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """`settings` takes any other setting, nested or dotted, as in {"genome.max_pairs": 10}.

    Fitted, it has `fields_` and `interactions_` (DataFrames), `metrics_` and `report_` (HTML).
    """

    _objective: ClassVar[str]

    def __init__(
        self,
        model: str = "cell",
        *,
        effort: float = 1.0,
        categorical: Sequence[str] = (),
        random_state: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.effort = effort
        self.categorical = categorical
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any) -> Self:
        """X holds raw values. A tenth of the rows is held out for validation."""
        frame, (labels, classes) = _as_frame(X), self._labels(column_or_1d(y, warn=True))
        _same_length(frame, labels)
        label = str(getattr(y, "name", None) or "y")
        while label in frame:
            label += "_"
        declared = frame.select_dtypes("category").columns
        from_parameters = {
            "label": label,
            "objective": self._objective,
            "model": self.model,
            "effort": self.effort,
            "categorical": [*declared, *self.categorical],
            "seed": self.random_state,
        }
        others = all_settings.nested({"engine": "local", "split.test": 0, **(self.settings or {})})
        if taken := sorted(others.keys() & from_parameters.keys()):
            raise CellpipeError(f"settings cannot hold {listing(taken)}: the estimator sets that.")
        run_settings = all_settings.validate(others | from_parameters)
        with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
            columns = {name: from_pandas(column) for name, column in frame.items()}
            data = f"{folder}/X.parquet"
            pq.write_table(pa.table({**columns, label: labels}), data, row_group_size=2**16)
            work = Work.start(folder, Request.of(run_settings, data))
            run_through(work)
            shape = storage.json_bytes(
                {"classes": classes, "columns": list(frame)}, run_folder.ESTIMATOR_FORMAT
            )
            run_folder.write(work.out, publishing.run_files(work) | {run_folder.ESTIMATOR: shape})
            self._open(work.out)
        for warning in self.metrics_["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return self

    def explain(
        self,
        X: Any,
        k: int = 3,
        *,
        adverse: bool = False,
        codes: Mapping[str, tuple[str, str]] | None = None,
    ) -> pd.DataFrame:
        """The `k` fields that moved each row's score most, as `cellpipe predict --explain` does.

        `adverse` gives only those against the client. `codes` has a (code, text) for each field.
        """
        frame, predictor = self._rows(X), self._predictor
        asked = reasons.Asked(k, adverse, codes or {})
        if warning := reasons.unworded(predictor, asked.wording):
            warnings.warn(warning, stacklevel=2)
        explanations = pa.table(reasons.strongest(predictor, self._feed(frame), asked)).to_pandas()
        return explanations.set_axis(frame.index) if k else frame[[]]

    def to_sql(self, table: str, dialect: str = "duckdb", keys: Sequence[str] = ()) -> str:
        """A scorecard as one SELECT over the table, as `cellpipe export` writes it."""
        check_is_fitted(self)
        return sql.select(self._predictor, dialect, table, keys)

    def crosses(self, X: Any, *, as_categories: bool = False) -> pd.DataFrame:
        """A column for each pair that was found, to give to another model.

        It holds the pair's interaction as a number, which leaks no training row's label. With
        `as_categories`, it names the pair's two values. Pairs with a list field are left out.
        """
        frame, options = self._rows(X), self._predictor.inputs.options
        columns = self._predictor.of_frame(frame)
        self._predictor.require(columns)
        plain = {field.name: field for field in self._fields if not field.length}
        codes = {name: field.encode(columns[name], options) for name, field in plain.items()}
        # A model stored without its interactions gives categories, as it always did.
        if as_categories or crossing.FILE not in self._files:
            named = {
                (left, right): pd.Categorical(
                    _names(plain[left], codes[left]) + " × " + _names(plain[right], codes[right])
                )
                for left, right in self.interactions_[["left", "right"]].itertuples(index=False)
                if left in plain and right in plain
            }
        else:
            learnt = crossing.parsed(self._files[crossing.FILE])
            named = {(cross.left, cross.right): cross.of(codes) for cross in learnt}
        return pd.DataFrame({" × ".join(pair): named[pair] for pair in named}, index=frame.index)

    def monitor(
        self, X: Any, y: Any = None, *, time_column: str, every: Every = "month", by: str = ""
    ) -> Monitoring:
        """Drift and performance in each period, as `cellpipe monitor` finds them.

        X has the time column too. `y` may be missing in any row, or be left out.
        """
        frame, label = self._rows(X), self._predictor.inputs.label
        if y is not None:
            frame = frame.assign(**{label: _same_length(frame, column_or_1d(y))})
        needed = {*self._predictor.columns, self._predictor.inputs.output, time_column, by, label}
        with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
            self.save(f"{folder}/run")
            columns = {name: from_pandas(frame[name]) for name in frame if name in needed}
            pq.write_table(pa.table(columns), data := f"{folder}/X", row_group_size=2**16)
            asked = monitoring.Asked(data, time_column, every, by=by)
            model = Watched.at(f"{folder}/run/model.onnx")
            content = monitoring.assess(model, asked, {"engine": "local"})
        for warning in content["warnings"]:
            warnings.warn(warning, stacklevel=2)
        about = {"uri": type(self).__name__, "name": None, "version": None}
        page = monitor_page.render(content | {"data": "X", "model": about, "versions": []})
        alerts = pd.DataFrame(content["alerts"], columns=_ALERT_COLUMNS)
        periods, segments = (pd.DataFrame(content[name]) for name in ("periods", "segments"))
        return Monitoring(periods, segments, alerts, page)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a run's folder, which `cellpipe predict` and `cellpipe serve` take."""
        check_is_fitted(self)
        run_folder.write(os.fspath(folder), self._files)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a folder that `save` or `cellpipe run` wrote."""
        loaded = cls()
        loaded._open(os.fspath(folder))
        stored = all_settings.given(loaded._files["settings.yaml"].decode())
        whole = all_settings.shareable(all_settings.validate(stored))
        if (objective := whole.pop("objective")) != cls._objective:
            other = "CellRegressor" if objective == "regression" else "CellClassifier"
            raise CellpipeError(f"{folder} holds a {objective} model. Use {other}.load.")
        del whole["label"], whole["positive"]
        parameters = {name: whole.pop(name) for name in ("model", "effort", "categorical")}
        return loaded.set_params(**parameters, random_state=whole.pop("seed"), settings=whole)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in super().__getstate__().items()
            if name not in ("_predictor", "_coverage")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_files" in state:
            self._load_model()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _labels(self, y: np.ndarray) -> tuple[pa.Array, list[Any]]:
        """(the label's column, its classes)."""
        return from_pandas(pd.Series(y)), []

    def _load_model(self) -> None:
        self._predictor = Predictor(self._files["model.onnx"])
        self._coverage = Coverage(self._files["model.onnx"], self._predictor)

    def _open(self, folder: str) -> None:
        self._files = run_folder.read(folder)
        self._load_model()
        self._fields = read_fields(f"{folder}/fields.parquet")
        self.metrics_ = run_folder.read_metrics(folder)
        self.report_ = self._files["report.html"].decode()
        if sheet.FILE in self._files:
            self.scorecard_ = pd.read_csv(
                io.BytesIO(self._files[sheet.FILE]),
                keep_default_na=False,
                na_values=[""],
                dtype=sheet.TEXTS,
            )
        genome = Genome.read(f"{folder}/genome.json")
        alone = {field.name: field.relevance for field in genome.fields}
        self.fields_ = pd.DataFrame(
            [
                (f.name, f.kind, information_value(f.counts), alone.get(f.name, 0.0))
                for f in self._fields
            ],
            columns=["name", "kind", "iv", "relevance"],
        )
        self.interactions_ = pd.DataFrame(
            map(asdict, genome.interactions), columns=[one.name for one in fields(Interaction)]
        )
        description: dict[str, Any] = {"classes": [0, 1], "columns": self._predictor.columns}
        if run_folder.ESTIMATOR in self._files:
            description = run_folder.read_estimator(folder) or description
        self.feature_names_in_ = np.array(description["columns"], object)
        self.n_features_in_ = len(description["columns"])
        if self._predictor.objective.has_classes:
            self.classes_ = np.array(description["classes"])

    def _rows(self, X: Any) -> pd.DataFrame:
        """A frame's columns are found by name, and an array's by their place in `fit`."""
        check_is_fitted(self)
        frame = _as_frame(X)
        if hasattr(X, "columns"):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise CellpipeError(f"X has {frame.shape[1]} columns, not {self.n_features_in_}.")
        return frame.set_axis(self.feature_names_in_, axis="columns")

    def _feed(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        return self._predictor.feed(self._predictor.of_frame(frame), self._predictor.inputs.options)

    def _scores(self, X: Any) -> np.ndarray:
        feed = self._feed(self._rows(X))
        scores = self._predictor.run(feed)
        for warning in self._coverage.warnings(self._coverage.seen(feed, scores)):
            warnings.warn(warning, stacklevel=3)
        return scores.astype(np.float64)


class CellClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A calibrated model of a label with two values. The later one in order is the positive."""

    __doc__ = f"{__doc__}\n\n    {_Estimator.__doc__}"
    _objective = "binary"

    def predict_proba(self, X: Any) -> np.ndarray:
        positive = self._scores(X)
        return np.column_stack([1 - positive, positive])

    def points(self, X: Any) -> np.ndarray:
        """Each row's points in a scorecard."""
        feed = self._feed(self._rows(X))
        if not self._predictor.has_points:
            raise CellpipeError('Only a scorecard has points. Use model="scorecard".')
        return self._predictor.points(feed)[POINTS]

    def predict(self, X: Any) -> np.ndarray:
        is_positive = self._scores(X) > 0.5
        return self.classes_[is_positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _labels(self, y: np.ndarray) -> tuple[pa.Array, list[Any]]:
        codes, classes = pd.factorize(y, sort=True)
        if len(classes) != 2:
            raise CellpipeError(
                f"y must have two values, and has {listing(classes.tolist()) or 'none'}. "
                "For a number, use CellRegressor."
            )
        return pa.array(codes, mask=codes < 0), classes.tolist()


class CellRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A model of a number."""

    __doc__ = f"{__doc__}\n\n    {_Estimator.__doc__}"
    _objective = "regression"

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)


def _same_length(frame: pd.DataFrame, y: Any) -> Any:
    if len(y) != len(frame):
        raise CellpipeError(f"X has {len(frame):,} rows and y has {len(y):,}.")
    return y


def _names(field: Field, codes: Codes) -> np.ndarray:
    field_bands = bands(field, _CROSSED_RANGES if field.kind == "number" else field.size)
    return np.array(field_bands.names, object)[field_bands.of_code[codes]]


def _as_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise CellpipeError("X is a sparse matrix. Give the raw columns: they need no encoding.")
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    frame = frame.set_axis(list(map(str, frame.columns)), axis="columns")
    if twice := list(frame.columns[frame.columns.duplicated()]):
        raise CellpipeError(f"X has more than one column named {listing(twice)}. Rename them.")
    return frame
