"""A model knows its own rows in a later table, also when columns have left it."""

import numpy as np
import pandas as pd
import pytest

from cellpipe.preparation.splitting.sides import TEST, SplitPlan
from cellpipe.preparation.table import Table
from cellpipe.records.baseline import Baseline, Summary, remember, with_clients
from cellpipe.settings import InputSettings
from cellpipe.values import hashing
from helpers import prepare, saved

OPTIONS, COLUMNS, INPUTS = InputSettings(), list("abcdefgh"), ["a", "f"]


def remembered(folder, frame, inputs):
    """(the baseline, the table's chunk, which of its rows were not learnt)."""
    work = prepare(folder, saved(frame, folder / "t.parquet"), last="profile")
    table, split = work.result("ingest", "table", Table), work.result("profile", "split", SplitPlan)
    (identity, *spares), seen = remember(table, split, table.fields, inputs, OPTIONS)
    summary = Summary(
        positive=[], identity=identity, spares=spares, score_edges=[], score_counts=[]
    )
    (chunk,) = table.chunks
    return Baseline(summary, [], seen), chunk, split.splitter.marks(chunk).sides == TEST


def table(columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(500, len(columns))), columns=columns)
    return frame.assign(y=random.integers(2, size=500))


def test_the_rows_are_known_without_any_two_columns_or_with_the_inputs_alone(tmp_path):
    baseline, chunk, unlearnt = remembered(tmp_path, table(COLUMNS), INPUTS)
    without_two = [set(COLUMNS) - {one, other} for one in COLUMNS for other in COLUMNS]
    for left in [COLUMNS, INPUTS, *without_two]:
        identity = baseline.summary.identity_among(left)
        assert set(identity.columns) <= set(left)
        assert (baseline.is_new(chunk, identity, OPTIONS) == unlearnt).all()


@pytest.mark.parametrize(("left", "is_known"), [("a", True), ("flag", False)])
def test_columns_in_which_the_rows_look_alike_recognise_none(left, is_known, tmp_path):
    frame = table(["a"]).assign(flag=np.arange(500) % 2)
    baseline, _, _ = remembered(tmp_path, frame, ["flag"])
    assert bool(baseline.summary.identity_among([left])) == is_known


def test_clients_are_known_by_hashes_that_cannot_be_undone(tmp_path):
    frame = table(["a"]).assign(who=np.arange(500) // 5)
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "split.key=who", last="profile")
    raw, split = work.result("ingest", "table", Table), work.result("profile", "split", SplitPlan)
    (identity, *_), seen = remember(raw, split, ["who"], ["who"], OPTIONS)
    summary = Summary(positive=[], identity=identity, score_edges=[], score_counts=[])
    with_clients(Baseline(summary, [], seen), raw, split, OPTIONS, False).write(str(tmp_path))
    baseline, marks = Baseline.read(str(tmp_path)), split.splitter.marks(raw.chunks[0])
    assert (baseline.is_new_client(marks.clients) == (marks.sides == TEST)).all()
    undone = [marks.clients, *(hashing.mix(marks.clients, salt) for salt in range(20))]
    assert not np.isin(undone, baseline.seen).any()
