"""What a model's rows and scores were like in training. It is in model.onnx, to compare with."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from cellpipe.fields.field import Field, Kind
from cellpipe.records.protected import Protected
from cellpipe.values.cells import Form
from cellpipe.versions import Format

METADATA_KEY = "cellpipe.reference"
FORMAT = Format("references")
EVER = "ever"


class _Stored(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class Column(_Stored):
    """A field, with only the frequent values of a category. A list counts by its first item."""

    name: str
    kind: Kind
    edges: list[float]
    values: list[Any]
    length: int
    counts: list[float]
    """Training rows in each bucket. Weighted rows add up to their effective number."""
    form: Form = ""
    usual: tuple[float, float] | None = None
    """A number that is not between these is *out of range*."""
    median: float | None = None
    odd_share: float = 0.0
    """Of rows like training's, those with a number out of range, or with a new category."""

    @cached_property
    def field(self) -> Field:
        counts = np.column_stack([self.counts, np.zeros_like(self.counts)])
        return Field(self.name, self.kind, self.edges, self.values, counts)

    def is_out_of_range(self, numbers: np.ndarray) -> np.ndarray:
        low, high = self.usual or (-np.inf, np.inf)
        return (numbers < low) | (numbers > high)

    def written(self, number: float) -> str:
        if self.form == "time" and abs(number) < 1e11:
            return str(np.datetime64(int(number), "s").astype("datetime64[D]"))
        return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.3g}"

    @property
    def usual_text(self) -> str:
        return " to ".join(map(self.written, self.usual or ()))


class Pair(_Stored):
    left: int
    right: int
    """The places of its columns."""
    counts: list[float]


class Scores(_Stored):
    """Of the validation rows."""

    edges: list[float]
    counts: list[int]
    mean: float | None = None
    spread: float = 0.0
    notable: float = 0.0
    """The least shift of the mean that is worth a warning."""


class HeldOut(_Stored):
    """How the model did on the validation rows."""

    rows: float
    figures: dict[str, float | None]
    label_spread: float
    curve: list[tuple[float, float]]
    """What estimates need. For classes: some logits, and what the labels there add to each.

    Many classes have none. For a regression: each bin's mean squared and mean absolute error.
    """


class Recurring(_Stored):
    """The clients whose rows recur in training's table."""

    columns: list[str]
    is_together: bool
    """Whether a client's rows repeat one outcome."""
    training: float
    validation: float
    """The effective numbers of clients."""
    rows_each: dict[str, float]
    """The rows that a row's client has in the same day, week or month, or `EVER`."""
    of_labels: float = 1
    of_scores: float = 1
    of_columns: list[float] = []
    """How far a client's rows agree: 0 is chance. Unless they are separate events, all are 1."""
    settled: float | None = None
    """The last time that trained plus the horizon. A client's later rows have new outcomes."""


class Reference(_Stored):
    """For a model that was stored without one, only the columns' counts are known."""

    format: int = FORMAT.number
    columns: list[Column]
    """In the order of the model's inputs."""
    pairs: list[Pair] = []
    scores: Scores | None = None
    held_out: HeldOut | None = None
    classes: dict[str, int] = {}
    """The class of each spelling of the label."""
    weight: str | None = None
    """The column of training's weights."""
    clients: Recurring | None = None
    twins: float | None = None
    """The share of training rows whose inputs another row has too, and not the same client's."""
    protected: Protected | None = None

    def names(self, places: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.columns[at].name for at in places)
