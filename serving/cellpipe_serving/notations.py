"""How the files to score are written. It is settled once, so that every batch is read alike."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import pyarrow as pa

from cellpipe.data import examining, settling
from cellpipe.data.notation import Notation, Notations
from cellpipe.data.sources import DataFile
from cellpipe.settings import Settings

_MOST_TEXTS = 2**17


def of_files(
    trained: Notations, files: Sequence[DataFile], settings: Settings
) -> dict[str, Notation]:
    """The first rows of a few files mostly tell. If not, all the rows are asked."""
    some = [files[at] for at in sorted({0, len(files) // 2, len(files) - 1})]
    try:
        return _settled(trained, some, 1, settings)
    except settling.AmbiguousError:
        return _settled(trained, files, None, settings)


def _settled(
    trained: Notations, files: Sequence[DataFile], batches: int | None, settings: Settings
) -> dict[str, Notation]:
    parts = defaultdict[str, list[pa.Array]](list)
    for file in files:
        names = [name for name in file.names if name in trained and trained[name].holds != "text"]
        for batch in islice(file.batches(names), batches) if names else []:
            for name, column in batch.items():
                texts = examining.Column.of(name, [*parts[name], column], settings.input).texts
                parts[name] = [texts[:_MOST_TEXTS]]
    return settling.of_new_rows(trained, parts, settings.input, settings.columns)
