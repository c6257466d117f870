"""A result is replaced whole or not at all."""

import errno
import os
import signal
import subprocess
import sys

import pyarrow as pa
import pytest

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.records import run_folder
from cellpipe.sources import writing
from helpers import contents, room_for

OLD = {"model.onnx": b"old model", "report.html": b"old report"}


@pytest.fixture
def folder(tmp_path):
    run_folder.write(str(tmp_path), OLD)
    with run_folder.adding_verdict(str(tmp_path), {"passed": True}, "old report"):
        (tmp_path / "notes.txt").write_text("the user's own")
    return tmp_path


def test_a_full_disk_leaves_the_earlier_run_whole_and_is_named(folder):
    before = contents(folder)
    with room_for(1000), pytest.raises(CellpipeError, match=f"{folder}/report.html") as raised:
        run_folder.write(str(folder), {"model.onnx": b"new", "report.html": bytes(2000)})
    assert contents(folder) == before
    assert isinstance(raised.value, OSError)
    assert raised.value.errno == errno.EFBIG


def test_another_model_takes_the_verdict_away_and_no_other_file(folder):
    run_folder.write(str(folder), OLD)
    assert run_folder.read_verdict(str(folder))
    run_folder.write(str(folder), OLD | {"model.onnx": b"new"})
    assert run_folder.read(str(folder))["model.onnx"] == b"new"
    assert contents(folder).keys() == {*OLD, "manifest.json", "notes.txt"}


def test_a_verdict_that_did_not_come_true_is_not_written(folder):
    before = contents(folder)
    with pytest.raises(KeyError), run_folder.adding_verdict(str(folder), {}, "new report"):
        raise KeyError
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["scores.csv", "scores.csv.gz", "scores.parquet"])
@pytest.mark.parametrize("rows", [200, 200_000], ids=["met on closing", "met on writing"])
def test_a_full_disk_leaves_the_earlier_scores_and_no_draft(name, rows, tmp_path):
    scores, out = pa.table({"probability": [1 / n for n in range(1, rows)]}), tmp_path / name
    storage.write(str(out), b"earlier")
    with room_for(1000), pytest.raises(CellpipeError, match=f"Cannot write {out}:"):
        writing.write([scores], scores.schema, str(out))
    assert contents(tmp_path) == {name: b"earlier"}


KILLED = """
import os, sys
from cellpipe import storage
with storage.new_file(sys.argv[1]):
    os.kill(os.getpid(), 9)
"""


def test_the_next_write_removes_a_killed_writers_draft_and_no_other(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "old.csv"])
    assert (killed.returncode, len(contents(tmp_path))) == (-signal.SIGKILL, 1)
    busy, abandoned = (tmp_path / f".{name}.00000000-9999999-{'0' * 12}.draft" for name in "ab")
    for elsewhere in (busy, abandoned):
        elsewhere.touch()
    os.utime(abandoned, (0, 0))
    with storage.new_file(str(tmp_path / "under way")):
        writing.write([], pa.schema({"a": pa.int8()}), str(tmp_path / "new.csv"))
    assert contents(tmp_path).keys() == {"new.csv", "under way", busy.name}
