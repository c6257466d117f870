"""Each folder here holds what a release stored. `freeze.py` made it, and it never changes."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

FOLDERS = sorted(scores.parent for scores in Path(__file__).parent.glob("*/scores.csv"))
assert FOLDERS


@dataclass
class Release:
    folder: Path
    scratch: Path

    @property
    def table(self):
        return self.folder / "table.csv"

    @property
    def rows(self):
        """Those that `scores` has."""
        return pd.read_csv(self.table, nrows=200)

    def scores(self, model):
        return pd.read_csv(self.folder / "scores.csv")[model].to_numpy()

    def unpacked(self, name):
        if self.folder.name == "0.1.0" and name in ("scorecard", "classes", "log"):
            pytest.skip(f"0.1.0 stored no {name}")
        shutil.unpack_archive(self.folder / f"{name}.zip", self.scratch / name)
        return self.scratch / name


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def release(request, tmp_path):
    return Release(request.param, tmp_path)
