"""What model.onnx says about its own inputs, so that the one file is enough to score a table."""

from typing import Literal

from pydantic import BaseModel

from cellpipe.settings import InputSettings

METADATA_KEY = "cellpipe"
OUTPUT = "probability"


class Input(BaseModel):
    column: str
    name: str
    """The graph's input: the column's name, unless the output has taken it."""
    type: Literal["string", "double"]
    unknown_share: float
    """Of the training rows, those where it was missing or had no bucket of its own."""


class Inputs(BaseModel):
    format: int
    inputs: list[Input]
    label: str
    options: InputSettings
    """How the training files were read."""
    headerless: list[str]
    """The training files' columns, when they had no header."""
