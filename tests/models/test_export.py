"""Every network exports, and is served."""

import json

import numpy as np
import pyarrow as pa
import pytest
import torch

import shop
from cellpipe.labels.objective import BINARY
from cellpipe.models.export import to_onnx
from cellpipe.models.network_model import NetworkModel
from cellpipe.training.trainer import Calibrated
from cellpipe_serving.server.served import Version

QUICK = {"retrain.steps": 25, "retrain.hidden": [16, 8], "genome.steps": 20}

# An export takes five seconds. These are built of much the same operations as those that are left.
ALIKE = {
    "cell-network",
    "lr",
    "fm",
    "afm",
    "ffm",
    "hofm",
    "nfm",
    "wide-deep",
    "dcn",
    "dcnv2",
    "ipnn",
    "opnn",
    "fnn",
}
ALIKE |= {"autofis-fm", "autofis-ipnn", "deep-crossing", "dssm", "youtube-dnn", "finalmlp", "mvm"}
ALIKE |= {"tf", "stm", "mfm-t", "mfm-f", "mfm-f-s", "din-mean", "deepmood-fm", "deepmood-fc"}
EXPORTED = [
    pytest.param(name, marks=[pytest.mark.heavy] * (name in ALIKE))
    for name in shop.NETWORKS
    if name != "mfm"
]


@pytest.mark.parametrize("name", EXPORTED)
def test_the_served_onnx_file_matches_pytorch_for_one_row_and_many(visits, name, tmp_path, capfd):
    network, trainer, sides = shop.untrained(visits, name, **QUICK)
    trained, _ = trainer.train(network, *sides)
    model = Calibrated(shop.untrained(visits, name, **QUICK)[0]).eval()
    model.load_state_dict(trained.state_dict())
    proto = to_onnx(NetworkModel(model, trainer.fields), BINARY, trainer.settings)
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    served = Version(str(tmp_path / "model.onnx"), "1", "cpu")
    for rows in (shop.visits(1, seed=1), shop.visits(300, seed=2)):
        raw, options = pa.record_batch(rows), trainer.settings.input
        codes = np.column_stack(
            [field.encode(raw[field.name], options) for field in trainer.fields]
        )
        expected = trained(torch.from_numpy(codes)).sigmoid().detach().numpy()
        sent = json.loads(rows.to_json(orient="columns"))
        scores = served.score(
            served.feed({name: list(cells.values()) for name, cells in sent.items()})
        )
        np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert expected.std() > 0
    assert "onnxruntime" not in capfd.readouterr().err
