"""The files that a model is to score, with their columns under the names that it knows."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Inputs
from cellpipe.settings import InputSettings
from cellpipe.sources import delimited, layout, table_files
from cellpipe.sources.table_files import DataFile
from cellpipe_serving.predictor import Predictor

_TASK_ROWS = 2**18
_LAYOUT = "separator", "skip_rows", "header"


def files(
    predictor: Predictor, data: str, options: InputSettings, others: Sequence[str] = ()
) -> list[DataFile]:
    """`others` are further columns that will be asked for."""
    trained, needed = predictor.inputs, set(predictor.columns)

    def found(**changed: object) -> list[DataFile]:
        parts = table_files.find(data, options.model_copy(update={"columns": [], **changed}))
        named = (_named(_whole(part, options, trained), options.columns, trained) for part in parts)
        return [part.knowing([*needed, trained.label, *others]) for part in named]

    # Training's layout need not be this file's. A header with the model's columns settles it.
    inherited = [
        name
        for name in _LAYOUT
        if getattr(options, name) is not None
        and getattr(options, name) == getattr(trained.options, name)
    ]
    if inherited:
        with suppress(CellpipeError):
            afresh = found(**dict.fromkeys(inherited))
            if all(needed <= {*part.names} and not part.is_headerless for part in afresh):
                return afresh
    return found()


def find(
    predictor: Predictor, data: str, keys: list[str], options: InputSettings
) -> list[DataFile]:
    """The files of DATA, each seen to have the columns that are needed."""
    parts = files(predictor, data, options, keys)
    for part in parts:
        part.require(predictor.columns, "which the model needs")
        part.require(keys, "named in --keys")
    return parts


def pieces(part: DataFile) -> list[DataFile]:
    """Each is worth a task. Parquet is cut between row groups, and a text file stays whole."""
    if part.dialect or not (footer := table_files.open_parquet(part.uri).metadata).num_rows:
        return [part]
    groups = list(range(footer.num_row_groups))
    step = max(_TASK_ROWS * len(groups) // footer.num_rows, 1)
    return [replace(part, row_groups=groups[at : at + step]) for at in groups[::step]]


def rows_before(piece: DataFile) -> int:
    """In its file."""
    if not piece.row_groups:
        return 0
    footer = table_files.open_parquet(piece.uri).metadata
    return sum(footer.row_group(at).num_rows for at in range(piece.row_groups[0]))


def _whole(part: DataFile, options: InputSettings, trained: Inputs) -> DataFile:
    """With no header to go by, training's input.skip_rows could take rows of data for a title."""
    dialect, skip = part.dialect, trained.options.skip_rows
    if not dialect or dialect.header or not skip or skip != options.skip_rows:
        return part
    rows = delimited.top_rows(part.part, dialect)
    kept = next(row for row in rows if row.line >= dialect.skip_rows)
    skipped = [row for row in rows if row.line < kept.line]
    if data := list(takewhile(lambda row: layout.is_data(row, kept), reversed(skipped))):
        return replace(part, dialect=replace(dialect, skip_rows=data[-1].line))
    if skipped and skipped[-1].filled == len(kept.cells):
        logging.getLogger(__name__).warning(
            "Warning: As in training, input.skip_rows=%d leaves out the first lines of %s. If they "
            "hold data, set input.skip_rows=0.",
            skip,
            part.source,
        )
    return part


def _named(part: DataFile, names: list[str], trained: Inputs) -> DataFile:
    """Without a header, columns are those of training, with or without the label."""
    names = names or trained.headerless
    if not part.is_headerless or not names:
        return part
    for candidate in (names, [name for name in names if name != trained.label]):
        if len(candidate) == len(part.columns):
            return replace(part, columns=candidate)
    raise CellpipeError(
        f"{part.source} has no header and {len(part.columns)} columns, where training had "
        f"{len(names)} with the label. Name them with --set input.columns=a,b,c, or "
        "set input.separator."
    )
