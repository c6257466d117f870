"""Each kind of member is fitted, and fitted again on other rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cellpipe.models import interface, network_model, scorecard_model, trees
from cellpipe.models.network_model import NetworkLearner
from cellpipe.models.scorecard_model import ScorecardLearner
from cellpipe.models.tree_members import TreeLearner
from cellpipe.preparation import counting
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.rows import Side
from cellpipe.records.genome import Genome, MainEffect
from cellpipe_components.steps.preparation import encoded_table
from helpers import prepare, saved

QUICK = "retrain.steps=100", "retrain.hidden=[16]", "retrain.rate=0.02", "trees.rate=0.3"


def prepared(folder, frame, *assignments):
    work = prepare(folder, saved(frame, folder / "t.parquet"), *QUICK, *assignments)
    return encoded_table(work), work.settings


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    random = np.random.default_rng(0)
    shop, x = random.integers(30, size=6000), random.normal(size=6000)
    frame = pd.DataFrame({"shop": shop, "x": x, "y": random.logistic(x / 2 + shop % 2 * 4 - 2) > 0})
    return prepared(tmp_path_factory.mktemp("shops"), frame, "categorical=shop", "split.valid=0.2")


def of_network(table, settings, rows):
    genome = Genome([MainEffect(field.name, 1.0) for field in table.fields], [])
    learner = NetworkLearner(table.fields, settings, genome=genome)
    return learner, lambda folder: network_model.load(folder, table.fields, genome, settings)


def of_trees(table, settings, rows):
    singles = [(field.name,) for field in table.fields if field.kind != "number"]
    rates = counting.count(rows, table.fields, singles, 1, LocalEngine())
    learner = TreeLearner(table.fields, rates, table.objective, settings)
    return learner, lambda folder: trees.load(folder, table.fields)


def of_scorecard(table, settings, rows):
    forms = dict.fromkeys(["shop", "x"], "")
    learner = ScorecardLearner(
        table.fields, [(0, 1)], [], forms, table.true_shares, table.objective, settings
    )
    return learner, lambda folder: scorecard_model.load(folder, table.fields, table.objective)


def length(model):
    if isinstance(model, trees.Trees):
        return [(one.num_trees(), one.params["learning_rate"]) for one in model.boosters]
    if isinstance(model, scorecard_model.ScorecardModel):
        return list(map(model.card.names, model.card.tables))
    return model.epochs


def auc(model, side):
    margins, labels, _ = interface.scored(model, side)
    return roc_auc_score(labels, margins)


@pytest.mark.parametrize("kind", [of_network, of_trees, of_scorecard])
def test_a_refit_learns_its_own_rows_for_as_long_as_the_stored_fit(shops, kind, tmp_path):
    table, settings = shops
    train, valid, test = (table.side(side, table.fields) for side in ("train", "valid", "test"))
    learner, load = kind(table, settings, train)
    first = learner.fit(train, valid)
    first.save(str(tmp_path))
    assert auc(first, test) > 0.85

    # Labels that are turned round show that nothing of the first rows is left.
    other = train.first(3000)
    again = learner.refit(Side.of(other._replace(labels=1 - other.labels)), load(str(tmp_path)))
    assert auc(again, test) < 0.15
    assert length(again) == length(first)
    if kind is of_network:
        assert first.epochs > 1
        assert again.curve.rows_seen == pytest.approx(first.epochs * 3000, abs=128)


@pytest.mark.parametrize("most_rows", [10_000, 1500])
def test_no_history_field_holds_the_rows_own_client(tmp_path, most_rows):
    """A street has two clients, each with one outcome. A row sees only the neighbour's."""
    random, client = np.random.default_rng(0), np.arange(6000) // 10
    frame = pd.DataFrame({"client": client, "street": [f"s{one // 2}" for one in client]})
    frame = frame.assign(x=random.normal(size=6000), y=random.integers(2, size=600)[client])
    table, settings = prepared(tmp_path, frame, "split.key=client", "keep=street", "drop=client")
    train = table.side("train", table.fields)
    features, rows, history, _ = of_trees(table, settings, train)[0].learnt(train, most_rows)
    rate, count = features.of_training(rows.codes, history, seed=0)[:, -2:].T
    assert rows.size > 1000
    assert abs(np.corrcoef(rate, rows.labels)[0, 1]) < 0.15
    assert np.mean(count == 10) > 0.5
