"""Score files, a batch at a time and in their order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from cellpipe import storage
from cellpipe.data import sources
from cellpipe.data.sources import Part
from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import OUTPUT, Inputs
from cellpipe.settings import InputSettings
from cellpipe_serving.predictor import Predictor

# What a spreadsheet would run. A key such as -5 or +4930123 must stay as it is, to be joined on.
_FORMULA = r"^(\s*[=@]|\s*[+-].*[(|!])"


def find(predictor: Predictor, data: str, keys: list[str], options: InputSettings) -> list[Part]:
    """The files of DATA, each seen to have the columns that are needed."""
    if OUTPUT in keys:
        raise CellpipeError(f"A key cannot be named {OUTPUT!r}: the scores have that name.")
    found = sources.find(data, options.model_copy(update={"columns": []}))
    parts = [_named(part, options.columns, predictor.inputs) for part in found]
    for part in parts:
        part.require(predictor.columns, "which the model needs")
        part.require(keys, "named in --keys")
    return parts


def scored(
    predictor: Predictor, part: Part, keys: list[str], options: InputSettings
) -> Iterator[pa.Table]:
    for batch in part.batches(list(dict.fromkeys([*predictor.columns, *keys]))):
        probability = predictor.predict(batch, options)
        yield pa.table({**{key: _undone(batch[key]) for key in keys}, OUTPUT: probability})


def write(tables: Iterable[pa.Table], keys: list[str], out: str) -> int:
    """Parquet when `out` ends in .parquet, and otherwise CSV. Returns the rows written."""
    is_parquet, tables = out.lower().endswith((".parquet", ".pq")), iter(tables)
    empty = pa.schema(dict.fromkeys(keys, pa.string()) | {OUTPUT: pa.float32()}).empty_table()
    first = next(tables, empty)
    schema, rows = (first if is_parquet else empty).schema, 0
    with storage.Writer(out, "gzip" if out.endswith(".csv.gz") else None) as file:
        if is_parquet:
            writer = pq.ParquetWriter(file, schema)
        else:
            header = csv.WriteOptions(quoting_header="needed" if keys else "none")
            writer = csv.CSVWriter(file, schema, write_options=header)
        with writer:
            for table in (_cast(table, schema) for table in chain([first], tables)):
                writer.write_table(table if is_parquet else _guarded(table, keys))
                rows += len(table)
    return rows


def _undone(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        return table.cast(schema)
    except pa.ArrowException as error:
        raise CellpipeError(
            f"The keys cannot be written: {error}. Each needs one plain type in all the files."
        ) from None


def _guarded(table: pa.Table, keys: list[str]) -> pa.Table:
    texts = {key: pc.replace_substring_regex(table[key], _FORMULA, r"'\1") for key in keys}
    return pa.table({**texts, OUTPUT: table[OUTPUT]})


def _named(part: Part, names: list[str], trained: Inputs) -> Part:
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
