"""Batch scoring, in one process or on Spark. Both write one file, in the table's order."""

import logging
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import pyarrow as pa

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.progress import track
from cellpipe.records.predictions import PredictionLog
from cellpipe.settings import Settings
from cellpipe.sources import writing
from cellpipe.sources.table_files import DataFile
from cellpipe_components.registry import models
from cellpipe_components.score import relating
from cellpipe_components.work import engines, locations
from cellpipe_serving import batch, data_files, reasons
from cellpipe_serving.batch import Scorer, Wanted
from cellpipe_serving.coverage import Seen
from cellpipe_serving.predictor import Predictor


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
    with_version: bool = False,
    log: str = "",
    log_days: int = 0,
) -> int:
    """Returns the rows scored. `keys` names, between commas, the columns to copy."""
    writing.check(out)
    asked = reasons.Asked(explain, adverse, reasons.read_wording(reason_codes))
    prediction_log = PredictionLog.of(log, log_days)
    with models.opened(model, tracking_uri) as file, scratch(work_root) as folder:
        scorer = Scorer(content := storage.read(file.onnx))
        predictor, job = scorer.predictor, folder.rpartition("/")[2]
        wanted = Wanted(
            batch.key_names(keys), asked, file.version, with_version, prediction_log, job
        )
        schema, run_settings = wanted.schema(predictor), settings_for(predictor, given)
        _warn([reasons.unworded(predictor, asked.wording)])
        parts = _parts(predictor, data, wanted.keys, out, run_settings, folder)
        predictor.schema = predictor.schema.overruled(run_settings)
        if engine_for(run_settings, parts) == "spark":
            storage.write(f"{folder}/model.onnx", content)
            tables, scorer.seen = _on_spark(parts, wanted, run_settings, folder)
        else:
            tables = chain.from_iterable(scorer.scored(*one, wanted) for one in enumerate(parts))
        rows = writing.write(track(tables, "scoring"), schema, out)
    # A column that is spelt otherwise than in training scores without an error, and badly.
    _warn(scorer.coverage.warnings(scorer.seen))
    if prediction_log:
        prediction_log.expire()
    return rows


def features(
    model: str,
    data: str,
    out: str,
    keys: str,
    given: Mapping[str, Any],
    work_root: str = "",
    tracking_uri: str = "",
) -> int:
    """Write the keys and the model's inputs, with its aggregates. Returns the rows."""
    writing.check(out)
    with models.opened(model, tracking_uri) as file, scratch(work_root) as folder:
        predictor, copied = Predictor(file.onnx), batch.key_names(keys)
        parts = _parts(predictor, data, copied, out, settings_for(predictor, given), folder)
        joining = [
            name
            for name in predictor.inputs.relations.columns
            if all(name in p.names for p in parts)
        ]
        names = list(dict.fromkeys([*copied, *joining, *predictor.columns]))
        tables = (
            pa.table({n: batch.undone(c) for n, c in one.items()})
            for part in parts
            for one in part.batches(names)
        )
        return writing.write(
            track(tables, "writing"), pa.schema(dict.fromkeys(names, pa.string())), out
        )


def _parts(
    predictor: Predictor, data: str, keys: list[str], out: str, run_settings: Settings, folder: str
) -> list[DataFile]:
    """The files of DATA, each seen to have the columns that are needed."""
    files = locations.as_files(data, run_settings, f"{folder}/table")
    parts, target = (
        data_files.files(predictor, files, run_settings.input, keys),
        storage.absolute(out),
    )
    related = (locations.absolute(one.data) for one in run_settings.related.values() if one.data)
    if any(part.comes_from(target) for part in parts) or target in related:
        raise CellpipeError(f"--out would overwrite {out}, which is being scored.")
    parts = relating.with_aggregates(predictor.inputs.relations, parts, run_settings, folder)
    for part in parts:
        part.require(predictor.columns, "which the model needs")
        part.require(keys, "named in --keys")
    return parts


def settings_for(predictor: Predictor, given: Mapping[str, Any]) -> Settings:
    """Cells are read as in training, unless `given` says otherwise."""
    if others := sorted(given.keys() - {"input", "columns", "related", "engine", "spark"}):
        raise CellpipeError(
            f"Only input, columns, related, engine and spark settings apply, not {others[0]!r}."
        )
    own = settings.validate(given, {"label": "", "input": predictor.inputs.options.model_dump()})
    for name, column in own.columns.items():
        if fixed := sorted(column.model_fields_set - {"date_format", "decimal"}):
            raise CellpipeError(f"columns.{name}.{fixed[0]} was fixed in training. Leave it out.")
    return own


@contextmanager
def scratch(work_root: str) -> Iterator[str]:
    """A folder that lasts as long as the block. Spark's executors must reach it."""
    with ExitStack() as stack:
        root = work_root or stack.enter_context(tempfile.TemporaryDirectory(prefix="cellpipe-"))
        folder = f"{storage.absolute(root)}/score-{uuid.uuid4().hex}"
        stack.callback(storage.remove, folder)
        yield folder


def engine_for(run_settings: Settings, parts: list[DataFile], lighter_by: int = 1) -> str:
    """`lighter_by` is for a job that does so many times less with each byte than scoring."""
    # A byte is about a cell, and counting the cells of text would mean reading it.
    cells = sum(storage.info(part.uri).size for part in parts) // lighter_by
    is_one_task = len(parts) == 1 and parts[0].dialect is not None
    return engines.choose(run_settings, 0 if is_one_task else cells)[0]


def _warn(warnings: Iterable[str]) -> None:
    for warning in filter(None, warnings):
        logging.getLogger(__name__).warning("Warning: %s", warning)


def _on_spark(
    parts: list[DataFile], wanted: Wanted, run_settings: Settings, folder: str
) -> tuple[Iterator[pa.Table], Seen]:
    tasks = list(enumerate(piece for part in parts for piece in data_files.pieces(part)))
    with engines.start("spark", run_settings) as engine:
        done = engine.map(partial(_score, folder, wanted, run_settings), tasks, "scoring")
    tables = (storage.read_table(uri).replace_schema_metadata() for uris, _ in done for uri in uris)
    return tables, sum((seen for _, seen in done), Seen())


def _score(
    folder: str, wanted: Wanted, run_settings: Settings, task: tuple[int, DataFile]
) -> tuple[list[str], Seen]:
    scorer = _scorer(folder)
    scorer.seen, predictor = Seen(), scorer.predictor
    predictor.schema = predictor.schema.overruled(run_settings)
    uris: list[str] = []
    for table in scorer.scored(*task, wanted, 1 + data_files.rows_before(task[1])):
        uris.append(f"{folder}/scores-{task[0]:06}-{len(uris):06}.parquet")
        storage.write_table(uris[-1], table)
    return uris, scorer.seen


@lru_cache(maxsize=1)
def _scorer(folder: str) -> Scorer:
    return Scorer(storage.read(f"{folder}/model.onnx"), threads=1)
