import numpy as np
import onnxruntime
import pytest
import torch

from cellpipe import settings
from cellpipe.models import network_model
from cellpipe.records.genome import OPERATIONS, Genome, Interaction, MainEffect
from cellpipe.training.trainer import Calibrated

PAIRS = [Interaction("age", "city", name, 1 + at) for at, name in enumerate(OPERATIONS)]
MAINS = [MainEffect("price", 2.0), MainEffect("item", 0.5)]


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("genome", [Genome(MAINS, PAIRS), Genome(MAINS, []), Genome([], PAIRS[2:])])
def test_the_written_graph_is_the_network(visits, genome, members):
    fields = visits.table.named(genome.inputs)
    given = settings.load("", [f"retrain.members={members}"], label="y")
    network = Calibrated(network_model.build(fields, genome, given)).eval()
    network.calibration.copy_(torch.tensor([7.0, -0.3]))
    model = network_model.NetworkModel(network, fields)
    codes, *_ = visits.table.side("train", fields).first(200)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    (margins,) = session.run(None, {"codes": codes.astype(np.int64)})
    assert margins == pytest.approx(model.margins(codes), abs=1e-5)
    assert margins.std() > 1e-3


@pytest.mark.parametrize("members", [1, 2])
def test_with_further_numbers_and_heads_too(visits, members):
    genome = Genome(MAINS[1:], PAIRS[:1])
    fields = visits.table.named([*genome.inputs, "price"])
    given = settings.load("", [f"retrain.members={members}"], label="y")
    network = Calibrated(network_model.build(fields, genome, given))
    codes, *_ = visits.table.side("train", fields).first(200)
    assert network.network(torch.tensor(codes)).shape == (4 * members, 200)
    model = network_model.NetworkModel(network.eval(), fields)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    (margins,) = session.run(None, {"codes": codes.astype(np.int64)})
    assert margins == pytest.approx(model.margins(codes), abs=1e-5)
    codes[:, -1] = 1
    assert np.abs(margins - model.margins(codes)).max() > 1e-3
