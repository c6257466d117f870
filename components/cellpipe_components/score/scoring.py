"""Batch scoring, in one process or on Spark. Both write one file, in the table's order."""

import logging
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa

from cellpipe import settings, storage
from cellpipe.data import sources
from cellpipe.data.sources import DataFile
from cellpipe.errors import CellpipeError
from cellpipe.progress import track
from cellpipe.settings import InputSettings, Settings
from cellpipe_components.registry import tracking
from cellpipe_components.work import engines, locations
from cellpipe_serving import batch, reasons
from cellpipe_serving.batch import Wanted
from cellpipe_serving.coverage import Coverage
from cellpipe_serving.predictor import Predictor

_TASK_ROWS, _CHECKED_ROWS = 2**18, 10_000


def score(
    model: str,
    data: str,
    out: str,
    keys: str,
    given: Mapping[str, Any],
    work_root: str = "",
    tracking_uri: str = "",
    explain: int = 0,
    adverse: bool = False,
    reason_codes: str = "",
) -> int:
    """Returns the rows scored. `keys` names, between commas, the columns to copy."""
    if others := sorted(given.keys() - {"input", "engine", "spark"}):
        raise CellpipeError(f"Only input, engine and spark settings apply, not {others[0]!r}.")
    asked = reasons.Asked(explain, adverse, reasons.read_wording(reason_codes))
    wanted = Wanted(key_names(keys), asked)
    with ExitStack() as stack:
        onnx = stack.enter_context(tracking.model_file(model, tracking_uri))
        predictor = Predictor(onnx)
        schema = wanted.schema(predictor)
        if warning := reasons.unworded(predictor, asked.wording):
            logging.getLogger(__name__).warning("Warning: %s", warning)
        run_settings = settings.validate(
            given, {"label": "", "input": predictor.inputs.options.model_dump()}
        )
        root = work_root or stack.enter_context(tempfile.TemporaryDirectory(prefix="cellpipe-"))
        folder = f"{storage.absolute(root)}/score-{uuid.uuid4().hex}"
        stack.callback(storage.remove, folder)
        files = locations.as_files(data, run_settings, f"{folder}/table")
        parts = batch.find(predictor, files, wanted.keys, run_settings.input)
        if storage.absolute(out) in (part.uri for part in parts):
            raise CellpipeError(f"--out would overwrite {out}, which is being scored.")
        _warn_of_unknown_cells(onnx, predictor, parts, run_settings.input)
        if _engine(run_settings, parts) == "spark":
            tables = _on_spark(onnx, parts, wanted, run_settings, folder)
        else:
            tables = (
                t
                for part in parts
                for t in batch.scored(predictor, part, wanted, run_settings.input)
            )
        return batch.write(track(tables, "scoring"), schema, out)


def key_names(keys: str) -> list[str]:
    return list(dict.fromkeys(key.strip() for key in keys.split(",") if key))


def _warn_of_unknown_cells(
    onnx: str, predictor: Predictor, parts: list[DataFile], options: InputSettings
) -> None:
    """A column that is spelt otherwise than in training scores without an error, and badly."""
    first = next((rows for part in parts for rows in part.batches(predictor.columns)), None)
    if first:
        sample = {name: first[name][:_CHECKED_ROWS] for name in predictor.columns}
        for warning in Coverage(onnx, predictor.inputs).warnings(predictor.feed(sample, options)):
            logging.getLogger(__name__).warning("Warning: %s", warning)


def _engine(run_settings: Settings, parts: list[DataFile]) -> str:
    # A byte is about a cell, and counting the cells of text would mean reading it.
    cells = sum(storage.info(part.uri).size for part in parts)
    is_one_task = len(parts) == 1 and parts[0].dialect is not None
    return engines.choose(run_settings, 0 if is_one_task else cells)[0]


def _on_spark(
    onnx: str, parts: list[DataFile], wanted: Wanted, run_settings: Settings, folder: str
) -> Iterator[pa.Table]:
    storage.write(f"{folder}/model.onnx", storage.read(onnx))
    tasks = list(enumerate(piece for part in parts for piece in _pieces(part)))
    with engines.start("spark", run_settings) as engine:
        written = engine.map(partial(_score, folder, wanted, run_settings.input), tasks, "scoring")
    return (storage.read_table(uri).replace_schema_metadata() for uris in written for uri in uris)


def _pieces(part: DataFile) -> list[DataFile]:
    """Parquet is cut between row groups. A text file is one task."""
    if part.dialect or not (footer := sources.open_parquet(part.uri).metadata).num_rows:
        return [part]
    groups = list(range(footer.num_row_groups))
    step = max(_TASK_ROWS * len(groups) // footer.num_rows, 1)
    return [replace(part, row_groups=groups[at : at + step]) for at in groups[::step]]


def _score(
    folder: str, wanted: Wanted, options: InputSettings, task: tuple[int, DataFile]
) -> list[str]:
    number, part = task
    uris: list[str] = []
    for table in batch.scored(_predictor(folder), part, wanted, options):
        uris.append(f"{folder}/scores-{number:06}-{len(uris):06}.parquet")
        storage.write_table(uris[-1], table)
    return uris


@lru_cache(maxsize=1)
def _predictor(folder: str) -> Predictor:
    return Predictor(f"{folder}/model.onnx", threads=1)
