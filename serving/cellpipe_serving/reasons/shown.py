"""An applicant's value, as a letter would give it."""

import calendar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellpipe.values import cells as written
from cellpipe.values import dates, pseudonyms
from cellpipe_serving.predictor import Predictor

_NAMES = {
    "truth": dict(enumerate(["false", "true"])),
    "weekday": dict(enumerate(calendar.day_name, 1)),
    "month": dict(enumerate(calendar.month_name)),
}


def values(predictor: Predictor, at: int, cells: np.ndarray) -> pa.Array:
    """Texts for a field's cells. A missing one is "(missing)"."""
    if cells.ndim > 1:
        items = np.reshape(_texts(predictor, at, cells.ravel()).to_pylist(), cells.shape)
        texts = pa.array([", ".join(filter(None, row)) for row in items], pa.string())
    else:
        texts = _texts(predictor, at, cells)
    return pc.if_else(pc.equal(texts, ""), "(missing)", texts)


def _texts(predictor: Predictor, at: int, cells: np.ndarray) -> pa.Array:
    if cells.dtype == object:
        given = pa.array(np.where(np.isin(cells, predictor.markers), "", cells), pa.string())
        # Another spelling of a rare value has been read as that value's pseudonym.
        return pc.replace_substring_regex(given, f"^{pseudonyms.PATTERN}$", "(rare)")
    described = predictor.scorecard or predictor.reference
    form = described.columns[at].form if described else ""
    if form == "time":
        return dates.as_text(cells).fill_null("")
    texts = written.as_text(cells)
    for number, name in _NAMES.get(form, {}).items():
        texts = pc.if_else(cells == number, name, texts)
    return texts
