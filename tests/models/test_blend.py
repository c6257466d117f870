"""Trees on history fields, and their blend with the network."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import shop
from cellpipe.errors import CellpipeError
from cellpipe.fields import rates
from cellpipe.fields.field import Field
from cellpipe.models import export
from cellpipe.models.blend import Blend, Member
from cellpipe.models.features import Features
from cellpipe.preparation import counting
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records import run_folder
from cellpipe.records.genome import Genome
from cellpipe.training.histories import OtherFolds
from cellpipe_components.steps import fitted
from cellpipe_serving.coverage import Coverage
from cellpipe_serving.predictor import Predictor
from helpers import QUICK, prepare, saved
from planted import recurring_ids

ROWS = 15_000


def table(rows=ROWS, seed=0):
    """A rare id, a number with gaps, and two categories that act together."""
    frame, random = recurring_ids(rows, 5000, seed), np.random.default_rng(seed + 9)
    shop, day = random.integers(40, size=rows), random.choice(list("mtwrf"), rows)
    is_busy = (shop % 2 == 0) == (day < "s")
    frame["y"] = np.where(random.random(rows) < 0.3, is_busy, frame.y)
    return frame.assign(shop=shop, day=day, amount=frame.amount.mask(random.random(rows) < 0.1))


def trained(folder, frame, *assignments, last="refit"):
    quick = *QUICK[:4], "refit=false"
    return prepare(folder, saved(frame, folder / "t.parquet"), *quick, *assignments, last=last)


def spread(rows=4000, fields=60):
    """Every field has the same small effect."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.integers(2, size=(rows, fields))).add_prefix("f")
    return x.assign(y=random.logistic(0.6 * (x.sum(axis=1) - fields / 2)) > 0)


def inputs(work):
    return {field.name for field in fitted.load(work).model.fields}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blend")
    # The amount's effect is too faint to be sure of a place.
    told = "categorical=shop", "keep=amount", "trees.rounds=150"
    return trained(folder, table(), *told, last="evaluate")


def test_no_training_row_sees_its_own_label():
    random = np.random.default_rng(0)
    codes, labels = random.integers(2, 60, (300, 2), np.int32), random.integers(2, size=300)
    fields = [Field(name, "id", values=list(range(58))) for name in "ab"]

    def features(labels):
        rows = Rows(codes, labels, folds=np.arange(300))
        tables = counting.count(Side.of(rows), fields, [("a",), ("a", "b")], 1, LocalEngine())
        history = OtherFolds(fields, tables, rows, 1)
        return Features(fields, [], tables, [1, 1], 0.5, {}).of_training(codes, history, seed=0)

    before, after = features(labels), features(labels ^ (np.arange(300) == 7))
    assert np.array_equal(before[7], after[7])
    assert not np.array_equal(before, after)
    assert before[7, 1] == np.count_nonzero(codes[:, 0] == codes[7, 0]) - 1


def test_a_new_rows_rate_is_smoothed_and_an_unseen_values_is_the_mean():
    known = rates.RateTable(("a",), np.array([3]), np.array([6]), np.array([[5 * rates.UNIT]]), 1)
    features = Features([Field("a", "id", values=[1, 2, 3])], [], [known], [2], 0.25, {})
    expected = [[0.25, 0], [(5 + 2 * 0.25) / 8, 6], [0.25, 0]]
    assert features.of_new(np.array([[2], [3], [4]])).tolist() == expected


def test_metrics_and_the_genome_describe_the_blend(work):
    figures = run_folder.read_metrics(work.path("evaluate"))
    members = figures["members"]
    assert list(members) == ["network", "trees", "cross_trees"]
    assert sum(member["share"] for member in members.values()) == pytest.approx(1)
    assert figures["test"]["auc"] > members["network"]["test"]["auc"] > 0.62
    assert figures["valid"]["logloss"] < min(m["valid"]["logloss"] for m in members.values()) + 1e-3
    listed = {field.name for field in Genome.read(work.path("evaluate", "genome.json")).fields}
    assert listed == set(Predictor(work.path("export", "model.onnx")).columns)
    assert listed == {"user", "amount", "shop", "day"}


@pytest.mark.parametrize("name", ["network", "trees", "cross_trees", "all"])
def test_onnx_agrees_with_each_member_on_unseen_ids_and_missing_values(work, name):
    model, encoded, _, _ = fitted.load(work)
    members = {
        other: Member(member.model, 1.0 if name in (other, "all") else 0.0, 0.7, 0.1)
        for other, member in model.members.items()
    }
    blend = Blend(model.fields, members, 0.9, -0.2)
    proto = export.to_onnx(blend, encoded.objective, work.settings)
    operators = {node.op_type for node in proto.graph.node}
    assert ("TreeEnsembleRegressor" in operators) == (name != "network")

    rows = table(3000, seed=1).drop(columns="y")
    rows.loc[:300, "user"], rows.loc[200:400, "shop"], rows.loc[:20, "amount"] = "new", 99, np.inf
    raw = pa.record_batch(rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1))
    codes = np.column_stack([f.encode(raw[f.name], work.settings.input) for f in model.fields])
    scores = Predictor(proto.SerializeToString()).predict(dict(zip(rows, raw, strict=True)))
    assert scores == pytest.approx(encoded.objective.scores(blend.margins(codes)), abs=1e-5)
    assert scores.std() > 0.01


def test_rare_ids_warn_only_when_they_are_not_the_ones_of_training(work):
    predictor = Predictor(work.path("export", "model.onnx"))

    def warnings(rows):
        feed = predictor.feed(predictor.of_frame(rows))
        coverage = Coverage(predictor)
        return list(coverage.warnings(coverage.seen(feed, predictor.run(feed))))

    rows = table(1000, seed=1)
    assert warnings(rows) == []
    assert warnings(rows.assign(user=rows.user.str.upper())) == []
    assert "'user' is missing or new" in warnings(rows.assign(user="new " + rows.user))[0]


def test_rare_ids_reach_a_rate_worked_out_by_hand(tmp_path):
    frame, new = recurring_ids(ROWS, 5000, 0), recurring_ids(ROWS, 5000, 1)
    work = prepare(
        tmp_path,
        saved(frame, tmp_path / "t.csv"),
        "model=trees",
        valid=saved(recurring_ids(3000, 5000, 2), tmp_path / "valid.csv"),
        test=saved(new, tmp_path / "test.csv"),
        last="refit",
    )
    totals, mean = frame.groupby("user").y.agg(["sum", "size"]), frame.y.mean()
    by_hand = new.user.map((totals["sum"] + 3 * mean) / (totals["size"] + 3)).fillna(mean)
    scores, labels, _ = fitted.load(work).outputs("test")
    assert roc_auc_score(labels, scores) > roc_auc_score(new.y, by_hand) - 0.004
    assert "noise" not in inputs(work)


def test_shuffled_labels_give_the_base_rate(tmp_path):
    frame = table().assign(y=lambda rows: np.random.default_rng(0).permutation(rows.y))
    scores, labels, _ = fitted.load(trained(tmp_path, frame, "model=trees", "keep=user")).outputs(
        "test"
    )
    assert roc_auc_score(labels, scores) == pytest.approx(0.5, abs=0.04)
    assert scores.std() < 0.15


@pytest.mark.heavy
def test_trees_take_more_fields_only_when_they_pay_and_never_past_a_given_cap(tmp_path):
    quick = "model=trees", "trees.rate=0.2", "trees.crosses=0"
    assert len(inputs(trained(tmp_path / "a", spread(), *quick))) > 45
    assert len(inputs(trained(tmp_path / "b", spread(), *quick, "screen.keep=10"))) == 10
    assert len(inputs(trained(tmp_path / "c", spread(), *quick, "trees.max_fields=50"))) <= 50
    few = spread().assign(y=spread(fields=60).iloc[:, :3].sum(axis=1) + np.arange(4000) % 2 > 2)
    assert len(inputs(trained(tmp_path / "d", few, *quick))) <= 36


def test_a_sample_of_the_rows_still_has_the_history_of_all(tmp_path):
    work = trained(tmp_path, recurring_ids(ROWS, 1500, 0), "model=trees", "trees.rows=1500")
    scores, labels, _ = fitted.load(work).outputs("test")
    assert roc_auc_score(labels, scores) > 0.73


def test_a_table_of_lists_alone_is_left_to_the_network(tmp_path):
    frame = shop.visits()[["seen", "pulse", "y"]]
    assert list(fitted.load(trained(tmp_path / "a", frame, last="export")).model.members) == [
        "network"
    ]
    with pytest.raises(CellpipeError, match="Only a network reads lists"):
        trained(tmp_path / "b", frame, "model=trees", last="profile")


@pytest.mark.parametrize("column", ["day", "amount"])
def test_a_tiny_table_of_one_field_is_no_obstacle(tmp_path, column):
    work = trained(tmp_path, table(60)[[column, "y"]], "split.valid=0.3", last="export")
    assert inputs(work) == {column}
