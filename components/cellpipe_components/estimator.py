"""scikit-learn estimators over the pipeline's own steps, with no Spark, Kubeflow or MLflow."""

import inspect
import io
import os
import traceback
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cellpipe import settings as all_settings
from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.fields import iv
from cellpipe.fields.bands import bands
from cellpipe.fields.field import Codes, Field, read_fields
from cellpipe.monitoring.groups import Every
from cellpipe.records import baseline, run_folder
from cellpipe.records.genome import Genome, Interaction
from cellpipe.report import monitor_page
from cellpipe.scan import crosses as crossing
from cellpipe.scorecard import edits, sheet
from cellpipe_components.monitor import monitoring
from cellpipe_components.monitor.monitored import Monitored
from cellpipe_components.notebook import contributions, fitting, frames, relating
from cellpipe_components.notebook.files import MODEL, SETTINGS, Files
from cellpipe_components.notebook.frames import BadValueError, as_value_errors
from cellpipe_components.notebook.relating import Tables
from cellpipe_components.promotion import revising
from cellpipe_components.work.reuse import Reuse
from cellpipe_serving import pmml, reasons, sql
from cellpipe_serving.coverage import Coverage
from cellpipe_serving.predictor import POINTS, REFER, Predictor
from cellpipe_serving.reasons import wording
from cellpipe_serving.referral import Referral

_CROSSED_RANGES = 8
_FIELDS, _GENOME = "fields.parquet", "genome.json"
_NOT_PICKLED = {"_run", "_predictor", "_coverage", "_fields"}
_ALERT_COLUMNS = ["period", "segment", "kind", "field", "fields", "message", "periods", "p"]


class Monitoring(NamedTuple):
    """The lists of monitor.json, and monitor.html."""

    periods: pd.DataFrame
    segments: pd.DataFrame
    alerts: pd.DataFrame
    html: str
    watch: pd.DataFrame


class _Estimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`settings` takes any other setting, nested or dotted, as in {"genome.max_pairs": 10}.

    Fitted, it has `fields_` and `interactions_` (DataFrames), `metrics_` and `report_` (HTML).
    """

    # With metadata routing, `groups` reaches `fit` unasked, as it reaches a splitter by groups.
    __metadata_request__fit: ClassVar = {"groups": True}

    _has_classes: ClassVar[bool]
    monotone: Mapping[str, str | int] | None = None
    """An estimator that was pickled without it finds it here."""

    def __init__(
        self,
        model: str = "cell",
        *,
        effort: float = 1.0,
        categorical: Sequence[str] = (),
        monotone: Mapping[str, str | int] | None = None,
        random_state: int | None = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.effort = effort
        self.categorical = categorical
        self.monotone = monotone
        self.random_state = random_state
        self.settings = settings

    @as_value_errors()
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        eval_sample_weight: Any = None,
        *,
        groups: Any = None,
        related: Tables = None,
    ) -> Self:
        """X holds raw values. `eval_set` is (X, y) to validate on, in place of a tenth of X.

        `groups` names each row's client. It is no feature, and predicting does not need it.
        `related` has a frame or a source for each related table's name.
        """
        train = fitting.Rows(frames.as_frame(X), y, sample_weight, groups=groups, related=related)
        valid = fitting.evaluation_rows(eval_set, eval_sample_weight, train, self)
        files, messages = fitting.fit(train, valid, self._has_classes, self.get_params())
        self._open(files)
        _warn(*messages)
        return self

    @as_value_errors()
    def revise(
        self,
        scorecard: pd.DataFrame | str | os.PathLike[str],
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        eval_sample_weight: Any = None,
        *,
        groups: Any = None,
        related: Tables = None,
    ) -> Self:
        """A new estimator with an edited `scorecard_`, or its file. Give the rows as to `fit`."""
        train = fitting.Rows(self._rows(X), y, sample_weight, groups=groups, related=related)
        valid = fitting.evaluation_rows(eval_set, eval_sample_weight, train, self)
        if isinstance(scorecard, pd.DataFrame):
            source, content = "The scorecard", scorecard.to_csv(index=False).encode()
        else:
            content = storage.read(source := os.fspath(scorecard))

        def plan(given: all_settings.Settings) -> tuple[all_settings.Settings, Reuse]:
            with self._run.folder(*self._run.whole()) as folder:
                own, reuse, notes = revising.planned(folder, content, source, given.model_dump())
            _warn(*notes)
            return own, reuse

        files, messages = fitting.fit(train, valid, self._has_classes, self.get_params(), plan)
        revised: Self = clone(self)
        revised._open(files)
        _warn(*messages)
        return revised

    @property
    def metrics_(self) -> dict[str, Any]:
        return self._run.metrics

    @property
    def report_(self) -> str:
        return self._run[run_folder.REPORT].decode()

    @property
    def feature_importances_(self) -> np.ndarray:
        """How far each column of X moves the scores, as shares that add up to 1."""
        sizes = contributions.of_columns(self._predictor, self._fields)
        return np.array([sizes.get(name, 0.0) for name in self.feature_names_in_])

    @as_value_errors()
    def features(self, X: Any, *, related: Tables = None) -> pd.DataFrame:
        """X with the model's aggregates of the `related` tables. Every method takes it as X."""
        frame = self._rows(X)
        return relating.with_aggregates(self._predictor, frame, related, self.settings)

    def transform(self, X: Any) -> np.ndarray:
        """The `crosses`, as an array."""
        return self.crosses(X).to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A pair is named after X's columns, or after the `input_features` in their places."""
        check_is_fitted(self)
        given = self.feature_names_in_ if input_features is None else input_features
        if len(given) != self.n_features_in_:
            raise BadValueError(
                f"input_features should have length equal to {self.n_features_in_}."
            )
        names = dict(zip(self.feature_names_in_, given, strict=True))
        return np.array(
            [f"{names.get(a, a)} × {names.get(b, b)}" for a, b in self._plain_pairs()], object
        )

    @as_value_errors()
    def explain(
        self,
        X: Any,
        k: int = 3,
        *,
        adverse: bool = False,
        codes: Mapping[str, tuple[str, str]] | pd.DataFrame | None = None,
        barred: Sequence[str] = (),
        related: Tables = None,
    ) -> pd.DataFrame:
        """The `k` fields that moved each row's score most, as `cellpipe predict --explain` does.

        `adverse` gives only those against the client. `codes` has a (code, text) for each field,
        or the columns of a file of reason codes. The `barred` fields are never given.
        """
        frame, predictor = self.features(X, related=related), self._predictor
        if isinstance(codes, pd.DataFrame):
            worded = dict(wording.parsed(codes.to_csv(index=False), "codes"))
        else:
            worded = {name: [wording.Line(*line)] for name, line in (codes or {}).items()}
        if unknown := set(barred) - {*predictor.fields, *self.feature_names_in_}:
            raise CellpipeError(f"barred names {listing(sorted(unknown))}, which X never had.")
        bars = {name: [wording.Line("", name, is_barred=True)] for name in barred}
        asked = reasons.Asked(k, adverse, worded | bars)
        _warn(reasons.unworded(predictor, asked.wording) if worded else "")
        explanations = pa.table(reasons.strongest(predictor, self._feed(frame), asked)).to_pandas()
        return explanations.set_axis(frame.index) if k else frame[[]]

    @as_value_errors()
    def contributions(self, X: Any) -> pd.DataFrame:
        """What each field adds to a row's log-odds, or prediction. With `(base)`, they add up.

        Of many classes, it is the row's likeliest.
        """
        frame = self.features(X)
        found = contributions.of_rows(self._predictor, self._fields, self._feed(frame))
        return pd.DataFrame(found, frame.index, [*self._predictor.fields, sheet.BASE])

    @as_value_errors()
    def refer(self, X: Any) -> pd.Series:
        """Each row's fields whose value is of a kind that training never saw, or ""."""
        frame = self.features(X)
        feed = self._predictor.feed(self._predictor.of_frame(frame))
        return pd.Series(Referral(self._predictor).marks(feed), frame.index, name=REFER)

    def to_sql(self, table: str, dialect: str = "duckdb", keys: Sequence[str] = ()) -> str:
        """A scorecard as one SELECT over the table, as `cellpipe export` writes it."""
        check_is_fitted(self)
        return sql.select(self._predictor, dialect, table, keys)

    def to_pmml(self) -> str:
        """A scorecard as a PMML document, as `cellpipe export` writes it."""
        check_is_fitted(self)
        return pmml.document(self._predictor)

    @as_value_errors()
    def crosses(self, X: Any, *, as_categories: bool = False) -> pd.DataFrame:
        """A column for each pair that was found, to give to another model.

        It holds the pair's interaction as a number, which leaks no training row's label. With
        `as_categories`, it names the pair's two values. Pairs with a list field are left out.
        """
        frame, options = self.features(X), self._predictor.inputs.options
        columns = self._predictor.read(self._predictor.of_frame(frame))
        plain = {field.name: field for field in self._fields if not field.length}
        codes = {name: field.codes_in(columns, options) for name, field in plain.items()}
        # A model stored without its interactions gives categories, as it always did.
        if as_categories or not (stored := self._run.get(crossing.FILE)):
            named = {
                (left, right): pd.Categorical(
                    _names(plain[left], codes[left]) + " × " + _names(plain[right], codes[right])
                )
                for left, right in self._plain_pairs()
            }
        else:
            learnt = crossing.parsed(stored)
            named = {(cross.left, cross.right): cross.of(codes) for cross in learnt}
        return pd.DataFrame({" × ".join(pair): named[pair] for pair in named}, index=frame.index)

    @as_value_errors()
    def monitor(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        time_column: str,
        every: Every = "month",
        by: str = "",
        groups: Any = None,
        thresholds: Mapping[str, Any] | None = None,
    ) -> Monitoring:
        """Drift and performance in each period, as `cellpipe monitor` finds them.

        X has the time column too. `y` may be missing in any row, or be left out. `groups`
        names each row's client, as in `fit`. `thresholds` are as in {"alert.psi": 0.25}.
        """
        frame, predictor = self.features(X), self._predictor
        label, added = predictor.inputs.label, {}
        if y is not None:
            frame = frame.assign(**{label: frames.one_a_row(frame, column_or_1d(y), "y")})
        self._run.whole()  # The record of the training rows is among the last files to be made.
        names = MODEL, SETTINGS, _FIELDS, run_folder.ESTIMATOR, *baseline.FILES
        with self._run.folder(*names) as folder:
            model = Monitored.at(f"{folder}/{MODEL}")
            reference = model.layout.reference
            if sample_weight is not None:
                reference.weight = frames.spare_name("sample_weight", frame)
                added[reference.weight] = frames.weights(frame, sample_weight, "sample_weight")
            if groups is not None:
                if not reference.clients or reference.clients.columns != [fitting.GROUPS]:
                    raise CellpipeError("groups is for a model that was fitted with groups.")
                added[fitting.GROUPS] = frames.groups(frame, groups)
            own = time_column, by, label, reference.weight
            needed = {*predictor.columns, *predictor.outputs, *own, *model.telling}
            data = frames.write(frame[[*filter(needed.__contains__, frame)]], added, f"{folder}/X")
            asked = monitoring.Asked(data, time_column, every, by=by)
            content = monitoring.assess(
                model, asked, all_settings.nested(thresholds or {}) | {"engine": "local"}
            )
        _warn(*content["warnings"])
        about = {"uri": type(self).__name__, "name": None, "version": None}
        page = monitor_page.render(content | {"data": "X", "model": about, "versions": []})
        alerts, watch = (
            pd.DataFrame(content[k], columns=_ALERT_COLUMNS) for k in ("alerts", "watch")
        )
        periods, segments = (pd.DataFrame(content[name]) for name in ("periods", "segments"))
        return Monitoring(periods, segments, alerts, page, watch)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a run's folder, which `cellpipe predict` and `cellpipe serve` take."""
        check_is_fitted(self)
        run_folder.write(os.fspath(folder), self._run.whole())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a folder that `save` or `cellpipe run` wrote."""
        loaded = cls()
        loaded._open(Files(run_folder.read(os.fspath(folder))))
        if card := loaded._run.get(sheet.FILE):
            edits.check_unedited(loaded._predictor.scorecard, card, os.fspath(folder))
        stored = all_settings.given(loaded._run[SETTINGS].decode())
        whole = all_settings.shareable(all_settings.validate(stored))
        objective = whole.pop("objective")
        if loaded._predictor.objective.has_classes != cls._has_classes:
            other = "CellRegressor" if objective == "regression" else "CellClassifier"
            raise CellpipeError(f"{folder} holds a {objective} model. Use {other}.load.")
        del whole["label"], whole["positive"], whole["weight"]
        if loaded._run.get(run_folder.ESTIMATOR):  # The column of `groups` was never one of X's.
            for names in (whole["drop"], whole["split"]["key"]):
                names[:] = [name for name in names if name != fitting.GROUPS]
        parameters = {name: whole.pop(name) for name in ("model", "effort", "categorical")}
        return loaded.set_params(**parameters, random_state=whole.pop("seed"), settings=whole)

    def __getstate__(self) -> dict[str, Any]:
        """With every file, so that a pickle needs no work folder and holds no training row."""
        state = super().__getstate__()
        files = {"_files": self._run.whole()} if "_run" in state else {}
        return {name: state[name] for name in state.keys() - _NOT_PICKLED} | files

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: state[name] for name in state.keys() - {"_files"}})
        if "_files" in state:
            self._open(Files(state["_files"]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _open(self, files: Files) -> None:
        self._run, self._predictor = files, Predictor(files[MODEL])
        self._coverage = Coverage(self._predictor)
        with files.folder(_FIELDS, _GENOME, run_folder.ESTIMATOR) as folder:
            self._fields = read_fields(f"{folder}/{_FIELDS}")
            genome = Genome.read(f"{folder}/{_GENOME}")
            description = run_folder.read_estimator(folder) or {}
        self.__dict__.pop("scorecard_", None)
        if card := files.get(sheet.FILE):
            self.scorecard_ = pd.read_csv(
                io.BytesIO(card),
                keep_default_na=False,
                na_values=[""],
                dtype=sheet.TEXTS,
            )
        alone = {field.name: field.relevance for field in genome.fields}
        self.fields_ = pd.DataFrame(
            [(f.name, f.kind, iv.of_field(f)[0], alone.get(f.name, 0.0)) for f in self._fields],
            columns=["name", "kind", "iv", "relevance"],
        )
        self.interactions_ = pd.DataFrame(
            map(asdict, genome.interactions), columns=[one.name for one in fields(Interaction)]
        )
        in_order = [
            name for name in self._predictor.inputs.columns if name != self._predictor.inputs.label
        ]
        self._has_order = bool(description or in_order) or len(self._predictor.columns) == 1
        self.feature_names_in_ = np.array(
            description.get("columns") or in_order or self._predictor.columns, object
        )
        self.n_features_in_ = len(self.feature_names_in_)
        if self._predictor.objective.has_classes:
            classes = description.get("classes") or self._predictor.objective.names or [0, 1]
            self.classes_ = np.array(classes)
            self._places = description.get("places") or list(range(len(classes)))

    def _rows(self, X: Any) -> pd.DataFrame:
        """A frame's columns are found by name, and an array's by their place in training."""
        check_is_fitted(self)
        frame = frames.as_frame(X)
        if frames.has_names(X):
            return frame
        if not self._has_order:
            raise BadValueError(
                "This run does not record the order of its columns. Give a frame with named ones."
            )
        names = list(self.feature_names_in_)
        if not self._run.get(run_folder.ESTIMATOR):  # The file had columns that X need not have.
            stored = all_settings.load(self._run[SETTINGS].decode())
            aside = {*stored.drop, *stored.protected, *stored.split.key}
            aside.update(filter(None, [stored.weight, stored.time_column]))
            read = [name for name in names if name in self._predictor.columns]
            fewer = [name for name in names if name in read or name not in aside], read
            names = next((one for one in fewer if len(one) == frame.shape[1]), names)
        return frames.by_place(frame, names, self)

    def _plain_pairs(self) -> list[tuple[str, str]]:
        plain = {field.name for field in self._fields if not field.length}
        pairs = zip(self.interactions_.left, self.interactions_.right, strict=True)
        return [pair for pair in pairs if plain.issuperset(pair)]

    def _feed(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        feed = self._predictor.feed(self._predictor.of_frame(frame))
        _warn(*self._coverage.of_cells(self._coverage.seen(feed)))
        return feed

    @as_value_errors()
    def _scores(self, X: Any, related: Tables) -> np.ndarray:
        feed = self._feed(self.features(X, related=related))
        scores = self._predictor.run(feed)
        _warn(self._coverage.shift(len(scores), self._coverage.score_sum(scores)))
        return scores.astype(np.float64)


class CellClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A calibrated model of up to 20 classes. Of two, the later one in order is the positive."""

    __doc__ = f"{__doc__}\n\n    {_Estimator.__doc__}"
    _has_classes = True
    class_weight: Mapping[Any, float] | str | None = None
    protected: Sequence[str] | None = None

    def __init__(
        self,
        model: str = "cell",
        *,
        effort: float = 1.0,
        categorical: Sequence[str] = (),
        monotone: Mapping[str, str | int] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        protected: Sequence[str] | None = None,
        random_state: int | None = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            model,
            effort=effort,
            categorical=categorical,
            monotone=monotone,
            random_state=random_state,
            settings=settings,
        )
        self.class_weight = class_weight
        self.protected = protected

    def predict_proba(self, X: Any, *, related: Tables = None) -> np.ndarray:
        scores = self._scores(X, related)
        if scores.ndim == 1:
            return np.column_stack([1 - scores, scores])
        return scores[:, self._places] / scores.sum(axis=1, keepdims=True)

    def decision_function(self, X: Any, *, related: Tables = None) -> np.ndarray:
        """The positive class's log-odds, or the log of each of many classes' probability."""
        scores = self._scores(X, related)
        margins = self._predictor.objective.unlinked(scores)
        return margins if margins.ndim == 1 else margins[:, self._places]

    @as_value_errors()
    def points(self, X: Any, *, related: Tables = None) -> np.ndarray:
        """Each row's points in a scorecard."""
        feed = self._feed(self.features(X, related=related))
        if not self._predictor.has_points:
            raise CellpipeError('Only a scorecard has points. Use model="scorecard".')
        return self._predictor.points(feed)[POINTS]

    def predict(self, X: Any, *, related: Tables = None) -> np.ndarray:
        likeliest = self.predict_proba(X, related=related).argmax(axis=1)
        return self.classes_[likeliest]


class CellRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A model of a number."""

    __doc__ = f"{__doc__}\n\n    {_Estimator.__doc__}"
    _has_classes = False

    def predict(self, X: Any, *, related: Tables = None) -> np.ndarray:
        return self._scores(X, related)


def _warn(*messages: str) -> None:
    """At the caller's own line, since Python shows a text once for each place."""
    callers = (
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    depth = 1 + len(list(takewhile(lambda name: name in (__name__, "contextlib"), callers)))
    for message in filter(None, messages):
        warnings.warn(message, stacklevel=depth)


def _names(field: Field, codes: Codes) -> np.ndarray:
    field_bands = bands(field, _CROSSED_RANGES if field.kind == "number" else field.size)
    return np.array(field_bands.names, object)[field_bands.of_code[codes]]
