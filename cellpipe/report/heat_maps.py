"""What the rows themselves say about a pair of fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba
from scipy import sparse

from cellpipe.evaluation.metrics import Vector
from cellpipe.fields.field import Codes, spans
from cellpipe.labels.weights import Weights
from cellpipe.report.drawing import framed, room, short
from cellpipe.report.shown_bins import ShownBins
from cellpipe.scan.cell_effects import less_additive_part

MOST_BINS = 6
FEWEST_ROWS, THIN_ROWS = 20, 100
_CELL_WIDTH, _CELL_HEIGHT = 0.5, 0.36


def cells(
    pair: Sequence[ShownBins], codes: Codes, labels: Vector, weights: Weights = None
) -> tuple[Vector, Vector, list[list[str]]]:
    """(rows, mean label, each field's bins) for the bins in use. A cell of few rows has no mean."""
    slots = spans([shown.field for shown in pair])
    left, right = (shown.members(codes[:, span]) for shown, span in zip(pair, slots, strict=True))
    each = np.ones(len(labels)) if weights is None else weights
    rows, weighed, sums = (
        (left.T @ sparse.diags(y) @ right).toarray()
        for y in (np.ones(len(labels)), each, each * labels)
    )
    means = np.where(rows >= FEWEST_ROWS, sums / weighed.clip(min=1e-300), np.nan)
    used = [np.flatnonzero(rows.any(axis=axis)) for axis in (1, 0)]
    names = [[shown.names[at] for at in ats] for shown, ats in zip(pair, used, strict=True)]
    return rows[np.ix_(*used)], means[np.ix_(*used)], names


def interaction(pair: Sequence[ShownBins], codes: Codes, labels: Vector) -> float:
    """How much of a class's rate in the cells the two fields cannot give apart."""
    rows, means, _ = cells(pair, codes, labels)
    rows, rate = np.where(np.isnan(means), 0, rows), labels.mean()
    rest = less_additive_part(np.nan_to_num(means), rows)
    return float((rows * rest**2).sum() / max(rate * (1 - rate), 1e-9))


def of(
    pair: Sequence[ShownBins], codes: Codes, labels: Vector, is_rate: bool, weights: Weights = None
) -> dict[str, Any]:
    """The map, from which the page makes a table and `draw` a picture."""
    rows, means, (down, across) = cells(pair, codes, labels, weights)
    is_thin = rows < THIN_ROWS
    known = means[~is_thin] if (~is_thin).any() else means[~np.isnan(means)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    shade = ((means - low) / (high - low or 1)).clip(0, 1)
    colours = colormaps["cividis"].with_extremes(bad="white")(shade)
    colours[is_thin] = 1 - (1 - colours[is_thin]) / 4
    form = ".3g" if not is_rate else ".1%" if high - low < 0.1 else ".0%"

    def cell(*at: int) -> dict[str, Any]:
        return {
            "figure": "–" if np.isnan(means[at]) else f"{means[at]:{form}}",
            "rows": round(rows[at]),
            "fill": to_hex(colours[at]),
            "ink": "#666" if is_thin[at] else "black" if shade[at] > 0.55 else "white",
        }

    return {
        "titles": [shown.field.name for shown in pair],
        "down": down,
        "across": across,
        "cells": [[cell(row, at) for at in range(len(across))] for row in range(len(down))],
    }


def draw(heat_map: Mapping[str, Any]) -> Axes:
    down, across, titles = (
        [short(name, 40) for name in heat_map[key]] for key in ("down", "across", "titles")
    )
    width, height = _CELL_WIDTH * len(across), _CELL_HEIGHT * len(down)
    # A title may be longer than the side that it stands by.
    above, beside = (
        max((room([t]) - side) / 2, 0.1) for t, side in zip(titles, (height, width), strict=True)
    )
    left = max(room(down) + 0.25, 0.72 * room(across), beside)
    axes = framed(width, height, (left, max(0.72 * room(across) + 0.35, above), beside, above))
    axes.pcolormesh([[to_rgba(cell["fill"]) for cell in line] for line in heat_map["cells"]])
    for row, column in np.ndindex(len(down), len(across)):
        if (cell := heat_map["cells"][row][column])["rows"]:
            look = {"color": cell["ink"], "ha": "center", "va": "center"}
            axes.text(column + 0.5, row + 0.66, cell["figure"], look, size=8)
            axes.text(column + 0.5, row + 0.26, f"{cell['rows']:,}", look, size=6.5)
    axes.set_yticks(np.arange(len(down)) + 0.5, down)
    axes.set_xticks(
        np.arange(len(across)) + 0.5, across, rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set(ylabel=titles[0], xlabel=titles[1])
    return axes
