"""How far each field moves a model's scores, from its files alone."""

from collections.abc import Sequence

import numpy as np

from cellpipe.fields import typical
from cellpipe.fields.field import Field
from cellpipe_serving import reasons
from cellpipe_serving.predictor import Predictor

_ROWS = 500


def of_columns(predictor: Predictor, fields: Sequence[Field]) -> dict[str, float]:
    """The mean size of each column's reasons, over rows made up from the training counts."""
    random, feed = np.random.default_rng(0), {}
    for one, field in zip(predictor.inputs.fields, fields, strict=True):
        rows = field.weighted.sum(axis=1)
        codes = random.choice(field.size, _ROWS * field.slots, p=rows / rows.sum())
        cells = typical.as_input(field, codes)
        feed[one.name] = cells.reshape(_ROWS, -1) if field.length else cells
    sizes = np.abs(reasons.effects(predictor, feed)).mean(axis=0)
    shares = dict.fromkeys(predictor.columns, 0.0)
    for field, size in zip(fields, (sizes / (sizes.sum() or 1)).tolist(), strict=True):
        for name in field.sources:
            shares[name] += size / len(field.sources)
    return shares
