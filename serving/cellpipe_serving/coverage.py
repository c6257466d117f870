"""How the rows that a model is sent differ from training's, in ways worth a warning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx

from cellpipe.errors import listing
from cellpipe.onnx_inputs import Input
from cellpipe.records.reference import Column
from cellpipe_serving.predictor import Predictor, Scores

_FEWEST_ROWS, _WORRYING_RISE = 20, 0.3
_LEAST_RISE_OUT_OF_RANGE = 0.01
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
                a.examples or b.examples,
            )
            for a, b in zip(self.fields, other.fields, strict=False)
        ]
        return Seen(
            self.rows + other.rows,
            self.score_sum + other.score_sum,
            fields or self.fields or other.fields,
        )


class Coverage:
    def __init__(self, model: bytes, predictor: Predictor) -> None:
        """`model` is the predictor's model.onnx."""
        self._inputs, self._reference = predictor.inputs.inputs, predictor.reference
        self._headline = predictor.objective.headline
        self._markers = frozenset(["", *predictor.inputs.options.missing])
        self._columns: Sequence[Column | None] = (
            self._reference.columns if self._reference else [None] * len(self._inputs)
        )
        self._known = {name: self._markers.union(own) for name, own in vocabularies(model).items()}

    def seen(self, feed: Mapping[str, np.ndarray], scores: Scores) -> Seen:
        fields = [
            self._odd(one, column, feed[one.name][:, 0] if one.length else feed[one.name])
            for one, column in zip(self._inputs, self._columns, strict=True)
        ]
        return Seen(len(scores), float(self._headline(scores).sum(dtype=np.float64)), fields)

    def warnings(self, seen: Seen) -> Iterator[str]:
        rows = f"{seen.rows:,} rows" if seen.rows > 1 else "1 row"
        for one, column, odd in zip(self._inputs, self._columns, seen.fields, strict=False):
            share = (odd.missing + odd.unseen) / max(seen.rows, 1)
            if seen.rows >= _FEWEST_ROWS and share > one.unknown_share + _WORRYING_RISE:
                examples = f" New values: {listing(odd.examples)}." if odd.unseen else ""
                yield (
                    f"Column {one.column!r} is missing or new to the model in {share:.0%} of "
                    f"{rows}, against {one.unknown_share:.0%} in training.{examples}"
                )
            if column and _are_too_many(odd.out_of_range, seen.rows, column):
                yield (
                    f"Column {one.column!r} is far outside its usual range ({column.usual_text}) "
                    f"in {odd.out_of_range / seen.rows:.0%} of {rows}, against "
                    f"{column.odd_share:.1%} in training. Check its units and format: it holds "
                    f"{', '.join(map(column.written, odd.examples))}."
                )
        if shift := self.shift(seen.rows, seen.score_sum):
            yield shift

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

    def _odd(self, one: Input, column: Column | None, cells: np.ndarray) -> Odd:
        """For a request's few cells, Python is quicker than numpy."""
        if (known := self._known.get(one.name)) is not None:
            listed = cells.tolist()
            unseen = [cell for cell in listed if cell not in known and cell == cell]
            missing = sum([cell in self._markers or cell != cell for cell in listed])
            return Odd(missing, len(unseen), 0, unseen and list(dict.fromkeys(unseen))[:_EXAMPLES])
        low, high = (column and column.usual) or (-math.inf, math.inf)
        if len(cells) > _FEW_CELLS:
            cells = cells[~((cells >= low) & (cells <= high))]
        others = [cell for cell in cells.tolist() if not low <= cell <= high]
        outside = [cell for cell in others if cell == cell]
        return Odd(len(others) - len(outside), 0, len(outside), outside[:_EXAMPLES])


def _are_too_many(count: int, rows: int, column: Column) -> bool:
    usual, share = max(column.odd_share, 1 / max(sum(column.counts), 2)), count / max(rows, 1)
    if share < usual + max(usual, _LEAST_RISE_OUT_OF_RANGE):
        return False
    others = (rows - count) * math.log((1 - share) / (1 - usual)) if count < rows else 0
    return count * math.log(share / usual) + others > _SURPRISE


def vocabularies(model: bytes) -> dict[str, list[Any]]:
    """The values that have a bucket of their own, for each input that is an id or a category."""
    graph = onnx.load_model_from_string(model).graph
    # A plain input goes through one node before it is looked up, and a list's through none.
    source = {node.output[0]: node.input[0] for node in graph.node if node.input}
    source |= {one.name: one.name for one in graph.input}
    by_input: dict[str, list[Any]] = {}
    inputs = {one.name for one in graph.input}
    for node in (node for node in graph.node if node.input and source.get(node.input[0]) in inputs):
        if node.op_type == "LabelEncoder":
            keys = {attribute.name: attribute for attribute in node.attribute}
            by_input[source[node.input[0]]] = (
                onnx.numpy_helper.to_array(keys["keys_tensor"].t).tolist()
                if "keys_tensor" in keys
                else list(map(bytes.decode, keys["keys_strings"].strings))
            )
    return by_input
