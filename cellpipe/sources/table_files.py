"""The files of a table, in Parquet or text. `readers` stages every other source as these."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError, listing, suggestion
from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types, delimited, parts, text_rows
from cellpipe.sources.delimited import Dialect
from cellpipe.sources.parts import Part

_BATCH_CELLS = 2**22


@dataclass(frozen=True)
class DataFile:
    part: Part
    columns: list[str]
    """The file's own columns, in order."""
    partition: dict[str, str]
    """Further columns, from Hive-style folders such as day=3."""
    dialect: Dialect | None
    """None for Parquet."""
    row_groups: list[int] | None = None
    """Only these, of a Parquet file."""

    @property
    def uri(self) -> str:
        return self.part.uri

    @property
    def source(self) -> str:
        """For messages: the user's file, sheet or query, where `uri` may be a staged copy."""
        return self.part.source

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
        new = {spelt[fold]: name for fold, name in absent.items() if fold in spelt}
        return replace(
            self,
            columns=[new.get(name, name) for name in self.columns],
            partition={new.get(name, name): text for name, text in self.partition.items()},
        )

    def margins(self) -> set[str]:
        """The columns with neither a name nor a value, as a separator at a row's end leaves."""
        if not self.dialect or not self.dialect.header:
            return set()
        head = delimited.first_rows(self.part, self.dialect)[1]
        blank = [
            name for at, name in enumerate(self.columns) if not any(row.cell(at) for row in head)
        ]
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
        near = suggestion(absent, self.names)
        if not self.dialect:
            return near
        for row in delimited.top_rows(self.part, self.dialect):
            if row.line != self.dialect.skip_rows and _fold(absent) in map(_fold, row.cells):
                return (
                    f" Line {row.line + 1} has that name. If it is the header, below a title or "
                    f"names of groups, set input.skip_rows={row.line}."
                )
        if self.is_headerless:
            return (
                " It has no header, so columns are numbered; input.columns names them. "
                "If it has one, set input.header and input.skip_rows."
            )
        return near or " If those are not its names, set input.separator or input.skip_rows."

    def batches(self, wanted: list[str]) -> Iterator[dict[str, pa.Array]]:
        """The `wanted` columns, a bounded number of rows at a time, in the file's order."""
        # At least one column is read, to count the rows.
        in_file = [name for name in wanted if name not in self.partition] or self.columns[:1]
        if self.dialect:
            stream = text_rows.batches(self.part, self.dialect, self.columns, in_file)
        else:
            file = open_parquet(self.uri, self.source)
            stored = dict(zip(self.columns, file.schema_arrow.names, strict=True))
            size = min(2**16, _BATCH_CELLS // len(in_file))
            stream = file.iter_batches(size, self.row_groups, [stored[name] for name in in_file])
        for batch in stream:
            constants = {key: pa.repeat(text, len(batch)) for key, text in self.partition.items()}
            columns = dict(zip(in_file, batch.columns, strict=True)) | constants
            yield {name: columns[name] for name in wanted}


def find(data: str, options: InputSettings) -> list[DataFile]:
    """The files of DATA, or of the folder where it was staged, in order of name."""
    found = parts.under(storage.absolute(data))
    files: list[DataFile] = []
    first_text = None
    for part in found:
        if len(found) > 1 and not storage.info(part.uri).size:
            continue
        if _is_parquet(part):
            dialect, names = None, open_parquet(part.uri, part.source).schema_arrow.names
        else:
            dialect, names = _text(part, first_text, options)
        if names:
            columns = _checked_names(part.source, names)
            files.append(DataFile(part, columns, _partition(part.path, columns), dialect))
            first_text = first_text or (files[-1] if dialect else None)
    if not files:
        raise CellpipeError(f"There is no data in {found[0].source if len(found) == 1 else data}.")
    return [file.knowing(files[0].names) for file in files]


def open_parquet(uri: str, source: str = "") -> pq.ParquetFile:
    arrow_types.register_extensions()
    try:
        # Parquet is read from its end, so a file that was gzipped whole is unpacked in memory.
        packed = uri.endswith(".gz") and not _starts_as_parquet(storage.open_file(uri))
        file = storage.open_stream(uri).read_buffer() if packed else storage.open_file(uri)
        return pq.ParquetFile(file, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise CellpipeError(f"{source or uri} is not a whole Parquet file: {error}") from None


def _text(part: Part, first: DataFile | None, options: InputSettings) -> tuple[Dialect, list[str]]:
    """A part has the dialect of the table's first, unless that does not lead to its header."""
    names = None
    if first and first.dialect and not (part.is_sheet or first.part.is_sheet):
        skip = first.dialect.skip_rows if first.dialect.header else options.skip_rows or 0
        dialect, names = delimited.examined(part, replace(first.dialect, skip_rows=skip), options)
        shared = {*map(_fold, names)} & {*map(_fold, first.columns)}
        if dialect.header and not shared and (names or dialect.skip_rows):
            names = None
    if names is None:
        dialect, names = delimited.examined(part, delimited.sniff(part, options), options)
    if not dialect.header and options.columns and names:
        names = _given_names(part.source, options.columns, len(names))
    return dialect, names


def _partition(path: str, columns: list[str]) -> dict[str, str]:
    folders = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
        for key, text in folders
        if unquote(key) not in columns
    }


def _is_parquet(part: Part) -> bool:
    try:
        openers = storage.open_file, storage.open_stream
        return any(_starts_as_parquet(opener(part.uri)) for opener in openers)
    except OSError as error:
        raise CellpipeError(f"{part.source} cannot be read: {error}") from None


def _starts_as_parquet(file: pa.NativeFile) -> bool:
    with file:
        return file.read(4) == b"PAR1"


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _by_fold(names: Collection[str]) -> dict[str, str]:
    """Each name by its folded form, if no other has that."""
    counts = Counter(map(_fold, names))
    return {_fold(name): name for name in names if counts[_fold(name)] == 1}


def _given_names(source: str, names: list[str], width: int) -> list[str]:
    if len(names) != width:
        raise CellpipeError(f"{source} has {width} columns, but input.columns names {len(names)}.")
    return names


def _checked_names(source: str, names: list[str]) -> list[str]:
    delimited.check_width(source, len(names))
    digits = len(str(len(names) - 1))
    names = [name or f"column{place:0{digits}}" for place, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise CellpipeError(
            f"{source} has more than one column named {listing(twice)}. Rename them."
        )
    return names
