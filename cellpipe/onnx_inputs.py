"""What model.onnx says about its own inputs, so that the one file is enough to score a table."""

from typing import Literal

from pydantic import BaseModel

from cellpipe import onnx_upgrades
from cellpipe.fields.field import Field
from cellpipe.fields.transforms import Transform
from cellpipe.labels.objective import OBJECTIVES, MultiClass, Objective
from cellpipe.related.definitions import Relations
from cellpipe.settings import InputSettings, ObjectiveName
from cellpipe.values.categories import Category
from cellpipe.values.schema import Notations
from cellpipe.versions import Format

METADATA_KEY = "cellpipe"
DERIVED = "cellpipe::derived"
"""With this begins the name of every node that derives a field."""
FORMAT = Format("models", (onnx_upgrades.with_notations, onnx_upgrades.with_a_schema))


class Input(BaseModel):
    column: str
    name: str
    """The graph's input: the column's name, unless the output has taken it."""
    type: Literal["string", "double"]
    unknown_share: float
    """Of the training rows, those where it was missing or had no bucket of its own."""
    length: int = 0
    """A list's input is [N, length]: its last items, and then missing values. 0: no list."""
    typical: list[tuple[list[str | float | None], float]] = []
    """Values that stand for the field's training rows, each with its share, to explain scores."""
    typical_offset: float = 0.0
    """To add to their mean unlinked score, where a few have been chosen to stand for more."""
    typical_error: float = 0.0
    """How far that is then off for a row, as a root mean square."""
    transform: Transform | None = None
    """Of a derived field. `column` is then the field's name, and `name` a node's."""
    known: list[str | float] = []
    """The values of an id or of a derived list. A category's are in its notation."""
    salt: str = ""
    """With one, the rare values that it knows are pseudonyms, here and among the `typical`."""


class Inputs(BaseModel):
    format: int
    inputs: list[Input]
    label: str
    options: InputSettings
    """How the training files were read."""
    columns: list[str] = []
    """The training files', in their order."""
    headerless: list[str]
    """The same, when they had no header."""
    objective: ObjectiveName = "binary"
    classes: list[str] = []
    """Of many, in the order of the output's columns."""
    adverse_sign: int = 1
    """Of a change in the score that is bad for the client."""
    score_edges: list[float] = []
    """Where a histogram of a regression's predictions is cut."""
    notations: Notations
    """Of each of the `inputs`, and of any label, weight or time column that was not plain."""
    with_derived: list[Input] = []
    """The model's fields, unless they are just the `inputs`."""
    relations: Relations = Relations()
    """How those of the `inputs` that are aggregates follow from related tables."""

    @property
    def fields(self) -> list[Input]:
        return self.with_derived or self.inputs

    @property
    def vocabularies(self) -> dict[str, Field]:
        """Each field that is no number, with the values that have a bucket of their own."""
        return {
            one.column: Field(
                one.column,
                "category" if one.type == "string" else "id",
                values=list(found.known if isinstance(found, Category) else one.known),
                salt=one.salt,
            )
            for one in self.fields
            for found in [self.notations.get(one.column)]
            if one.type == "string" or one.known
        }

    @property
    def fitted_objective(self) -> Objective:
        """As far as scores need it."""
        return MultiClass(tuple(self.classes)) if self.classes else OBJECTIVES[self.objective]

    @property
    def output(self) -> str:
        return OBJECTIVES[self.objective].output
