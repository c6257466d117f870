"""A model that a release registered. It holds a copy of that release's code."""

import json
import subprocess
import sys

import pytest

from cellpipe_components.registry import tracking
from helpers import read_json, saved, succeeds

SCORE = """
import json, sys
import mlflow, pandas
{first}
model_folder, run_folder, data = sys.argv[1:]
model, rows = mlflow.pyfunc.load_model(model_folder), pandas.read_csv(data)
scores = [model.predict(rows)["probability"].tolist()]
library = sys.modules["cellpipe"].__file__

from cellpipe import CellClassifier
scores.append(CellClassifier.load(run_folder).predict_proba(rows)[:, 1].tolist())
scores.append(model.predict(rows)["probability"].tolist())
print(json.dumps([library, scores]))
"""


@pytest.mark.parametrize("first", ["import cellpipe", ""], ids=["library first", "model first"])
def test_it_scores_in_a_new_process_and_so_do_the_estimators(release, first, tmp_path):
    model, rows = release.unpacked("registered"), saved(release.rows, tmp_path / "rows.csv")
    words = [sys.executable, "-c", SCORE.format(first=first), model, release.unpacked("run"), rows]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    library, scores = json.loads(done.stdout)
    assert library.startswith(str(model)) == (not first)
    assert scores == [pytest.approx(release.scores("run"), abs=1e-5)] * 3


def test_it_is_the_champion_that_retraining_starts_from_and_is_judged_against(release, tmp_path):
    model, name = release.unpacked("registered"), f"champion-{release.folder.name}"
    with tracking.connected(""):
        client = tracking.client()
        client.create_registered_model(name)
        tags = read_json(release.folder / "tags.json")
        client.create_model_version(name, model.as_uri(), tags=tags)
        client.set_registered_model_alias(name, "champion", "1")
    out = tmp_path / "retrained"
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
