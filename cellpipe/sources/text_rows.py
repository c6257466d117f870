"""The rows of a text file, which pyarrow streams as text, without those that hold no data."""

import csv as plain_csv
import logging
import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from cellpipe import storage
from cellpipe.sources import delimited, text_files
from cellpipe.sources.delimited import Dialect
from cellpipe.sources.parts import Part
from cellpipe.sources.text_files import MAX_ROW_BYTES

# Read beside the wanted columns, these mostly settle that a row holds data.
_WITNESSES = 3
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe:?|gesamt\w*:?", re.IGNORECASE)
_FEWEST_TOTALLED = 10

_log = logging.getLogger(__name__)


def batches(
    part: Part, dialect: Dialect, names: list[str], wanted: list[str]
) -> Iterator[pa.RecordBatch]:
    """The `wanted` columns, without the spaces around each cell."""
    witnesses, read = names[:_WITNESSES], list(dict.fromkeys([*wanted, *names[:_WITNESSES]]))
    with ExitStack() as stack:
        stack.enter_context(text_files.explained(part, dialect.encoding))
        uri, encoding = part.uri, dialect.encoding
        if dialect.is_untidy:
            uri, encoding = stack.enter_context(_tidied(part, dialect, len(names))), "utf-8"

        def stream(columns: list[str]) -> Iterator[pa.RecordBatch]:
            return stack.enter_context(closing(_parsed(uri, encoding, dialect, names, columns)))

        rows = _with_data(part, dialect, names, stream(read), stream(names))
        for batch in _without_totals(part, witnesses, rows):
            yield batch.select(wanted)


def _parsed(
    uri: str, encoding: str, dialect: Dialect, names: list[str], wanted: list[str]
) -> Generator[pa.RecordBatch]:
    bare = f' \t\r\n"{dialect.separator}'
    with storage.open_stream(uri) as stream:
        reader = csv.open_csv(
            stream,
            csv.ReadOptions(
                use_threads=False,
                # Arrow reads 32 blocks ahead, but a wide table is slow in small ones.
                block_size=MAX_ROW_BYTES * min(1 + len(names) // 500, 4),
                skip_rows=dialect.skip_rows,
                column_names=names,
                encoding=encoding,
            ),
            csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(bare) else "skip",
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
        for batch in reader:
            yield pa.record_batch(list(map(pc.utf8_trim_whitespace, batch.columns)), names=wanted)


def _with_data(
    part: Part,
    dialect: Dialect,
    names: list[str],
    some_columns: Iterator[pa.RecordBatch],
    all_columns: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Without the header and its repeats, the units, and rows of bare separators.

    `all_columns` are read only as far as a row cannot be judged without them.
    """
    head = delimited.first_rows(part, dialect)[1]
    blank = dict.fromkeys(names, "")
    # In a single column, an empty cell is a missing value, and the name may be a value too.
    spurious = [blank] if len(names) > 1 else []
    if spurious and dialect.header:
        spurious.append(dict(zip(names, head[0].cells, strict=False)))
    if dialect.units:
        _log.warning("Warning: The row of units below the header of %s is left out.", part.source)
        spurious.append(dict(zip(names, head[1].cells, strict=False)))
    whole = enumerate(all_columns)
    for number, batch in enumerate(some_columns):
        start = int(dialect.header and number == 0)
        batch = batch.slice(start)
        if any(_places(batch, cells).size for cells in spurious):
            judged = batch
            if batch.num_columns < len(names):
                judged = next(rows for at, rows in whole if at == number).slice(start)
            is_data = np.ones(len(batch), bool)
            for cells in spurious:
                is_data[_places(judged, cells)] = False
            if (bare := _places(judged, blank)).size and is_data[bare[0] :].any():
                _log.warning("Warning: Rows of empty cells within %s are left out.", part.source)
            batch = batch.filter(is_data)
        if len(batch):
            yield batch


def _places(batch: pa.RecordBatch, cells: dict[str, str]) -> NDArray[np.intp]:
    """Of the rows that have just these cells."""
    places = np.arange(len(batch))
    for at, name in enumerate(batch.schema.names):
        column = batch.column(at).take(places) if at else batch.column(at)
        # Files that were joined whole bring their byte-order marks along.
        spellings = [cells[name], f"\ufeff{cells[name]}", f'\ufeff"{cells[name]}"']
        places = places[pc.is_in(column, pa.array(spellings)).to_numpy(zero_copy_only=False)]
        if not places.size:
            break
    return places


def _without_totals(
    part: Part, witnesses: list[str], rows: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A last row that starts with a word such as Total, which is no value of that column."""
    earlier: list[pa.RecordBatch] = []
    for batch, following in pairwise(chain(rows, [None])):
        assert batch is not None
        earlier = [*earlier[-1:], batch.select(witnesses)]
        if following is None:
            above = pa.Table.from_batches(earlier)
            name = next((name for name in witnesses if above[name][-1].as_py()), witnesses[0])
            word = above[name][-1]
            is_alone = pc.index(above[name], word).as_py() == len(above) - 1
            if _TOTAL.fullmatch(word.as_py()) and is_alone and len(above) > _FEWEST_TOTALLED:
                _log.warning("Warning: The row of totals that ends %s is left out.", part.source)
                batch = batch.slice(0, len(batch) - 1)
        if len(batch):
            yield batch


@contextmanager
def _tidied(part: Part, dialect: Dialect, width: int) -> Iterator[str]:
    """A copy for pyarrow, which knows neither a space before a quote nor a stray separator."""
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        with (
            text_files.opened(part, dialect.encoding, newline="") as text,
            Path(folder, "tidy").open("w", encoding="utf-8", newline="") as copy,
        ):
            lines, separator = text_files.lines(part, text), dialect.separator
            copy.writelines("\n" for _ in islice(lines, dialect.skip_rows))
            rows = plain_csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
            try:
                plain_csv.writer(copy, delimiter=separator).writerows(
                    row[:width] if len(row) == width + 1 and not row[-1].strip() else row
                    for row in rows
                )
            except plain_csv.Error as error:
                raise OSError(f"line {rows.line_num} may have an unclosed quote: {error}") from None
        yield f"{folder}/tidy"
