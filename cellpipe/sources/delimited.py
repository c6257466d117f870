"""The rows of a text file, which pyarrow streams as text, without those that hold no data."""

import csv as plain_csv
import io
import logging
import tempfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from cellpipe import storage
from cellpipe.sources import decoding, footers, layout
from cellpipe.sources.layout import Dialect
from cellpipe.sources.parts import Part


def batches(part: Part, dialect: Dialect, wanted: list[int]) -> Iterator[list[pa.Array]]:
    """The columns at the `wanted` places, without the spaces around each cell."""
    end = deque(decoding.blocks(part, dialect.options.encoding), 2)
    uri, encoding, text = part.uri, end[-1][0], "".join(text for _, text in end)
    if not encoding.startswith(("utf", "cp1252", dialect.options.encoding)):
        _warn(f"{part.source} seems to be {encoding} text. If it is not, set input.encoding.")
    with decoding.explained(part), ExitStack() as stack:
        if dialect.is_padded:
            uri, encoding = stack.enter_context(_unpadded(uri, encoding, dialect)), "utf-8"

        def table(uneven: list[list[str]] | None = None) -> Iterator[pa.RecordBatch]:
            return stack.enter_context(closing(_rows(part, uri, encoding, dialect, uneven)))

        footer = [row.cells for row in footers.find(text, dialect, table)]
        for cells in filter(None, [dialect.units, *footer[:1]]):
            shown = dialect.separator.join(cells)[:60]
            _warn(f"Units, totals or notes in {part.source} are left out, starting {shown!r}.")
        # The last rows of each batch wait, as they may turn out to be the footer.
        held: list[pa.RecordBatch] = []
        count = sum(len(cells) == dialect.width for cells in footer)
        for batch in table(footer):
            rows = batch.select(wanted)
            rows = pa.concat_batches([*held, rows]) if held else rows
            cut = max(len(rows) - count, 0)
            held = [rows[cut:]] if count else []
            if cut:
                yield list(map(pc.utf8_trim_whitespace, rows[:cut].columns))


def _rows(
    part: Part, uri: str, encoding: str, dialect: Dialect, uneven: list[list[str]] | None
) -> Generator[pa.RecordBatch]:
    """Without the header and its repeats, the units, and rows of bare separators.

    A row of another width is an error, unless it is among the `uneven`, or they are not yet known.
    """

    def judged(invalid: csv.InvalidRow) -> str:
        found = layout.split(layout.lines_of(invalid.text), dialect.separator)
        is_known = uneven is None or all(row.cells in [dialect.header, *uneven] for row in found)
        return "skip" if is_known else "error"

    names = list(map(str, range(dialect.width)))
    with storage.open_stream(uri) as stream:
        reader = csv.open_csv(
            stream,
            csv.ReadOptions(
                use_threads=False,
                # Arrow reads 32 blocks ahead, but a wide table is slow in small ones.
                block_size=decoding.MAX_ROW_BYTES * min(1 + dialect.width // 500, 4),
                skip_rows=dialect.skip_rows,
                column_names=names,
                encoding=encoding,
            ),
            csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=judged
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        for number, batch in enumerate(reader):
            is_data = np.ones(len(batch), bool)
            is_data[: not number and len(dialect.header) == dialect.width] = False
            if dialect.width > 1:  # In one column, an empty cell and the name may both be values.
                bare = _places(batch, [""] * dialect.width)
                for places in (bare, _places(batch, dialect.header), _places(batch, dialect.units)):
                    is_data[places] = False
                if uneven is not None and len(bare) and is_data[bare[0] :].sum() > len(uneven):
                    _warn(f"Rows of empty cells within {part.source} are left out.")
            yield batch if is_data.all() else batch.filter(is_data)


def _warn(message: str) -> None:
    logging.getLogger(__name__).warning("Warning: %s", message)


def _places(batch: pa.RecordBatch, cells: list[str]) -> NDArray[np.intp]:
    """Of the rows that have just these cells."""
    places = np.arange(len(batch) if len(cells) == batch.num_columns else 0)
    for at, cell in enumerate(cells):
        if not places.size:
            break
        column = pc.utf8_trim_whitespace(batch.column(at).take(places))
        spellings = pa.array([cell, f"\ufeff{cell}", f'\ufeff"{cell}"'], "string")
        places = places[pc.is_in(column, spellings).to_numpy(zero_copy_only=False)]
    return places


@contextmanager
def _unpadded(uri: str, encoding: str, dialect: Dialect) -> Iterator[str]:
    """A copy for pyarrow, which takes a quote after a space for part of the cell."""
    with (
        io.TextIOWrapper(storage.open_stream(uri), encoding, newline="") as text,
        tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="") as copy,
    ):
        lines = (line.removeprefix("\ufeff") for line in text)
        copy.writelines("\n" for _ in islice(lines, dialect.skip_rows))
        rows = plain_csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
        plain_csv.writer(copy, delimiter=dialect.separator).writerows(rows)
        copy.flush()
        yield copy.name
