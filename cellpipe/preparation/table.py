"""The raw table as chunks of Parquet that tasks read on their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import Field, sources_of
from cellpipe.settings import InputSettings
from cellpipe.sources.table_files import open_parquet
from cellpipe.values.schema import Schema

Role = Literal["data", "valid", "test"]

_CELLS_AT_A_TIME = 2**22


@dataclass(frozen=True)
class Chunk:
    """Some row groups of one file."""

    number: int
    role: Role
    uri: str
    row_groups: list[int]
    first_row: int
    rows: int
    partition: dict[str, str]
    renamed: dict[str, str]
    """The stored name of each column that goes by another."""
    schema: Schema = field(default_factory=Schema)
    """With one, which `Table.read_by` gives, the chunk gives what its cells mean."""
    beside: Mapping[str, str] = field(default_factory=dict)
    """For each further column, such as an aggregate, the folder that has a file for each chunk."""

    def columns(self) -> set[str]:
        return set(self.types())

    def types(self) -> dict[str, pa.DataType]:
        stored = {one.name: one.type for one in open_parquet(self.uri).schema_arrow}
        renamed = {name: stored[was] for name, was in self.renamed.items()}
        for folder in set(self.beside.values()):
            stored |= {
                one.name: one.type for one in open_parquet(self._beside(folder)).schema_arrow
            }
        return stored | renamed | dict.fromkeys(self.partition, pa.string())

    def read(self, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
        """The named columns, holding a few at a time however wide the table is."""
        own = self._stored([name for name in names if name not in self.beside])
        further: dict[str, pa.Array] = {}
        for folder in {self.beside[name] for name in names if name in self.beside}:
            wanted = [name for name in names if self.beside.get(name) == folder]
            table = storage.read_table(self._beside(folder), wanted)
            further |= {name: table[name].combine_chunks() for name in wanted}
        for name in names:
            column = further[name] if name in further else next(own)[1]
            yield name, self.schema.column(name, column, self.first_row + 1)

    def sizes(self) -> dict[str, float]:
        """The largest of each column's stored numbers without their signs, where the file says."""
        footer, sizes = open_parquet(self.uri).metadata, dict[str, float]()
        known_as = {was: name for name, was in self.renamed.items()}
        for group in map(footer.row_group, self.row_groups):
            for one in map(group.column, range(group.num_columns)):
                name, found = known_as.get(one.path_in_schema, one.path_in_schema), one.statistics
                if found and found.has_min_max and isinstance(found.max_raw, int | float):
                    sizes[name] = max(sizes.get(name, 0), -found.min_raw, found.max_raw)
        return sizes

    def values(
        self, fields: Sequence[Field], options: InputSettings
    ) -> Iterator[tuple[str, pa.Array]]:
        """As `read`, for fields that may be derived."""
        sources = dict(self.read(sources_of(one for one in fields if one.transform)))
        plain = self.read([one.name for one in fields if not one.transform])
        for one in fields:
            yield (one.name, one.values_in(sources, options)) if one.transform else next(plain)

    def _beside(self, folder: str) -> str:
        return f"{folder}/{self.number:06}.parquet"

    def _stored(self, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
        if not names:
            return
        step = max(1, min(64, _CELLS_AT_A_TIME // self.rows))
        footer = open_parquet(self.uri).metadata
        text = [at for at in range(footer.num_columns) if _is_text(footer.schema.column(at))]
        with open_parquet(self.uri, metadata=footer, read_dictionary=text) as file:
            for start in range(0, len(names), step):
                block = {name: self.renamed.get(name, name) for name in names[start : start + step]}
                stored = [block[name] for name in block if name not in self.partition]
                try:
                    table = file.read_row_groups(self.row_groups, stored, use_threads=False)
                except (pa.ArrowException, OSError) as error:
                    raise CellpipeError(f"{self.uri} cannot be read: {error}") from None
                for name in block:
                    if name in self.partition:
                        yield name, pa.repeat(self.partition[name], self.rows)
                    else:
                        column = table[block[name]]
                        whole = column.chunk(0) if column.num_chunks == 1 else None
                        yield name, column.combine_chunks() if whole is None else whole


def _is_text(column: pq.ColumnSchema) -> bool:
    return column.logical_type.type == "STRING" and not column.max_repetition_level


@dataclass(frozen=True)
class Table:
    chunks: list[Chunk]
    fields: list[str]
    """The columns that may become fields."""
    left_out: dict[str, str]
    """The other columns but the label, each with the reason."""
    classes: dict[str, int]
    """The class of each spelling of the label: 1 is positive. A regression has none."""
    headerless: list[str]
    """All the column names, when the files have no header to give them."""
    columns: list[str] = field(default_factory=list)
    """All of them, in the first file's order."""
    dropped: list[str] = field(default_factory=list)
    """The dropped and protected ones that every file has. They still tell rows apart."""

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)

    @property
    def schema(self) -> Schema:
        return self.chunks[0].schema

    def widened(self, beside: Mapping[str, str], schema: Schema) -> "Table":
        """With further fields, whose values lie in those folders."""
        chunks = [replace(chunk, beside={**chunk.beside, **beside}) for chunk in self.chunks]
        return replace(self, chunks=chunks, fields=[*self.fields, *beside]).read_by(schema)

    def without_chunks(self) -> "Table":
        """For a task, which has its own."""
        return replace(self, chunks=[])

    def read_by(self, schema: Schema) -> "Table":
        """The schema is stored once, and not with every chunk."""
        return replace(self, chunks=[replace(chunk, schema=schema) for chunk in self.chunks])
