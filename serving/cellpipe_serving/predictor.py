"""Raw columns in, probabilities out, through onnxruntime."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe import storage
from cellpipe.data import cells
from cellpipe.errors import CellpipeError, listing
from cellpipe.onnx_inputs import METADATA_KEY, OUTPUT, Inputs
from cellpipe.settings import InputSettings
from cellpipe.versions import check_format

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_A_TIME = 8192
_CUDA = "CUDAExecutionProvider"


class Predictor:
    def __init__(self, uri: str, device: str = "cpu", threads: int = 0) -> None:
        """`uri` is a model.onnx that cellpipe exported. 0 threads means one for each core."""
        content, options = storage.read(uri), onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        has_cuda = device != "cpu" and _CUDA in onnxruntime.get_available_providers()
        if has_cuda:
            onnxruntime.preload_dlls()  # From the nvidia-* packages.
        # TF32 would move scores by about 1e-3.
        providers = [(_CUDA, {"use_tf32": 0})] * has_cuda + [("CPUExecutionProvider", {})]
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers)
            described = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        except Exception:  # onnxruntime's errors share no narrower base class.
            raise CellpipeError(f"{uri} is damaged, or is not a cellpipe model.") from None
        check_format(described.get("format"), uri)
        # onnxruntime-gpu lists CUDA as available, and then quietly falls back to the CPU.
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        if device == "cuda" != self.device:
            raise CellpipeError(
                "--device is cuda, but onnxruntime would run on the CPU. It needs "
                "onnxruntime-gpu in place of onnxruntime, CUDA's libraries and a GPU."
            )
        self._session.disable_fallback()
        self.inputs = Inputs.model_validate(described)
        self.columns = [given.column for given in self.inputs.inputs]

    def predict(
        self, columns: Mapping[str, pa.Array], options: InputSettings | None = None
    ) -> NDArray[np.float32]:
        """Cells are read as in training, unless `options` says otherwise."""
        return self.run(self.feed(columns, options or self.inputs.options))

    def feed(
        self, columns: Mapping[str, pa.Array], options: InputSettings
    ) -> dict[str, np.ndarray]:
        if absent := [name for name in self.columns if name not in columns]:
            raise CellpipeError(
                f"The rows have no column {listing(absent)}, which the model needs."
            )
        feed = {}
        for given in self.inputs.inputs:
            if given.type == "string":
                values, index = cells.texts(given.column, columns[given.column], options)
                feed[given.name] = values.to_numpy(zero_copy_only=False)[index]
            else:
                feed[given.name] = cells.numbers(given.column, columns[given.column], options)
        return feed

    def run(self, feed: Mapping[str, np.ndarray]) -> NDArray[np.float32]:
        """`feed` holds the graph's own inputs."""
        result = np.empty(len(next(iter(feed.values()))), np.float32)
        for start in range(0, len(result), _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            result[rows] = self._session.run([OUTPUT], {k: v[rows] for k, v in feed.items()})[0]
        return result

    def predict_frame(self, frame: "pd.DataFrame") -> NDArray[np.float32]:
        present = [name for name in self.columns if name in frame]
        return self.predict({name: _from_pandas(frame[name]) for name in present})


def _from_pandas(series: "pd.Series") -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Mixed types, as JSON gives them, or integers beyond 64 bits.
        array = pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
