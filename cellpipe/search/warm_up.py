"""Compile the CPU kernels into numba's cache: python -m cellpipe.search.warm_up"""

import numpy as np

from cellpipe import settings
from cellpipe.fields.field import Field
from cellpipe.nn.embedding import DENSE_ROWS
from cellpipe.preparation.rows import Rows, Side
from cellpipe.search import stages


def warm_up() -> None:
    codes = np.random.default_rng(0).integers(4, size=(64, 2), dtype=np.int32)
    side = Side.of(Rows(codes, codes[:, 0] % 2))
    brief = settings.load("", ["dna.steps=4", "device=cpu"], label="y")
    # A large table has kernels of its own.
    for size in (4, DENSE_ROWS + 1):
        counts = np.ones((size, 2), np.int64)
        fields = [Field(name, "id", values=list(range(size - 2)), counts=counts) for name in "ab"]
        stages.search_dna(side, side, fields, brief)


if __name__ == "__main__":
    warm_up()
