"""The files of Stata, SAS and SPSS. A value with a label is read as its label."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cellpipe.errors import CellpipeError
from cellpipe.sources.readers import reader
from cellpipe.sources.readers.reader import Source
from cellpipe.sources.readers.values import as_text

CHUNK_CELLS = 2**22
_START = re.compile(
    rb"(?P<dta><stata_dta>|[\x69-\x73][\x01\x02]\x01\0)|(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)"
    rb"|(?P<xport>HEADER RECORD\*{7}LIB)|(?P<sav>\$FL[23]@)"
)
# ReadStat knows only the plainest formats of dates, and would leave the others as counts.
_DATE = re.compile(
    r"%-?t?d|(DATE|DDMMYY.?|MMDDYY.?|YYMM(DD)?.?|MONYY|YYQ.?|WORDDAT.|[AEJS]DATE)[\d.]*$"
)
_TIME = re.compile(r"%-?t[cC]|DATE(TIME|AMPM)|[EB]8601D[TZ]")
# Stata counts months, quarters and half-years from 1960.
_MONTHS = {"%tm": 1, "%tq": 3, "%th": 6}


def recognises(source: Source, start: bytes) -> bool:
    return bool(_START.match(start))


def batches(source: Source) -> Iterator[pa.Table]:
    library = reader.library("pyreadstat", "stats", source)
    with reader.local_file(source.uri) as path, path.open("rb") as file:
        start = _START.match(file.read(32))
        read = getattr(library, f"read_{start and start.lastgroup}")
        try:
            about = read(path, metadataonly=True)[1]
            formats = list(filter(None, about.original_variable_types.values()))
            for columns, _ in library.read_file_in_chunks(
                read,
                path,
                CHUNK_CELLS // about.number_columns,
                output_format="dict",
                extra_date_formats=list(filter(_DATE.match, formats)),
                extra_datetime_formats=list(filter(_TIME.match, formats)),
            ):
                yield pa.table({n: _array(n, columns[n], about, source.decimal) for n in columns})
        except (library.ReadstatError, library.PyreadstatError, ValueError, OverflowError) as error:
            raise CellpipeError(f"{source.name} cannot be read: {error}. Save it anew.") from None


def _array(name: str, cells: list[Any], about: Any, decimal: str) -> pa.Array:
    labels, kind = about.variable_value_labels.get(name, {}), about.readstat_variable_types[name]
    # Labels of Stata's .a to .z alone, which are missing values, leave the numbers as they are.
    if kind == "string" or not all(isinstance(value, str) for value in labels):
        return pa.array([as_text(labels.get(cell, cell), decimal) for cell in cells], pa.string())
    if months := _MONTHS.get((about.original_variable_types[name] or "").replace("-", "")[:3]):
        counts = (months * np.array(cells, float)).astype("timedelta64[M]")
        return pa.array((np.datetime64("1960-01") + counts).astype("datetime64[D]"))
    array = pa.array(cells, from_pandas=True)
    return array.cast(pa.float32()) if kind == "float" and array.type == pa.float64() else array
