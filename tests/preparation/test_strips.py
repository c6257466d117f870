"""A wide table of few chunks is divided by its columns."""

import pytest

from cellpipe.preparation import engine
from helpers import prepare, prepared, saved
from planted import hidden_pairs


@pytest.mark.parametrize("files", [1, 2])
def test_dividing_the_columns_changes_nothing(files, tmp_path, monkeypatch):
    frame = hidden_pairs(3000, 30, seed=0, levels=0, bias=0).frame
    for part in range(files):
        saved(frame[part::files], tmp_path / f"t/{part}.parquet")
    given = "profile.keep=8", f"drop={frame.columns[3]}"
    whole = prepared(prepare(tmp_path / "whole", tmp_path / "t", *given))
    monkeypatch.setattr(engine, "_FEWEST_COLUMNS", 5)
    assert len(engine.strips([None] * files, 30)) == 4
    assert prepared(prepare(tmp_path / "divided", tmp_path / "t", *given)) == whole
