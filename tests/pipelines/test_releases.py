"""The pipelines, parsed as strictly as each supported release of KFP parses them."""

import subprocess
import sys
from pathlib import Path

import pytest

from cellpipe_pipelines import graphs, parameters

ROOT = Path(__file__).parents[2]
NAMES = [*parameters.DESCRIPTIONS]

pytestmark = pytest.mark.heavy


def parsed(folder, *files):
    command = [sys.executable, ROOT / "tests/support/parse_pipelines.py", folder, *files]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("release", ["2.15.0", "2.16.0", "2.17.0", "2.17.3", "2.18.2"])
def test_a_release_accepts_the_committed_pipelines_and_those_made_for_it(release, tmp_path):
    packages = f"kfp-pipeline-spec=={release}", f"kfp-kubernetes=={release}"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path]
    subprocess.run([*install, *packages], check=True)
    files = [ROOT / f"pipelines/compiled/{name}.yaml" for name in NAMES]
    for name in NAMES:
        files.append(tmp_path / f"{name}.yaml")
        files[-1].write_text(graphs.to_yaml(name, "example.org", "registry", release))
    done = parsed(tmp_path, *files)
    assert done.stdout.split() == 2 * NAMES, done.stderr

    (newest := tmp_path / "newest.yaml").write_text(graphs.to_yaml("score", kfp_version="2.18"))
    is_refused = 'no field named "policy"' in parsed(tmp_path, newest).stderr
    assert is_refused == (release < "2.18")
