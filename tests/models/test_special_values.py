"""A special value that no training row had scores as missing, or worst in a scorecard."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

from cellpipe_components.steps import fitted
from cellpipe_serving import sql
from cellpipe_serving.predictor import Predictor
from cellpipe_serving.referral import Referral
from helpers import QUICK, clients, prepare, saved

UNSEEN, SEEN = [-5, 0.12345, 9999], 77


@pytest.mark.parametrize(
    "how",
    [
        ["model=scorecard", "monotone=score=up"],
        ["model=trees", "monotone=score=up"],
        ["model=trees", "columns.score.edges=[-1, 0, 1]"],
        ["model=cell-network"],
    ],
    ids=" ".join,
)
def test_in_the_model_its_file_its_points_and_its_query(how, tmp_path):
    frame = clients()[["score", "city", "y"]]
    frame.loc[:200, ["score", "y"]] = SEEN, 0
    special = f"profile.special={[*UNSEEN, SEEN]}"
    work = prepare(tmp_path, saved(frame, tmp_path / "t.csv"), *QUICK, special, *how, last="export")
    predictor, model = Predictor(work.path("export", "model.onnx")), fitted.load(work).model
    rows = pd.DataFrame({"score": [np.nan, *UNSEEN, SEEN, -4, 0.1, 9998], "city": "Oslo"})
    raw = predictor.of_frame(rows)
    codes = np.column_stack([field.codes_in(raw, work.settings.input) for field in model.fields])
    every = [predictor.predict(raw), model.margins(codes)]
    if card := predictor.scorecard:
        rows.to_sql("t", database := sqlite3.connect(":memory:"))
        every += list(
            pd.read_sql(sql.select(predictor, "sqlite", "t"), database).iloc[:, :2].to_numpy().T
        )
        cells = [rows[column.name].to_numpy() for column in card.columns]
        every += [card.total([c.codes(x, []) for c, x in zip(card.columns, cells, strict=True)])]
        for scores in every[:3]:
            assert scores[1:4] == pytest.approx([max(scores)] * 3, abs=1e-6)
        assert list(every[3]) == pytest.approx(card.points(every[4]))
    assert list(Referral(predictor).marks(predictor.feed(raw))) == ["", *["score"] * 3, *[""] * 4]
    for scores in [] if card else every:
        assert scores[1:4] == pytest.approx([scores[0]] * 3, abs=1e-6)
        assert np.abs(scores[4:] - scores[0]).min() > 1e-4
