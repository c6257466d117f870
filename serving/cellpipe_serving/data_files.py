"""The files that a model is to score, with their columns under the names that it knows."""

from collections.abc import Sequence
from dataclasses import replace

from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Inputs
from cellpipe.settings import InputSettings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile
from cellpipe_serving.predictor import Predictor

_TASK_ROWS = 2**18


def files(
    predictor: Predictor, data: str, options: InputSettings, others: Sequence[str] = ()
) -> list[DataFile]:
    """`others` are further columns that will be asked for."""
    trained, relations = predictor.inputs, predictor.inputs.relations
    needed = [
        *(name for name in predictor.columns if name not in relations.names),
        *relations.columns,
    ]
    is_inherited = options.skip_rows == trained.options.skip_rows
    header = False if trained.headerless and options.header is None else options.header
    layout = options.model_copy(update={"columns": [], "header": header})
    parts = table_files.find(data, layout, needed, is_inherited)
    named = (_named(part, options.columns, trained) for part in parts)
    return [part.knowing([*needed, *relations.names, trained.label, *others]) for part in named]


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
