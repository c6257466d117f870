"""The gene map: each pair's operation and relevance, at each recorded step of the two searches.

The last frame is drawn here. The page's script recolours the same cells for the others.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from cellpipe.records.genome import OPERATIONS, Genome
from cellpipe.records.learning_curve import Frame, LearningCurve
from cellpipe.report.drawing import BLUE, GREEN, ORANGE, PINK, framed, room, short

FEWEST_FIELDS, MOST_FIELDS = 8, 24
# One for each operation, and the last for a field alone.
COLOURS = [PINK, BLUE, ORANGE, GREEN, "#222222"]
KINDS = [*OPERATIONS, "the field alone"]


def frames(
    names: Sequence[str], curves: Mapping[str, LearningCurve], genome: Genome
) -> dict[str, Any]:
    """What the page's script needs. It shows the paired fields, and more if those are few."""
    final = _final(names, genome)
    weight = np.array(final.fields)
    for pair, relevance in zip(combinations(range(len(names)), 2), final.pairs, strict=True):
        weight[list(pair)] += relevance
    is_paired = np.isin(names, Genome([], genome.interactions).inputs)
    shown = np.lexsort((-weight, ~is_paired))[
        : np.clip(is_paired.sum(), FEWEST_FIELDS, MOST_FIELDS)
    ]
    rows, columns = np.tril_indices(len(shown))

    def cells(diagonal: Sequence[float], pairs: Sequence[float]) -> np.ndarray:
        square = np.zeros((len(names), len(names)))
        square[np.triu_indices(len(names), 1)] = pairs
        return (square + square.T + np.diag(diagonal))[shown[rows], shown[columns]]

    drawn = []
    for title, frame, before in _in_order(curves, final):
        mutated = np.not_equal(frame.operations, (before or frame).operations)
        drawn.append(
            {
                "title": title,
                "kinds": cells([len(OPERATIONS)] * len(names), frame.operations)
                .astype(int)
                .tolist(),
                "relevance": cells(frame.fields, frame.pairs).round(3).tolist(),
                "shades": cells(_shades(frame.fields), _shades(frame.pairs)).round(2).tolist(),
                "mutated": np.flatnonzero(cells([0] * len(names), mutated.tolist())).tolist(),
            }
        )
    return {
        "names": [names[at] for at in shown],
        "cells": np.column_stack([rows, columns]).tolist(),
        "colours": COLOURS,
        "kinds": KINDS,
        "frames": drawn,
    }


def draw(genes: Mapping[str, Any]) -> Axes:
    names, last = [short(name, 30) for name in genes["names"]], genes["frames"][-1]
    side = min(0.45 * len(names), 7)
    axes = framed(
        side, side, (room(names), room(names), max(3.6 - side, 0.2), max(1.3 - side / 2, 0.1))
    )
    centres = np.array(genes["cells"])[:, None, ::-1]
    fills = [
        to_rgba(COLOURS[k], shade) for k, shade in zip(last["kinds"], last["shades"], strict=True)
    ]
    square = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) / 2
    diamond = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]]) / 7
    for name, shape, look in (
        ("genes", square, {"facecolors": fills, "edgecolors": "#ddd", "linewidths": 0.5}),
        ("mutations", diamond, {"facecolors": "none", "edgecolors": "none"}),
    ):
        axes.add_collection(PolyCollection(list(centres + shape), gid=name, **look))
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(names) - 0.5, -0.5))
    key = [Patch(color=colour, label=kind) for colour, kind in zip(COLOURS, KINDS, strict=True)]
    axes.figure.legend(handles=key, loc="upper right")
    return axes


def _shades(relevance: Sequence[float]) -> list[float]:
    """Against the frame's strongest. The root keeps weak ones visible."""
    return np.sqrt(np.divide(relevance, max(relevance, default=0) or 1)).tolist()


def _in_order(
    curves: Mapping[str, LearningCurve], final: Frame
) -> Iterator[tuple[str, Frame, Frame | None]]:
    """(title, frame, the frame that its mutations are counted from)."""
    for frame in curves["dna"].frames:
        yield f"DNA search, step {frame.step}", frame, None
    genome_frames = curves["genome"].frames
    for frame, before in zip(genome_frames, [None, *genome_frames], strict=False):
        yield f"Genome search, step {frame.step}", frame, before
    yield "Kept by the search", final, None


def _final(names: Sequence[str], genome: Genome) -> Frame:
    alone = {field.name: field.relevance for field in genome.fields}
    kept = {frozenset([pair.left, pair.right]): pair for pair in genome.interactions}
    pairs = [kept.get(frozenset(pair)) for pair in combinations(names, 2)]
    return Frame(
        0,
        [alone.get(name, 0.0) for name in names],
        [OPERATIONS.index(pair.operation) if pair else 0 for pair in pairs],
        [pair.relevance if pair else 0.0 for pair in pairs],
    )
