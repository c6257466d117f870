"""How the files to score are written. It is settled once, so that every batch is read alike."""

from collections.abc import Sequence
from itertools import islice

from cellpipe.settings import Settings
from cellpipe.sources.table_files import DataFile
from cellpipe.values import settling
from cellpipe.values.examining import Column
from cellpipe.values.notation import Notation, Notations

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
    columns: dict[str, Column] = {}
    for file in files:
        names = [name for name in file.names if name in trained and trained[name].holds != "text"]
        for batch in islice(file.batches(names), batches) if names else []:
            for name in (name for name in names if settling.is_open(trained[name], batch[name])):
                more = Column.of(name, batch[name], settings.input)
                every = Column.joined([columns.get(name, more), more])
                columns[name] = every._replace(texts=every.texts[:_MOST_TEXTS])
    return settling.of_new_rows(trained, columns.values(), settings.input, settings.columns)
