"""The files of a table, in Parquet or text. `staging` makes these of every other source."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing, suggestion
from cellpipe.settings import InputSettings
from cellpipe.sources import decoding, delimited, layout, parts
from cellpipe.sources.layout import Dialect, fold
from cellpipe.sources.parts import Part

MAX_COLUMNS = 20_000
BATCH_CELLS = 2**22


@dataclass(frozen=True, kw_only=True)
class DataFile(Part):
    columns: list[str]
    """The file's own columns, in order."""
    partition: dict[str, str] = field(default_factory=dict)
    """Further columns, from Hive-style folders such as day=3."""
    dialect: Dialect | None = None
    """None for Parquet."""
    row_groups: list[int] | None = None
    """Only these, of a Parquet file."""

    @property
    def names(self) -> list[str]:
        return [*self.columns, *self.partition]

    @property
    def is_headerless(self) -> bool:
        return self.dialect is not None and not self.dialect.header

    def comes_from(self, uri: str) -> bool:
        """Whether that is the file, or the workbook, archive or database that holds it."""
        return f"{self.source}#".startswith(f"{uri}#")

    def knowing(self, names: Iterable[str]) -> "DataFile":
        """With these names for columns that differ from them only in case or Unicode form."""
        wanted, present = set(names), set(self.names)
        if not (absent := _by_fold(wanted - present)):
            return self
        spelt = _by_fold(present - wanted)
        new = {spelt[folded]: name for folded, name in absent.items() if folded in spelt}
        return replace(
            self,
            columns=[new.get(name, name) for name in self.columns],
            partition={new.get(name, name): text for name, text in self.partition.items()},
        )

    def margins(self) -> set[str]:
        """The columns with neither a name nor a value, as a separator at a row's end leaves."""
        header = [*self.dialect.header, ""] if self.dialect and self.dialect.header else []
        blank = [name for name, cell in zip(self.columns, header, strict=False) if not cell]
        for batch in self.batches(blank) if blank else []:
            blank = [name for name in blank if not pc.max(batch[name]).as_py()]
        return set(blank)

    def require(self, names: list[str], purpose: str) -> None:
        present = set(self.names)
        if absent := [name for name in names if name not in present]:
            raise CellpipeError(
                f"{self.source} has no column {listing(absent)}, {purpose}. "
                f"Its columns are {listing(self.names, 25)}.{self._hint(absent[0])}"
            )

    def _hint(self, absent: str) -> str:
        if self.is_headerless:
            return (
                " It has no header, so columns are numbered; input.columns names them. "
                "If it has one, set input.header and input.skip_rows."
            )
        misjudged = " If those are not its names, set input.separator or input.skip_rows."
        return suggestion(absent, self.names) or misjudged * bool(self.dialect)

    def batches(self, wanted: list[str]) -> Iterator[dict[str, pa.Array]]:
        """The `wanted` columns, a bounded number of rows at a time, in the file's order."""
        # At least one column is read, to count the rows.
        in_file = [name for name in wanted if name not in self.partition] or self.columns[:1]
        if self.dialect:
            places = {name: place for place, name in enumerate(self.columns)}
            stream = delimited.batches(self, self.dialect, [places[name] for name in in_file])
        else:
            file = open_parquet(self.uri, self.source)
            stored = dict(zip(self.columns, file.schema_arrow.names, strict=True))
            size, names = min(2**16, BATCH_CELLS // len(in_file)), [stored[n] for n in in_file]
            stream = (batch.columns for batch in file.iter_batches(size, self.row_groups, names))
        for read in stream:
            constants = {key: pa.repeat(text, len(read[0])) for key, text in self.partition.items()}
            columns = dict(zip(in_file, read, strict=True)) | constants
            yield {name: columns[name] for name in wanted}


def find(
    data: str, options: InputSettings, known: Collection[str] = (), is_inherited: bool = False
) -> list[DataFile]:
    """The files of DATA, or of the folder where it was staged, in order of name.

    The `known` names show which row of a text file is its header: see `layout.find`.
    """
    found = parts.under(storage.absolute(data))
    files: list[DataFile] = []
    for part in found:
        dialect, names = None, []
        if len(found) > 1 and not storage.info(part.uri).size:
            continue
        if _is_parquet(part):
            names = open_parquet(part.uri, part.source).schema_arrow.names
        elif dialect := layout.find(part, options, known, is_inherited):
            names = _text_names(part.source, dialect)
            # The first file speaks for the rest.
            known = names if dialect.header else known
            options = options.model_copy(
                update={"separator": options.separator or dialect.separator}
            )
        if names:
            columns = checked_names(part.source, names)
            keys = _partition(part.path, columns)
            files.append(DataFile(**vars(part), columns=columns, partition=keys, dialect=dialect))
    if not files:
        raise CellpipeError(f"There is no data in {found[0].source if len(found) == 1 else data}.")
    return [file.knowing(files[0].names) for file in files]


def open_parquet(uri: str, source: str = "", **options: Any) -> pq.ParquetFile:
    """`source` is for messages. `options` are pyarrow's, such as `read_dictionary`."""
    # Without this, periods are bare integers, and intervals records.
    import pandas.core.arrays.arrow.extension_types  # noqa: F401

    # In nanoseconds, the 9999-12-31 of Spark and Hive would wrap around to 1816.
    options |= {"coerce_int96_timestamp_unit": "us", "pre_buffer": False}
    try:
        return pq.ParquetFile(storage.open_file(uri), **options)
    except (pa.ArrowException, OSError) as error:
        raise CellpipeError(f"{source or uri} is not a whole Parquet file: {error}") from None


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise CellpipeError(f"{source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def _partition(path: str, columns: list[str]) -> dict[str, str]:
    folders = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
        for key, text in folders
        if unquote(key) not in columns
    }


def _is_parquet(part: Part) -> bool:
    with decoding.explained(part), storage.open_file(part.uri) as file:
        return file.read(4) == b"PAR1"


def _by_fold(names: Collection[str]) -> dict[str, str]:
    """Each name by its folded form, if no other has that."""
    counts = Counter(map(fold, names))
    return {fold(name): name for name in names if counts[fold(name)] == 1}


def _text_names(source: str, dialect: Dialect) -> list[str]:
    given, width = dialect.options.columns, dialect.width
    if dialect.header or not given:
        return (dialect.header + [""] * width)[:width]
    if len(given) != width:
        raise CellpipeError(f"{source} has {width} columns, but input.columns names {len(given)}.")
    return given


def checked_names(source: str, names: list[str]) -> list[str]:
    check_width(source, len(names))
    digits = len(str(len(names) - 1))
    names = [name or f"column{place:0{digits}}" for place, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise CellpipeError(
            f"{source} has more than one column named {listing(twice)}. Rename them."
        )
    return names
