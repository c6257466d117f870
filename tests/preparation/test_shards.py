"""What a shard knows of its rows."""

import numpy as np
import pyarrow as pa
import pytest

from cellpipe.preparation import encoded
from cellpipe.preparation.rows import Rows, Side
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.steps.preparation import encoded_table
from helpers import clients, prepare, saved

FRAME = clients().assign(client=np.arange(3000) // 6, day=np.arange(3000) % 50)


@pytest.fixture(autouse=True)
def _several_shards(monkeypatch):
    monkeypatch.setattr(encoded, "_SHARD_ROWS", 700)


def encoding(folder, *assignments):
    """(the work, its table, the frame's training rows in the shards' order)."""
    work = prepare(folder, saved(FRAME, folder / "t.parquet", row_group_size=900), *assignments)
    table = encoded_table(work)
    marks = list(map(table.split.splitter.marks, raw_table(work).chunks))
    return work, table, FRAME.iloc[table.order("train", marks)]


def test_one_encoding_gives_the_fine_and_the_coarse_codes_and_the_numbers(tmp_path):
    work, table, expected = encoding(tmp_path, "drop=client", "time_column=day")
    names, raw = ["score", "city", "amount"], pa.record_batch(expected)
    fine, coarse = table.named(names, fine=True), table.named(names)
    assert fine[0].size > 3 * coarse[0].size
    for fields in (fine, coarse):
        rows = table.side("train", fields).first(3000)
        codes = [field.encode(raw[field.name], work.settings.input) for field in fields]
        assert np.array_equal(rows.codes, np.column_stack(codes))
        for field, own in zip(fields, codes, strict=True):
            assert np.array_equal(field.counts.sum(axis=1), np.bincount(own, minlength=field.size))
    assert (rows.numbers, rows.clients, rows.weights) == (None, None, None)
    assert np.array_equal(rows.times, expected.day)
    numbers = table.side("train", coarse, with_numbers=True).first(3000).numbers
    assert np.array_equal(numbers, expected[["score", "amount"]], equal_nan=True)


def test_a_clients_rows_share_a_fold(tmp_path):
    _, table, expected = encoding(tmp_path, "split.key=client")
    rows = table.side("train", table.fields).first(3000)
    by_client = expected.assign(key=rows.clients, fold=rows.dealt(5, 0)).groupby("client")
    assert (by_client[["key", "fold"]].nunique() == 1).all(axis=None)
    assert len(set(rows.clients)) == len(by_client)
    assert np.bincount(rows.dealt(5, 0)).min() > rows.size / 8
    assert (rows.dealt(5, 0) != rows.dealt(5, 1)).mean() > 0.5

    sample = table.side("train", table.fields).whole_clients(600)
    assert 400 < sample.size < 800
    assert set(np.unique(sample.clients, return_counts=True)[1]) == {6}


def test_without_a_key_equal_rows_fall_in_different_folds(tmp_path):
    frame = FRAME[["client", "y"]]
    table = encoded_table(prepare(tmp_path, saved(frame, tmp_path / "t.csv"), "categorical=client"))
    rows = table.side("train", table.fields).first(3000)
    assert len(set(zip(rows.codes[:, 0], rows.dealt(10, 0), strict=True))) > 0.7 * rows.size


def test_rows_keep_their_parts_together():
    numbers = np.arange(10)
    side = Side.of(*(Rows(part[:, None], part, times=part / 2) for part in np.split(numbers, 2)))
    _, held = side.holding_out(3)
    rows = held.first(10)
    assert (rows.labels.tolist(), rows.times.tolist()) == ([0, 3, 5, 8], [0, 1.5, 2.5, 4])
    assert rows.weights is None
