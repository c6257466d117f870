"""Hashes of cells and rows. They decide the split, so they must never change between releases."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types
from cellpipe.sources.arrow_types import EXACT_INTEGERS
from cellpipe.values import cells, lists

Hashes = NDArray[np.uint64]


def mix(values: Hashes, salt: int = 0) -> Hashes:
    """The SplitMix64 finaliser."""
    mixed = values + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def uniform(hashes: Hashes, salt: int) -> cells.Numbers:
    """A draw from [0, 1) for each hash; different salts give independent draws."""
    return (mix(hashes, salt) >> np.uint64(11)) * 2.0**-53


def grouped(hashes: Hashes, parts: int) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """The places of the hashes that fall in each of so many parts."""
    part_of = mix(hashes) % np.uint64(parts)
    order = np.argsort(part_of, kind="stable")
    used, starts = np.unique(part_of[order], return_index=True)
    return zip(used.tolist(), np.split(order, starts[1:]), strict=False)


def of_numbers(numbers: cells.Numbers) -> Hashes:
    # One pattern for every NaN, and for both zeros.
    return (np.fmax(numbers, -np.finfo(np.float64).max) + 0.0).view(np.uint64)


def of_texts(values: pa.Array) -> Hashes:
    encoded = values.cast(pa.binary()).to_pylist()
    return np.fromiter(map(zlib.crc32, encoded), np.uint64, len(values))


def of_cells(name: str, array: pa.Array, options: InputSettings, salt: int) -> Hashes:
    """Hashes by meaning, so that CSV and Parquet, or 1.5 and 1.50, fall on the same side."""
    if not lists.holds(name, array, options):
        return _of_values(name, array, options, salt)
    items = lists.items(name, array, options)
    places = (np.arange(len(items.values)) - items.starts[items.rows]).astype(np.uint64)
    total = np.zeros(len(array), np.uint64)
    np.add.at(total, items.rows, mix(_of_values(name, items.values, options, salt) + places))
    return total


def _of_values(name: str, array: pa.Array, options: InputSettings, salt: int) -> Hashes:
    array = cells.plain(name, array)
    if pa.types.is_floating(array.type):
        return mix(of_numbers(cells.numbers(name, array, options)), salt)
    values, index = cells.texts(name, array, options)
    numbers, is_text = cells.parse(values, options)
    hashes = of_numbers(numbers)
    large = np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS)
    is_text[large] = [text.lstrip("-").isdigit() for text in values.take(large).to_pylist()]
    hashes[is_text] = of_texts(values.filter(is_text))
    return mix(hashes, salt)[index]


def of_rows(columns: Iterable[tuple[str, pa.Array]], rows: int, options: InputSettings) -> Hashes:
    """One hash a row, whatever the order of the columns or the case of their names."""
    total = np.zeros(rows, np.uint64)
    for name, array in columns:
        total += of_column(name, arrow_types.as_written(arrow_types.common(array)), options)
    return mix(total)


def of_column(name: str, array: pa.Array, options: InputSettings) -> Hashes:
    """What a column adds to each row's hash."""
    return of_cells(name, array, options, zlib.crc32(name.casefold().encode()))
