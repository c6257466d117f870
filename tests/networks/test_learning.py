"""Every network learns what it is made for. Training them all is for `make test-heavy`."""

import numpy as np
import pytest
import torch

import planted
import shop
from cellpipe.catalog import MODELS
from cellpipe.evaluation import metrics
from cellpipe.labels.objective import REGRESSION
from cellpipe.networks.lr import Lr
from cellpipe.training.batches import first_rows
from cellpipe.training.checkpoint import Checkpoint
from cellpipe.training.trainer import score

CPU = torch.device("cpu")
QUICK = {"retrain.steps": 25, "retrain.hidden": [16, 8], "genome.steps": 20}
THOROUGH = {"retrain.steps": 300, "retrain.rate": 0.01, "retrain.hidden": [32, 32]}
# These have no use for a table without a task or lists, and have tests of their own.
NEED_LISTS = [name for name in MODELS if {"history", "sequences"}.intersection(MODELS[name].needs)]


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """Two pairs whose fields say nothing alone, each with a field in either view."""
    random, rows = np.random.default_rng(0), 8000
    frame = (
        planted.planted(rows, 12, 0).frame[["f0", "f2", "f4"]].set_axis(["a1", "a2", "b1"], axis=1)
    )
    frame = frame.assign(b2=random.choice(list("pqrs"), rows), task=random.choice(["x", "y"], rows))
    sign = frame.b2.map({"p": 1, "q": -1, "r": 1, "s": -1})
    frame["y"] = (
        random.logistic(2 * frame.a1 * frame.b1 + 1.5 * frame.a2 * sign + 0.3 * frame.a1) > 0
    )
    layout = "views.a=a*", "views.b=b*", "task=task", "split.valid=0.2"
    return shop.prepared(tmp_path_factory.mktemp("products"), frame, *layout)


def learnt(data, name, **changes):
    """(validation AUC, the network as training left it)."""
    network, trainer, sides = shop.untrained(data, name, **changes)
    model, _ = trainer.train(network, *sides)
    return metrics.figures(*score(model, sides[1], CPU))["auc"], network


@pytest.fixture(scope="module")
def linear_auc(products):
    return learnt(products, "lr", **THOROUGH)[0]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.heavy] * (name != "deepfm"))
        for name in shop.NETWORKS
        if name not in ("cell", "lr", "mfm", *NEED_LISTS)
    ],
)
def test_planted_products_are_learnt_where_the_linear_model_fails(products, linear_auc, name):
    assert learnt(products, name, **THOROUGH)[0] > linear_auc + 0.15


@pytest.mark.heavy
def test_autofis_keeps_the_planted_pairs_and_drops_most_others(products):
    _, network = learnt(products, "autofis-fm", **{"retrain.steps": 25})
    names = [field.name for field in products.table.fields]
    pairs = [{a, b} for at, a in enumerate(names) for b in names[at + 1 :]]
    kept = [pair for pair, is_kept in zip(pairs, network.kept, strict=True) if is_kept]
    assert {"a1", "b1"} in kept
    assert {"a2", "b2"} in kept
    assert len(kept) <= len(pairs) / 2


@pytest.mark.heavy
def test_autogroup_learns_its_groups(products):
    start, *_ = shop.untrained(products, "autogroup")
    _, network = learnt(products, "autogroup", **{"retrain.steps": 50})
    assert network.steps == 50
    assert (network.members() != start.members()).float().mean() > 0.2


def test_fnn_and_the_exponential_machine_start_from_a_trained_model(visits, monkeypatch):
    fnn, trainer, sides = shop.untrained(visits, "fnn", **QUICK)
    assert not any(table.any() for table in fnn.linear.parameters())
    assert fnn.prepare(trainer, *sides).rows_seen
    assert all(table.any() for table in fnn.linear.parameters())

    monkeypatch.setattr("cellpipe.networks.exm.NOISE", 0)
    machine, trainer, sides = shop.untrained(visits, "exm", **QUICK)
    state, codes = torch.get_rng_state(), first_rows(sides[1], CPU, 50).codes
    machine.prepare(trainer, *sides)
    torch.set_rng_state(state)
    linear, _ = trainer.descend(Lr(trainer.fields, trainer.settings), *sides)
    torch.testing.assert_close(machine.eval()(codes), linear.network(codes))


@pytest.mark.heavy
def test_attention_finds_the_candidate_in_a_history_better_than_a_mean(tmp_path):
    random = np.random.default_rng(0)
    frame = shop.visits(6000)[["item"]].assign(item=random.integers(40, size=6000))
    frame["seen"] = random.integers(40, size=(6000, 20)).tolist()
    frame["y"] = [item in seen for item, seen in zip(frame.item, frame.seen, strict=True)]
    data = shop.prepared(
        tmp_path, frame, "history.seen=item", "retrain.steps=600", "retrain.rate=0.01"
    )
    assert learnt(data, "din")[0] > max(learnt(data, "din-mean")[0] + 0.05, 0.95)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["deepmood", "deepmood-fm", "deepmood-fc"])
def test_deepmood_reads_the_order_of_a_list(tmp_path, name):
    frame = shop.visits(1500)[["seen"]]
    walks = np.random.default_rng(0).normal(size=(1500, 6))
    frame = frame.assign(walk=walks.tolist(), y=walks[:, -1] > walks[:, 0])
    data = shop.prepared(tmp_path, frame, "views={a: [walk], b: [seen]}", "retrain.steps=100")
    assert learnt(data, name)[0] > 0.95


@pytest.mark.heavy
@pytest.mark.parametrize("name", [name for name in shop.NETWORKS[1:] if not MODELS[name].needs])
def test_a_lone_field_and_a_regression_are_no_obstacle(tmp_path, name):
    frame = shop.visits(400)[["city"]].assign(y=lambda rows: (rows.city == "Oslo") * 7.0)
    data = shop.prepared(tmp_path, frame, "objective=regression", "retrain.rate=0.02")
    network, trainer, sides = shop.untrained(data, name, **QUICK | {"retrain.steps": 50})
    model, _ = trainer.train(network, *sides)
    assert metrics.figures(*score(model, sides[1], CPU), REGRESSION)["rmse"] < 0.5


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["autogroup", "autofis-fm", "fnn"])
def test_a_broken_off_challenger_ends_as_an_unbroken_one(visits, name, tmp_path):
    taken = []

    class BreakingOnce(Checkpoint):
        def steps(self, *arguments, **parts):
            for step in super().steps(*arguments, **parts):
                taken.append(step)
                if len(taken) == 12:
                    raise KeyboardInterrupt
                yield step

    def weights(*checkpoint):
        network, trainer, sides = shop.untrained(visits, name, **QUICK)
        return trainer.train(network, *sides, *checkpoint)[0].state_dict()

    checkpoint = BreakingOnce(str(tmp_path / "state"), 0)
    with pytest.raises(KeyboardInterrupt):
        weights(checkpoint)
    torch.testing.assert_close(weights(checkpoint), weights(), rtol=0, atol=0)
    assert taken[11:13] == [12, 12]
