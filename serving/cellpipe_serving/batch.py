"""Score files, a batch at a time and in their order."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from cellpipe import settings, storage
from cellpipe.data import sources
from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import OUTPUT, Inputs
from cellpipe.progress import track
from cellpipe_serving.predictor import Predictor

_SCHEMA = pa.schema({OUTPUT: pa.float32()})


def score_files(predictor: Predictor, data: str, out: str, assignments: Sequence[str] = ()) -> int:
    """Write Parquet when `out` ends in .parquet, and otherwise CSV. Returns the rows scored."""
    options = _options(predictor.inputs, assignments)
    found = sources.find(data, options.model_copy(update={"columns": []}))
    parts = [_named(part, options.columns, predictor.inputs) for part in found]
    for part in parts:
        part.require(predictor.columns, "which the model needs")
        if part.uri == storage.absolute(out):
            raise CellpipeError(f"--out would overwrite {part.uri}, which is being scored.")
    rows = 0
    with storage.Writer(out, "gzip" if out.endswith(".csv.gz") else None) as file:
        if out.lower().endswith((".parquet", ".pq")):
            writer = pq.ParquetWriter(file, _SCHEMA)
        else:
            writer = csv.CSVWriter(
                file, _SCHEMA, write_options=csv.WriteOptions(quoting_header="none")
            )
        with writer:
            batches = (batch for part in parts for batch in part.batches(predictor.columns))
            for batch in track(batches, "scoring"):
                probability = predictor.predict(batch, options)
                writer.write_batch(pa.record_batch([probability], schema=_SCHEMA))
                rows += len(probability)
    return rows


def _options(trained: Inputs, assignments: Sequence[str]) -> settings.InputSettings:
    if others := [text for text in assignments if not text.startswith("input.")]:
        raise CellpipeError(f"Only input settings apply to scoring, not {others[0]!r}.")
    inherited = trained.options
    given = settings.load("", assignments, label=trained.label).input
    return inherited.model_copy(update=given.model_dump(exclude_unset=True))


def _named(part: sources.Part, names: list[str], trained: Inputs) -> sources.Part:
    """Without a header, columns are those of training, with or without the label."""
    names = names or trained.headerless
    if not part.is_headerless or not names:
        return part
    for candidate in (names, [name for name in names if name != trained.label]):
        if len(candidate) == len(part.columns):
            return replace(part, columns=candidate)
    raise CellpipeError(
        f"{part.uri} has no header and {len(part.columns)} columns, where training had "
        f"{len(names)} with the label. Name them with --set input.columns=a,b,c."
    )
