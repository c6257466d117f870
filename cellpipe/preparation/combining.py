"""Fields that are made of two others: a ratio, a difference, or a number against its group's mean.

Trees could only approach them by many splits. They are chosen on a sample of the training rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from cellpipe.fields.field import Field
from cellpipe.fields.transforms import AgainstGroup, Arithmetic, Sign, Transform, calculated
from cellpipe.fields.vocabularies import shortened
from cellpipe.preparation.engine import Engine
from cellpipe.preparation.splitting.sides import TRAIN, SplitPlan, Splitter
from cellpipe.preparation.table import Chunk, Table
from cellpipe.scan import arithmetic
from cellpipe.scan.arithmetic import Bins, Candidate
from cellpipe.settings import InputSettings, Settings
from cellpipe.values import hashing
from cellpipe.values.cells import Numbers
from cellpipe.values.dates import Date

_NUMBERS, _CATEGORIES, _GROUPS = 28, 12, 200
_ROWS, _FEWEST_ROWS, _SAMPLE_SALT = 40_000, 30, 16
_FEWEST_BUCKETS = 8
# Two numbers are taken to have one unit if they rise together, and have like spreads.
_ALIKE, _RELATED = 4, 0.4
# Of a number's variance, the share that its groups' means must hold.
_GROUPED = 0.1


def choose(
    table: Table, split: SplitPlan, settings: Settings, engine: Engine, fields: Sequence[Field]
) -> list[Transform]:
    """`fields` come best first. One whose direction is promised takes no part."""
    plain = [f for f in fields if not (f.transform or f.length or f.name in settings.monotone)]
    amounts = [f for f in plain if f.kind == "number" and f.size > _FEWEST_BUCKETS][:_NUMBERS]
    groupings = [shortened(f, _GROUPS) for f in plain if f.kind != "number"][:_CATEGORIES]
    if not amounts or len(amounts + groupings) < 2:
        return []
    objective = split.splitter.objective
    share = _ROWS / len(objective.contrasts) ** 0.5 / max(sum(split.drawn_rows("train")), 1)
    sample = partial(_sample, amounts + groupings, split.splitter, share, settings.input)
    rows = np.hstack(engine.map(sample, table.chunks, "sampling for ratios"))
    _, labels, *columns = rows[:, np.lexsort(rows[1::-1])]
    if len(labels) < _FEWEST_ROWS:
        return []
    numbers = {one.name: columns[at] for at, one in enumerate(amounts)}
    codes = {
        one.name: columns[at].astype(np.intp) for at, one in enumerate(groupings, len(amounts))
    }
    dates = {name for name in numbers if isinstance(table.schema.columns.get(name), Date)}
    offered = [*_of_pairs(numbers, dates)]
    for name in numbers.keys() - dates:
        for group in groupings:
            offered += _against(name, numbers[name], group, codes[group.name])
    taken = {*table.columns, *table.fields, *settings.drop}
    offered = sorted((one for one in offered if one[0].name not in taken), key=lambda o: o[0].name)
    by_contrast = [
        objective.standardised(labels) if contrast is None else (labels == contrast) * 1.0
        for contrast in objective.contrasts
    ]
    candidates = [candidate for _, candidate in offered]
    kept = arithmetic.chosen(candidates, numbers, codes, np.array(by_contrast), objective)
    return [offered[at][0] for at in kept]


def _sample(
    fields: Sequence[Field], splitter: Splitter, share: float, options: InputSettings, chunk: Chunk
) -> Numbers:
    """A column for each drawn row: its draw, its label, and then its numbers or codes."""
    marks = splitter.marks(chunk)
    draws = hashing.uniform(marks.hashes, _SAMPLE_SALT)
    rows = np.flatnonzero((marks.sides == TRAIN) & marks.is_drawn & (draws < share))
    sampled = np.empty((2 + len(fields), len(rows)))
    sampled[:2] = draws[rows], marks.values[rows]
    for at, (_, column) in enumerate(chunk.values(fields if len(rows) else [], options)):
        read = fields[at].numbers if fields[at].kind == "number" else fields[at].encode
        sampled[2 + at] = read(column.take(rows), options)
    return np.where(np.isfinite(sampled), sampled, np.nan)


def _of_pairs(
    numbers: Mapping[str, Numbers], dates: set[str]
) -> Iterator[tuple[Transform, Candidate]]:
    present = {name: own[~np.isnan(own)] for name, own in numbers.items()}
    present = {name: own for name, own in present.items() if len(own) >= _FEWEST_ROWS}
    spread = {name: np.ptp(np.quantile(own, [0.02, 0.98])) for name, own in present.items()}
    # A ratio of numbers of either sign would stand in for their product, which is a pair.
    amounts = {name for name, own in present.items() if _is_amount(own)} - dates
    order = {name: (np.mean(own != 0), np.median(own), name) for name, own in present.items()}
    for left, right in combinations(sorted(present, key=order.__getitem__), 2):
        low, high = sorted([spread[left], spread[right]])
        signs: list[Sign] = ["/"] if amounts >= {left, right} else []
        is_alike = high < _ALIKE * low and (left in dates) == (right in dates)
        if is_alike and _correlation(numbers[left], numbers[right]) > _RELATED:
            signs.append("-")
        for sign in signs:
            a, b = (left, right) if sign == "/" else (right, left)
            values = partial(calculated, numbers[a], sign, numbers[b])
            yield Arithmetic(a, sign, b), Candidate((a, b), values)


def _against(
    name: str, numbers: Numbers, group: Field, codes: Bins
) -> Iterator[tuple[Transform, Candidate]]:
    """The means are published, so a rare group has none."""
    is_present = ~np.isnan(numbers)
    own, rows = numbers[is_present], np.bincount(codes[is_present], minlength=group.size)
    is_known = (rows >= _FEWEST_ROWS) & np.append([False, False], ~group.is_rare)
    if is_known.sum() < 2:
        return
    means = np.bincount(codes[is_present], own, group.size) / np.where(is_known, rows, np.nan)
    if np.nanvar(means[codes[is_present]]) <= _GROUPED * own.var():
        return
    sign: Sign = "/" if _is_amount(own) and np.nanmin(means) > 0 else "-"
    values = tuple(value for value, known in zip(group.values, is_known[2:], strict=True) if known)
    transform = AgainstGroup(name, sign, group.name, values, tuple(means[is_known].tolist()))
    yield transform, Candidate((name, group.name), partial(calculated, numbers, sign, means[codes]))


def _correlation(left: Numbers, right: Numbers) -> float:
    """Of the ranks, in some of the rows that have both."""
    both = np.flatnonzero(~np.isnan(left + right))[:2000]
    if len(both) < _FEWEST_ROWS:
        return 0
    ranks = [np.searchsorted(np.sort(one[both]), one[both]) for one in (left, right)]
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1]) if all(one.any() for one in ranks) else 0


def _is_amount(numbers: Numbers) -> bool:
    return bool(np.mean(numbers < 0) < 0.02)
