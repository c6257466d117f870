"""What each row counts for, where rows have weights or clients are counted."""

from dataclasses import replace
from functools import partial

import numpy as np

from cellpipe.fields import tally
from cellpipe.labels import weights
from cellpipe.labels.weights import Weighing
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting.sides import SIDES, TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.values import cells


def weighted(
    plan: SplitPlan,
    extremes: tuple[float, float],
    base_rate: float | None,
    counts_clients: bool,
    table: Table,
    engine: Engine,
) -> SplitPlan:
    """Two more passes over the marks: one to find the weights' sizes, and one to draw by them."""
    rows = np.array([plan.counts[side] for side in SIDES])
    of_class: cells.Numbers = np.ones(rows.shape)
    if base_rate:
        shares = rows.clip(min=1) / rows.clip(min=1).sum(axis=1, keepdims=True)
        of_class = np.array([1 - base_rate, base_rate]) / shares
    ones = [1.0] * rows.shape[1]
    lightest, heaviest = extremes[0] * float(of_class[TRAIN].min()), extremes[1] * of_class.max()
    weighing = Weighing(weights.unit_for(heaviest), lightest, of_class.tolist(), ones, ones)

    def counted(
        weighing: Weighing, counts_clients: bool = False
    ) -> tuple[Splitter, tally.Counts, cells.Numbers]:
        splitter = replace(plan.splitter, weighing=weighing, counts_clients=counts_clients)
        totals, largest = zip(
            *engine.map(partial(_weigh, splitter), table.chunks, "weighing"), strict=True
        )
        return splitter, np.sum(totals, axis=0), np.max(largest, axis=0)

    _, totals, largest = counted(weighing)
    train = totals[TRAIN].astype(np.float64)
    if not plan.splitter.objective.has_classes:  # A number's high and low rows are no classes.
        train, largest = train.sum(axis=1, keepdims=True).repeat(2, axis=1), largest.max().repeat(2)
    units, squares = train[tally.UNITS], train[tally.SQUARES] * tally.SQUARE_UNIT
    means, caps = (
        (units / train[tally.ROWS]).tolist(),
        list(map(weights.cap, units, squares, largest)),
    )
    weighing = replace(weighing, means=means, caps=list(map(float, caps)))
    splitter, totals, _ = counted(weighing, counts_clients)
    planes = dict(zip(SIDES, totals.tolist(), strict=False))
    return replace(plan, splitter=splitter, planes=planes)


def _weigh(splitter: Splitter, chunk: Chunk) -> tuple[tally.Counts, cells.Numbers]:
    """(the counts of each side, each class's most units in a training row)."""
    marks, largest = splitter.marks(chunk), np.zeros(splitter.objective.class_count)
    assert marks.weights is not None
    is_training = marks.sides == TRAIN
    np.maximum.at(largest, marks.labels[is_training], marks.weights[is_training])
    return marks.tallied, largest
