"""How far each field moves a model's scores, from its files alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from cellpipe.fields import typical
from cellpipe.fields.field import Field
from cellpipe_serving import reasons
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.probes import evenly
from cellpipe_serving.reasons import of_cards

_ROWS, _WALKS = 500, 16


def of_rows(
    predictor: Predictor, fields: Sequence[Field], feed: Mapping[str, np.ndarray]
) -> np.ndarray:
    """(rows, each field and then the base). A row adds up to its log-odds, or its prediction.

    These are Shapley values, from walks that turn a made-up row into the real one field by field.
    """
    feed = predictor.by_field(feed)
    if card := predictor.scorecard:
        effects = reasons.effects(predictor, feed)
        return np.column_stack([effects, np.full(len(effects), of_cards.base(card))])
    scores, random = predictor.run(feed), np.random.default_rng(0)
    classes = scores.argmax(axis=1) if scores.ndim > 1 else np.zeros(len(scores), int)
    starts, names = (
        _made_up(predictor, fields, _WALKS),
        [one.name for one in predictor.inputs.fields],
    )
    found, order = np.zeros((len(scores), len(names) + 1)), np.arange(len(names))
    for walk in range(_WALKS):
        order = order[::-1] if walk % 2 else random.permutation(order)
        now = {name: np.repeat(starts[name][[walk]], len(scores), axis=0) for name in names}
        found[:, -1] += (before := predictor.log_odds_of(predictor.run(now), classes))
        for at in order:
            now[names[at]] = feed[names[at]]
            after = predictor.log_odds_of(predictor.run(now), classes)
            found[:, at] += after - before
            before = after
    return found / _WALKS


def of_columns(predictor: Predictor, fields: Sequence[Field]) -> dict[str, float]:
    """The mean size of each column's reasons, over rows made up from the training counts."""
    sizes = np.abs(reasons.effects(predictor, _made_up(predictor, fields, _ROWS))).mean(axis=0)
    shares = dict.fromkeys(predictor.columns, 0.0)
    for field, size in zip(fields, (sizes / (sizes.sum() or 1)).tolist(), strict=True):
        for name in field.sources:
            shares[name] += size / len(field.sources)
    return shares


def _made_up(predictor: Predictor, fields: Sequence[Field], rows: int) -> dict[str, np.ndarray]:
    random, feed = np.random.default_rng(0), {}
    for one, field in zip(predictor.inputs.fields, fields, strict=True):
        codes = evenly(field.weighted.sum(axis=1), rows * field.slots, random)
        cells = typical.as_input(field, codes)
        feed[one.name] = cells.reshape(rows, -1) if field.length else cells
    return feed
