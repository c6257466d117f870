"""Which rows train, validate and test. One pass marks each row; later passes read the marks."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from cellpipe.errors import CellpipeError, TooFewRowsError, listing
from cellpipe.fields import tally
from cellpipe.labels.objective import OBJECTIVES, AnyObjective, LabelFacts, MultiClass
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting import (
    cutting,
    finding,
    marking,
    notes,
    sample,
    weighing,
    young,
)
from cellpipe.preparation.splitting.sides import SIDES, TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.settings import Settings
from cellpipe.values import cells

_FEWEST_TO_JUDGE = 10
_CROWDED = 1.1
_TWO = "negative", "positive"


def split(
    table: Table, settings: Settings, engine: Engine, folder: str, by_fields: bool = False
) -> SplitPlan:
    marked, warnings = marking.mark(table, settings, engine, folder, by_fields), []
    if marked.alike:
        warnings.append(f"Only {marked.alike} rows differ, so equal rows are not kept on one side.")
    if marked.weightless and not marked.heaviest:
        raise CellpipeError(f"Every weight in {settings.weight!r} is zero, so no row counts.")
    drawn = cache(partial(sample.draw, table, settings, engine, folder))
    found = finding.find(table, drawn, settings, engine, folder)
    fall = None
    if settings.time_column and not settings.horizon and settings.objective != "regression":
        fall = young.find(table, drawn, found.crowding(found.rows) if found else 1, engine, folder)
    splitter = cutting.by_hash_or_time(table, marked, found, fall, settings, folder)
    if found:
        splitter = cutting.by_clients(splitter, found, table, settings, engine)

    def labels() -> tuple[cells.Numbers, cells.Numbers]:
        sampled = engine.map(partial(_values, splitter, table.rows), table.chunks, "reading labels")
        values, given = map(np.concatenate, zip(*sampled, strict=True))
        return values[order := np.lexsort((given, values))], given[order]

    objective = OBJECTIVES[settings.objective].fitted(
        LabelFacts(settings.label, table.classes, labels)
    )
    splitter = replace(splitter, objective=objective)

    totals = np.sum(engine.map(partial(_count, splitter), table.chunks, "splitting"), axis=0)
    counts = dict(zip(SIDES, totals.tolist(), strict=False))
    left_out = dict(zip(notes.REASONS, totals[len(SIDES) :].sum(axis=1).tolist(), strict=True))
    warnings += notes.of_split(found, fall, left_out, splitter.gap, settings)
    _check_rows(counts, objective, warnings)
    warnings += _too_few_to_judge(counts, objective)
    if marked.weightless:
        warnings.append(f"{marked.weightless:,} rows have a weight of 0 and were left out.")
    if unlabelled := table.rows - int(totals.sum()) - marked.weightless:
        warnings.append(f"{unlabelled:,} rows have no label and were left out.")
    plan = SplitPlan(splitter, counts, warnings, bool(marked.alike), left_out)
    is_counted = found and (found.is_together or settings.split.key)
    is_crowded = bool(found and is_counted and found.crowding(found.rows) >= _CROWDED)
    if marked.lightest == marked.heaviest and not settings.base_rate and not is_crowded:
        return plan
    extremes = marked.lightest, marked.heaviest
    return weighing.weighted(plan, extremes, settings.base_rate, is_crowded, table, engine)


def _check_rows(counts: dict[str, list[int]], objective: AnyObjective, causes: list[str]) -> None:
    advice = " ".join(["Bring more rows, or change split.valid.", *causes])
    if isinstance(objective, MultiClass):
        if absent := [
            name for name, rows in zip(objective.names, counts["train"], strict=True) if not rows
        ]:
            raise TooFewRowsError(f"No training row is of the class {listing(absent)}. {advice}")
    elif objective.has_classes:
        for side, rows in (("training", counts["train"]), ("validation", counts["valid"])):
            if not min(rows):
                raise TooFewRowsError(
                    f"The {side} rows hold {rows[1]} positives and {rows[0]} negatives, and both "
                    f"classes are needed. {advice}"
                )
    if sum(counts["valid"]) < 2:
        raise TooFewRowsError(f"Too few rows validate. {advice}")


def _too_few_to_judge(counts: dict[str, list[int]], objective: AnyObjective) -> list[str]:
    """A warning, if a held-out side has next to no rows of a class."""
    held_out = {"validation": counts["valid"], "test": counts["test"]}
    fewest, side, rarest = min(
        (min(rows), side, int(np.argmin(rows))) for side, rows in held_out.items() if sum(rows)
    )
    if not objective.has_classes or fewest >= _FEWEST_TO_JUDGE:
        return []
    what = f"of the class {objective.names[rarest]!r}" if objective.names else _TWO[rarest]
    return [
        f"Only {fewest} of the {side} rows are {what}, too few to judge or calibrate a model by. "
        "Its figures will owe much to chance. Bring more rows, or raise split.valid and split.test."
    ]


def _values(splitter: Splitter, all_rows: int, chunk: Chunk) -> tuple[cells.Numbers, cells.Numbers]:
    """The label and the weight in a sample of the training rows."""
    marks, stored = splitter.marks(chunk), marking.stored(splitter.folder, chunk.number)
    sampled = (marks.sides == TRAIN) & marking.in_sample(marks.hashes, all_rows)
    return marks.values[sampled], stored.get("weight", np.ones(chunk.rows))[sampled]


def _count(splitter: Splitter, chunk: Chunk) -> tally.Counts:
    return splitter.marks(chunk).tallied
