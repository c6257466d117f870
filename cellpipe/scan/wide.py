"""The pairs of a table with hundreds or thousands of fields, which are too many to test in turn.

A Gram matrix gives every pair a rough test, on the rows that the main effects explain worst. The
best few hundred then get the scan's own test on all of the sample.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from cellpipe.fields.field import Codes, Field
from cellpipe.labels.objective import BINARY
from cellpipe.scan import field_scores, selection
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import Pair, Sample
from cellpipe.values.cells import Numbers

Floats = NDArray[np.float32]
Tile = tuple[range, range]
"""The fields of some of the matrix's rows, and of some of its columns."""
Ranked = list[tuple[float, Pair]]
Runner = Callable[[Callable[[Tile], Ranked], Sequence[Tile], str], list[Ranked]]
"""An engine's `map`."""

SHORTLIST, FDR = 300, 0.1
_SAMPLE_CELLS = 2**27
_FEWEST_ROUGH_ROWS, _ROUGH_SHARE = 5000, 1 / 7
# Times the root of the fields' number, so that the matrix costs a fixed amount for each cell.
_COLUMNS = 135
_MOST_SHAPES, _TILE_COLUMNS, _BLOCK_ROWS = 32, 1024, 6000


def sampled_shares(class_rows: Sequence[int], fields: int) -> Numbers:
    """Of each class's rows. The rarer says more, and thinning one class changes no interaction."""
    most = _SAMPLE_CELLS // fields
    each = max(most / 2, most - min(class_rows))
    return np.minimum(each / np.maximum(class_rows, 1), 1)


def strengths(
    fields: Sequence[Field], codes: Codes, classes: Numbers, run: Runner
) -> dict[Pair, float]:
    """The real pairs, best first, each with how far it moves the logit as a standard deviation."""
    model = Additive(Sample.fitted(fields, codes, classes), BINARY)
    gram = _Gram.of(fields, codes, model.residuals)
    ranked = sorted(best for tile in run(gram.best, gram.tiles(), "testing pairs") for best in tile)
    tested = selection.supports(model, (pair for _, pair in ranked[:SHORTLIST]))
    least = selection.bar(tested.values(), math.comb(len(fields), 2), FDR)
    pairs = selection.add_best(model, tested, least)
    return {pair: float(model.interaction(pair, model.sample).std()) for pair in pairs}


@dataclass(frozen=True)
class _Gram:
    shapes: list[Floats]
    """Each field's (buckets, shapes)."""
    codes: Codes
    """(fields, rows)."""
    weights: Floats

    @staticmethod
    def of(fields: Sequence[Field], codes: Codes, residuals: Numbers) -> "_Gram":
        """A row is drawn by the size of its residual, and weighted up to stand for the others."""
        sizes = np.abs(residuals)
        wanted = min(max(_FEWEST_ROUGH_ROWS, _ROUGH_SHARE * len(sizes)), len(sizes))
        certain = sizes.sum() / wanted
        for _ in range(10):
            certain = np.minimum(sizes, certain).sum() / wanted
        rows = np.flatnonzero(np.random.default_rng(0).random(len(sizes)) * certain < sizes)
        weights = np.copysign(np.maximum(sizes, certain), residuals)[rows]
        return _Gram(_shapes(fields), codes.T.take(rows, axis=1), weights.astype(np.float32))

    def tiles(self) -> list[Tile]:
        ends = np.cumsum([shapes.shape[1] for shapes in self.shapes])
        starts = np.unique(ends // _TILE_COLUMNS, return_index=True)[1].tolist()
        blocks = list(map(range, starts, [*starts[1:], len(self.shapes)]))
        return list(combinations_with_replacement(blocks, 2))

    def best(self, tile: Tile) -> Ranked:
        """(minus the statistic as a standard normal value, the pair) for the tile's best pairs."""
        left_widths, right_widths = ([self.shapes[at].shape[1] for at in side] for side in tile)
        products = np.zeros((sum(left_widths), sum(right_widths)), np.float32)
        # What their squares would add up to by chance, which is more for fields that go together.
        chance = np.zeros((len(left_widths), len(right_widths)), np.float32)
        for start in range(0, len(self.weights), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            left, right = (self._columns(side, block) for side in tile)
            left *= self.weights[block]
            products += left @ right.T
            chance += _by_field(left**2, left_widths) @ _by_field(right**2, right_widths).T
        squares = _by_field(_by_field(np.square(products), left_widths).T, right_widths).T
        ratio = squares / np.maximum(chance, 1e-12)
        # Wilson and Hilferty's cube root makes a chi-squared value normal.
        variance = 2 / (9 * np.outer(left_widths, right_widths))
        normal = (np.cbrt(ratio) - 1 + variance) / np.sqrt(variance)
        rows, columns = np.nonzero(np.less.outer(*tile))
        values = -normal[rows, columns]
        best = np.argpartition(values, SHORTLIST)[:SHORTLIST] if len(values) > SHORTLIST else ...
        return [
            (float(value), (tile[0][row], tile[1][column]))
            for value, row, column in zip(values[best], rows[best], columns[best], strict=True)
        ]

    def _columns(self, fields: range, rows: slice) -> Floats:
        """(shapes, rows)."""
        return np.vstack([self.shapes[at].T.take(self.codes[at, rows], axis=1) for at in fields])


def _by_field(values: Floats, widths: list[int]) -> Floats:
    return np.stack([part.sum(axis=0) for part in np.split(values, np.cumsum(widths)[:-1])])


def _shapes(fields: Sequence[Field]) -> list[Floats]:
    """As many for each field as fit. A number needs fewer than a category, which has no order."""
    every = [field_scores.shapes(field, _MOST_SHAPES).astype(np.float32) for field in fields]
    in_use = np.array([max(shapes.any(axis=0).sum(), 1) for shapes in every])
    cost = np.array([3 if field.kind == "number" else 1 for field in fields])
    for most in range(_MOST_SHAPES, 0, -1):
        widths = np.minimum(in_use, -(-most // cost))
        if widths.sum() <= _COLUMNS * math.sqrt(len(fields)):
            break
    return [shapes[:, :width].copy() for shapes, width in zip(every, widths, strict=True)]
