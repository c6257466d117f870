"""The raw table as chunks of Parquet that tasks read on their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from cellpipe import storage
from cellpipe.errors import CellpipeError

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

    def columns(self) -> set[str]:
        with storage.open_file(self.uri) as source:
            return {*pq.read_schema(source).names, *self.renamed, *self.partition}

    def read(self, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
        """The named columns, holding a few at a time however wide the table is."""
        step = max(1, min(64, _CELLS_AT_A_TIME // self.rows))
        with storage.open_file(self.uri) as source:
            footer = pq.read_metadata(source)
            text = [at for at in range(footer.num_columns) if _is_text(footer.schema.column(at))]
            file = pq.ParquetFile(source, metadata=footer, read_dictionary=text)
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

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)
