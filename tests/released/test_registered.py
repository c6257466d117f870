"""A model that a release registered. It holds a copy of that release's code."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cellpipe_components.registry import tracking
from cellpipe_components.score import following
from helpers import read_json, succeeds

RELEASES = sorted(file.parent.name for file in Path(__file__).parent.glob("*/registered.zip"))
SCORE = """
import json, pickle, sys
from pathlib import Path
{first}
import mlflow, pandas

folders, models, scores = sys.argv[1:], [], []
rows = [pandas.read_csv(f"{{folder}}/table.csv", nrows=200) for folder in folders]
for folder, own in zip(folders, rows):
    models.append(mlflow.pyfunc.load_model(f"{{folder}}/registered"))
    scores.append([models[-1].predict(own)["probability"].tolist()])
    {then}
    estimator = pickle.loads(Path(folder, "estimator/pickled").read_bytes())
    scores[-1].append(estimator.predict_proba(own)[:, 1].tolist())
for model, own, its in zip(models, rows, scores):
    its.append(model.predict(own)["probability"].tolist())
predictors = [model.unwrap_python_model().predictor for model in models]
code = [(one.run.__code__.co_filename, one.run.__globals__["cells"].__file__) for one in predictors]
library = [one.__file__ for name, one in sys.modules.items() if name.endswith(".storage")]
print(json.dumps([scores, code, library + sys.path]))
"""


@pytest.mark.parametrize(
    ("first", "then", "order"),
    [
        ("import cellpipe", "", RELEASES),
        ("", "", RELEASES[::-1]),
        pytest.param("from cellpipe import CellClassifier", "", RELEASES, marks=pytest.mark.heavy),
        pytest.param("", "from cellpipe import CellClassifier", RELEASES, marks=pytest.mark.heavy),
    ],
    ids=["library first", "model first", "estimator first", "estimator later"],
)
def test_each_scores_on_its_own_code_beside_the_others_and_the_estimators(
    first, then, order, tmp_path
):
    folders = [tmp_path / name for name in order]
    for folder in folders:
        specimens = Path(__file__).with_name(folder.name)
        for name in ("registered", "estimator"):
            shutil.unpack_archive(specimens / f"{name}.zip", folder / name)
        for name in ("table.csv", "scores.csv"):
            shutil.copy(specimens / name, folder)
    words = [sys.executable, "-c", SCORE.format(first=first, then=then), *folders]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    scores, code, installed = json.loads(done.stdout)
    for folder, its_scores, files in zip(folders, scores, code, strict=True):
        expected = pd.read_csv(folder / "scores.csv")[["run", "estimator", "run"]].to_numpy()
        assert np.transpose(its_scores) == pytest.approx(expected, abs=1e-5)
        assert all(Path(file).is_relative_to(folder) for file in files)
    assert not any(Path(file).is_relative_to(tmp_path) for file in installed)


def crowned(release, name):
    with tracking.connected(""):
        client, tags = tracking.client(), read_json(release.folder / "tags.json")
        client.create_registered_model(name)
        client.create_model_version(name, release.unpacked("registered").as_uri(), tags=tags)
        client.set_registered_model_alias(name, "champion", "1")
    return name


def test_it_is_served(release):
    name = crowned(release, f"served-{release.folder.name}")
    version = following.load(f"models:/{name}/1", "", "cpu", 1, "").current
    columns = json.loads(release.rows.to_json(orient="columns"))
    scores = version.score(version.feed({k: list(v.values()) for k, v in columns.items()}))
    assert scores == pytest.approx(release.scores("run"), abs=1e-5)


def test_it_is_the_champion_that_retraining_starts_from_and_is_judged_against(release, tmp_path):
    name, out = crowned(release, f"champion-{release.folder.name}"), tmp_path / "retrained"
    succeeds("retrain", release.table, "--name", name, "--out", out, "--set", "seed=1")
    old = release.unpacked("run")
    for part in ("fields", "interactions"):
        now, then = (read_json(folder / "genome.json")[part] for folder in (out, old))
        assert all(one.items() >= was.items() for one, was in zip(now, then, strict=True))
    # It knows the rows that it learnt from, so it is judged on its test rows of that time.
    figures, then = read_json(out / "verdict.json")["figures"], read_json(old / "metrics.json")
    assert figures["rows"] == then["rows"]["test"]
    assert figures["champion"]["auc"] == pytest.approx(then["test"]["auc"], abs=1e-3)
    assert figures["challenger"]["auc"] > then["test"]["auc"] - 0.05
