"""What training sees of a column when it decides on the notation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.settings import InputSettings
from cellpipe.sources import arrow_types
from cellpipe.values import categories, cells, notation

_LONG_TEXTS, _LONG_BYTES, _NUMBERS = 2000, 64, 2000


class Sample(NamedTuple):
    name: str
    texts: pa.Array
    """Distinct, and not missing. Typed whole numbers are among them, as they may be dates."""
    rows: np.ndarray
    """Of each text."""
    typed: frozenset[str] = frozenset()
    """What its typed parts hold: truth, date, duration or number."""

    @staticmethod
    def of(name: str, array: pa.Array, options: InputSettings) -> "Sample":
        array = arrow_types.common(array)
        # Very long whole numbers become text, which may show them to be codes.
        array = cells.plain(name, array) if pa.types.is_integer(array.type) else array
        if (typed := content_of(array.type)) == "number":
            numbers = cells.numbers(name, array[:: 1 + len(array) // _NUMBERS], options)
            has_texts, array = not (numbers > np.floor(numbers)).any(), pa.array(numbers)
        else:
            has_texts = not typed and arrow_types.is_single(array.type)
        content = frozenset(filter(None, [typed]))
        if not has_texts:
            return Sample(name, pa.nulls(0, pa.string()), np.zeros(0, np.intp), content)
        texts, index = cells.texts(name, categories.tidied(cells.plain(name, array)), options)
        rows = np.bincount(index, minlength=len(texts))
        is_absent = pc.is_in(pc.ascii_lower(texts), pa.array(notation.NO_VALUE))
        kept = np.flatnonzero((rows > 0) & ~is_absent.to_numpy(zero_copy_only=False))
        # Long texts are no numbers or dates, and a few tell as much as all.
        kept = kept[:_LONG_TEXTS] if texts.nbytes > _LONG_BYTES * len(texts) else kept
        return Sample(name, texts.take(kept), rows[kept], content)

    @staticmethod
    def joined(parts: Sequence["Sample"]) -> "Sample":
        coded = pa.concat_arrays([part.texts for part in parts]).dictionary_encode()
        rows = np.bincount(coded.indices, np.concatenate([part.rows for part in parts]))
        typed = frozenset(one for part in parts for one in part.typed)
        return Sample(parts[0].name, coded.dictionary, rows, typed)

    @property
    def are_digits(self) -> bool:
        return bool(cells.matches(self.texts, r"^\d+$").all()) and self.typed <= {"number"}

    def some(self, most: int) -> pa.Array:
        """Texts from all over the column."""
        return self.texts[:: 1 + len(self.texts) // most]


def content_of(kind: pa.DataType) -> str:
    """Nothing, for text."""
    if pa.types.is_boolean(kind):
        return "truth"
    if pa.types.is_temporal(kind):
        return "date" if notation.is_time(kind) else "duration"
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return "number" * is_number
