"""How the rows that a model is sent differ from training's, in ways worth a warning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cellpipe.errors import listing
from cellpipe.onnx_inputs import Input
from cellpipe.records.reference import Column
from cellpipe.values import pseudonyms
from cellpipe_serving.predictor import Predictor, Scores

_FEWEST_ROWS, _WORRYING_RISE = 20, 0.3
_LEAST_RISE, _RAREST = 0.01, 1e-12
# Chance reaches the first about once in 10,000 times (Chernoff), and the second more rarely still.
_SURPRISE, _ERRORS = 9, 4.5
_FEWEST_SCORES, _FEW_CELLS, _EXAMPLES = 100, 32, 3


class Odd(NamedTuple):
    """Of one field's cells. A list counts once, by its first item."""

    missing: int
    unseen: int
    """Rare or new values."""
    out_of_range: int
    examples: Sequence[Any]
    """Of the last two kinds."""


@dataclass(frozen=True)
class Seen:
    rows: int = 0
    score_sum: float = 0.0
    fields: Sequence[Odd] = ()

    def __add__(self, other: "Seen") -> "Seen":
        fields = [
            Odd(
                a.missing + b.missing,
                a.unseen + b.unseen,
                a.out_of_range + b.out_of_range,
                [*dict.fromkeys([*a.examples, *b.examples])][:_EXAMPLES],
            )
            for a, b in zip(self.fields, other.fields, strict=False)
        ]
        return Seen(
            self.rows + other.rows,
            self.score_sum + other.score_sum,
            fields or self.fields or other.fields,
        )


class Coverage:
    def __init__(self, predictor: Predictor) -> None:
        self._inputs, self._reference = predictor.inputs.fields, predictor.reference
        self._headline, self._options = predictor.objective.headline, predictor.inputs.options
        self._names = {one.column: one.name for one in predictor.inputs.inputs}
        self._markers = frozenset(["", *predictor.inputs.options.missing])
        self._columns: Sequence[Column | None] = (
            self._reference.columns if self._reference else [None] * len(self._inputs)
        )
        self._known = {
            name: (self._markers.union(own.values), own.salt)
            for name, own in predictor.inputs.vocabularies.items()
        }

    def seen(self, feed: Mapping[str, np.ndarray], scores: Scores | None = None) -> Seen:
        fields = [
            self._odd(one, column, feed)
            for one, column in zip(self._inputs, self._columns, strict=True)
        ]
        rows = len(next(iter(feed.values())))
        return Seen(rows, 0.0 if scores is None else self.score_sum(scores), fields)

    def score_sum(self, scores: Scores) -> float:
        return float(self._headline(scores).sum(dtype=np.float64))

    def warnings(self, seen: Seen) -> Iterator[str]:
        yield from self.of_cells(seen)
        if shift := self.shift(seen.rows, seen.score_sum):
            yield shift

    def of_cells(self, seen: Seen) -> Iterator[str]:
        rows = f"{seen.rows:,} rows" if seen.rows > 1 else "1 row"
        for one, column, odd in zip(self._inputs, self._columns, seen.fields, strict=False):
            if _are_unknown(odd, seen.rows, one, column):
                share = (odd.missing + odd.unseen) / seen.rows
                examples = f" New values: {listing(odd.examples)}." * bool(odd.unseen)
                yield (
                    f"Column {one.column!r} is missing or new to the model in {share:.0%} of "
                    f"{rows}, against {one.unknown_share:.0%} in training.{examples}"
                )
            if column and _are_too_many(odd.out_of_range, seen.rows, _usual(column)):
                yield (
                    f"Column {one.column!r} is far outside its usual range ({column.usual_text}) "
                    f"in {odd.out_of_range / seen.rows:.0%} of {rows}, against "
                    f"{column.odd_share:.1%} in training. Check its units and format: it holds "
                    f"{', '.join(map(column.written, odd.examples))}."
                )

    def shift(self, rows: int, score_sum: float) -> str:
        """A warning if the mean score has moved far, and by more than chance."""
        usual = self._reference and self._reference.scores
        if not usual or usual.mean is None or rows < _FEWEST_SCORES:
            return ""
        error = usual.spread * math.sqrt(1 / rows + 1 / sum(usual.counts))
        if abs(score_sum / rows - usual.mean) <= max(usual.notable, _ERRORS * error):
            return ""
        return (
            f"The mean score of {rows:,} rows is {score_sum / rows:.3g}, against {usual.mean:.3g} "
            "in training. `cellpipe monitor` finds the fields that moved it."
        )

    def _odd(self, one: Input, column: Column | None, feed: Mapping[str, np.ndarray]) -> Odd:
        """For a request's few cells, Python is quicker than numpy."""
        if not one.transform:
            cells = feed[one.name][:, 0] if one.length else feed[one.name]
        elif one.transform.reads == "double":
            sources = {name: pa.array(feed[self._names[name]]) for name in one.transform.sources}
            cells = one.transform.apply(sources, self._options).to_numpy()
        else:  # New words are usual, and splitting the texts again would slow every request.
            texts = feed[self._names[one.transform.source]].tolist() if one.length else []
            return Odd(sum(text in self._markers for text in texts), 0, 0, ())
        if one.column in self._known:
            listed, (known, salt) = cells.tolist(), self._known[one.column]
            unseen = [cell for cell in listed if cell not in known and cell == cell]
            if salt:
                new = {cell for cell in set(unseen) if pseudonyms.of(cell, salt) not in known}
                unseen = [cell for cell in unseen if cell in new]
            missing = sum([cell in self._markers or cell != cell for cell in listed])
            return Odd(missing, len(unseen), 0, unseen and list(dict.fromkeys(unseen))[:_EXAMPLES])
        low, high = (column and column.usual) or (-math.inf, math.inf)
        if len(cells) > _FEW_CELLS:
            cells = cells[~((cells >= low) & (cells <= high))]
        others = [cell for cell in cells.tolist() if not low <= cell <= high]
        outside = [cell for cell in others if cell == cell]
        return Odd(len(others) - len(outside), 0, len(outside), outside[:_EXAMPLES])


def _usual(column: Column) -> float:
    return max(column.odd_share, 1 / max(sum(column.counts), 2))


def _are_unknown(odd: Odd, rows: int, one: Input, column: Column | None) -> bool:
    unknown, usual = odd.missing + odd.unseen, _usual(column) if column else one.unknown_share
    if unknown > rows * (one.unknown_share + _WORRYING_RISE):
        rarely = max(one.unknown_share, usual)
        if rows >= _FEWEST_ROWS or _are_too_many(unknown, rows, rarely):
            return True
    # Where training's values seemed to be all that there are, one new in a few rows is news.
    is_news = usual < _LEAST_RISE and odd.unseen > rows / _FEWEST_ROWS
    return is_news or _are_too_many(odd.unseen, rows, usual)


def _are_too_many(count: int, rows: int, usual: float) -> bool:
    usual, share = max(usual, _RAREST), count / max(rows, 1)
    if share < usual + max(usual, _LEAST_RISE):
        return False
    others = (rows - count) * math.log((1 - share) / (1 - usual)) if count < rows else 0
    return count * math.log(share / usual) + others > _SURPRISE
