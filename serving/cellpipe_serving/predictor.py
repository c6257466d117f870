"""Raw columns in, scores out, through onnxruntime."""

import json
from collections.abc import Container, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime
import pyarrow as pa
from numpy.typing import NDArray
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing
from cellpipe.fields.field import MISSING, Codes, Field
from cellpipe.onnx_inputs import FORMAT, METADATA_KEY, Input, Inputs
from cellpipe.records import reference, scorecard
from cellpipe.records.reference import Reference
from cellpipe.records.scorecard import Scorecard
from cellpipe.settings import InputSettings
from cellpipe.sources.arrow_types import from_pandas
from cellpipe.values import cells, lists
from cellpipe.values.numbers import Number
from cellpipe.values.schema import Schema

if TYPE_CHECKING:
    import pandas as pd

Scores = NDArray[np.floating]

POINTS, REFER = "points", "refer"
_ROWS_AT_A_TIME, _CELLS_AT_A_TIME = 8192, 2**17
_LETTERS_AT_A_TIME = 2**22
_TYPES = {"string": pa.string(), "double": pa.float64()}
_CUDA = "CUDAExecutionProvider"


class Predictor:
    def __init__(self, model: str | bytes, device: str = "cpu", threads: int = 0) -> None:
        """`model` is a model.onnx of cellpipe's, or its URI. 0 threads means one for each core."""
        uri = model if isinstance(model, str) else "model.onnx"
        content = storage.read(model) if isinstance(model, str) else model
        self._open = partial(_session, uri=uri, device=device, threads=threads)
        self._session = self._open(content)
        try:
            metadata = self._session.get_modelmeta().custom_metadata_map
            described = json.loads(metadata[METADATA_KEY])
            card = json.loads(metadata.get(scorecard.METADATA_KEY, "null"))
            usual = json.loads(metadata.get(reference.METADATA_KEY, "null"))
        except (KeyError, ValueError):
            raise _damaged(uri) from None
        described |= {"model": content, "reference": usual}
        described = FORMAT.upgraded(described, described.get("format"), uri)
        # onnxruntime-gpu lists CUDA as available, and then quietly falls back to the CPU.
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        if device == "cuda" != self.device:
            raise CellpipeError(
                "--device is cuda, but onnxruntime would run on the CPU. It needs "
                "onnxruntime-gpu in place of onnxruntime, CUDA's libraries and a GPU."
            )
        self._session.disable_fallback()
        self.inputs = Inputs.model_validate(described)
        self.schema = Schema(self.inputs.notations, self.inputs.options)
        self.columns = [given.column for given in self.inputs.inputs]
        self.fields = [given.column for given in self.inputs.fields]
        self._slots = sum(one.length or 1 for one in self.inputs.fields)
        sources = {
            name for one in self.inputs.fields if one.transform for name in one.transform.sources
        }
        self._sources = [one for one in self.inputs.inputs if one.column in sources]
        self._content = content if sources else b""
        self.objective = self.inputs.fitted_objective
        self.dtype = np.dtype(self.objective.dtype)
        self._row_shape = (self.objective.width,) if self.objective.names else ()
        none = self.objective.columns(np.empty((0, *self._row_shape), self.dtype))
        self.outputs = {name: column.dtype for name, column in none.items()}
        """The columns in which a table has the scores."""
        card = card and scorecard.FORMAT.upgraded(card, card["format"], uri)
        self.scorecard: Scorecard | None = card and Scorecard.model_validate(card)
        self.has_points = bool(self.scorecard) and self.objective.has_classes
        usual = usual and reference.FORMAT.upgraded(usual, usual["format"], uri)
        self.reference: Reference | None = usual and Reference.model_validate(usual)
        self.markers = ["", *self.inputs.options.missing]
        """The texts that stand for a missing value."""

    def predict(self, columns: Mapping[str, pa.Array]) -> Scores:
        return self.run(self.feed(columns))

    def read(self, columns: Mapping[str, pa.Array], first_row: int = 1) -> dict[str, pa.Array]:
        """The model's columns, with what the cells mean in place of how they are written."""
        if absent := [name for name in self.columns if name not in columns]:
            raise CellpipeError(
                f"The rows have no column {listing(absent)}, which the model needs."
            )
        needed = {name: columns[name] for name in self.columns}
        for name in (one.column for one in self.inputs.inputs if one.length):
            needed[name] = lists.as_lists(name, needed[name], self.schema.options)
        return self.schema.read(needed, first_row)

    def feed(self, columns: Mapping[str, pa.Array], first_row: int = 1) -> dict[str, np.ndarray]:
        return self.feed_of_read(self.read(columns, first_row))

    def feed_of_read(self, read: Mapping[str, pa.Array]) -> dict[str, np.ndarray]:
        options = self.schema.options
        return {one.name: to_input(one, read[one.column], options) for one in self.inputs.inputs}

    def derived(self, read: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        fields, options = self.inputs.with_derived, self.schema.options
        return {one.column: one.transform.apply(read, options) for one in fields if one.transform}

    def by_field(self, feed: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
        """The feed with an array for each field, which `run` takes too."""
        if not self.inputs.with_derived or self._is_by_field(feed):
            return feed
        sources = {one.column: pa.array(feed[one.name], _TYPES[one.type]) for one in self._sources}
        derived, options = self.derived(sources), self.inputs.options
        return {
            one.name: to_input(one, derived[one.column], options)
            if one.transform
            else feed[one.name]
            for one in self.inputs.fields
        }

    def run(self, feed: Mapping[str, np.ndarray]) -> Scores:
        """`feed` holds the graph's own inputs, or is `by_field`."""
        result = np.empty((len(next(iter(feed.values()))), *self._row_shape), self.dtype)
        # Some networks hold a vector for each pair of fields, so a wide row needs much memory.
        step = min(_CELLS_AT_A_TIME // self._slots, _ROWS_AT_A_TIME)
        if self._is_by_field(feed):
            session = self._of_fields
        else:
            # The graph gives every text the room of the longest.
            texts = (feed[one.name] for one in self._sources if one.type == "string")
            longest = max(map(len, chain.from_iterable(texts)), default=0)
            session, step = self._session, min(step, _LETTERS_AT_A_TIME // (longest + 1))
        for start in range(0, len(result), step := max(step, 1)):
            rows = slice(start, start + step)
            result[rows] = session.run(None, {k: v[rows] for k, v in feed.items()})[0]
        return result

    def _is_by_field(self, feed: Container[str]) -> bool:
        return any(one.transform and one.name in feed for one in self.inputs.with_derived)

    @cached_property
    def _of_fields(self) -> onnxruntime.InferenceSession:
        from cellpipe_serving.derived import without_derivations  # Scoring alone needs no onnx.

        return self._open(without_derivations(self._content, self.inputs))

    def log_odds(self, scores: Scores) -> cells.Numbers:
        """Of each class against the rest. A regression's scores stay as they are."""
        precise, unlinked = scores.astype(np.float64), self.objective.unlinked
        if precise.ndim == 1:
            return unlinked(precise)
        # The others' sum is exact where 1 less the likeliest has rounded to 0.
        return unlinked(precise) - unlinked(precise @ (1 - np.eye(precise.shape[1])))

    def log_odds_of(self, scores: Scores, classes: np.ndarray) -> cells.Numbers:
        """Of one class for each row, if there are many."""
        every = self.log_odds(scores)
        return every if every.ndim == 1 else every[np.arange(len(every)), classes]

    @cached_property
    def vocabularies(self) -> dict[str, Field]:
        return self.inputs.vocabularies

    def codes(self, field: Field, fed: np.ndarray) -> Codes:
        """Of cells as the graph takes them."""
        if field.kind != "category":
            return field.of_numbers(fed)
        distinct = list(set(texts := fed.tolist()))
        known = dict(zip(distinct, field.of_values(distinct).tolist(), strict=True))
        known |= dict.fromkeys(self.markers, MISSING)
        return np.fromiter(map(known.__getitem__, texts), np.int32, len(texts))

    def points(self, feed: Mapping[str, np.ndarray]) -> dict[str, cells.Numbers]:
        """The column of a scorecard's points, or none."""
        if not (self.scorecard and self.has_points):
            return {}
        return {POINTS: self.scorecard.points(self.scorecard.total(self.scorecard_codes(feed)))}

    def scorecard_codes(self, feed: Mapping[str, np.ndarray]) -> list[Codes]:
        assert self.scorecard
        feed = self.by_field(feed)
        return [
            column.codes(feed[one.name], self.inputs.options.missing)
            for column, one in zip(self.scorecard.columns, self.inputs.fields, strict=True)
        ]

    def of_frame(self, frame: "pd.DataFrame") -> dict[str, pa.Array]:
        """The model's columns."""
        present = (name for name in self.columns if name in frame)
        return {name: from_pandas(self._undoubted(name, frame[name])) for name in present}

    def _undoubted(self, name: str, column: "pd.Series") -> "pd.Series":
        """Among texts, a float becomes one too. With a fourth decimal, it keeps its one reading."""
        is_number = isinstance(self.schema.columns[name], Number)
        if not (is_number and column.dtype == object and str in set(map(type, column))):
            return column
        return column.map(lambda cell: f"{cell:.4f}" if _has_three_decimals(cell) else cell)


def _has_three_decimals(cell: object) -> bool:
    return isinstance(cell, float) and round(cell, 3) == cell != round(cell, 2)


def _session(content: bytes, uri: str, device: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Or its threads would burn the cores between runs, while reasons are being worked out.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    has_cuda = device != "cpu" and _CUDA in onnxruntime.get_available_providers()
    if has_cuda:
        onnxruntime.preload_dlls()  # From the nvidia-* packages.
    # TF32 would move scores by about 1e-3.
    providers = [(_CUDA, {"use_tf32": 0})] * has_cuda + [("CPUExecutionProvider", {})]
    try:
        # Falling back would hide why a GPU that was asked for cannot be used.
        return onnxruntime.InferenceSession(
            content, options, providers, enable_fallback=device != "cuda"
        )
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        if not content or isinstance(error, InvalidProtobuf):
            raise _damaged(uri) from None
        remedy = (
            "Check the GPU's driver and free memory, or use --device cpu."
            if has_cuda
            else "Check the free memory, and that onnxruntime is as new as the one that trained it."
        )
        raise CellpipeError(
            f"onnxruntime {onnxruntime.__version__} cannot load {uri}: "
            f"{str(error).strip()}\n{remedy}"
        ) from None


def _damaged(uri: str) -> CellpipeError:
    return CellpipeError(f"{uri} is damaged, or is not a cellpipe model.")


def to_input(given: Input, column: pa.Array, options: InputSettings) -> np.ndarray:
    column = lists.flat(given.column, column, options, given.length)
    if given.type == "string":
        values, index = cells.texts(given.column, column, options)
        array = values.to_numpy(zero_copy_only=False)[index]
    else:
        array = cells.numbers(given.column, column, options)
    return array.reshape(-1, given.length) if given.length else array
