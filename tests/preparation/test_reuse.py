"""Retraining needs the champion's inputs, and none of the other columns that it once had."""

import pytest

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe.records.genome import Genome, MainEffect
from cellpipe_components.promotion import retraining
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work
from cellpipe_components.work.request import Request
from cellpipe_components.work.reuse import Reuse
from helpers import clients, fields_of, saved

GENOME = Genome([MainEffect("age", 1.0), MainEffect("city", 1.0)], [])
NAMING = ["drop=gone", "keep=gone", "categorical=gone", "input.lists.gone=|", "task=gone"]
NAMING += ["history.gone=city", "views.some=age,gone", "views.some=age,go*"]


def retrained_fields(folder, champions, given=()):
    """`champions` and `given` are assignments: the champion's own, and the user's on top."""
    named = retraining.named_columns(settings.load("", champions, label="y"))
    reuse = Reuse(genome=GENOME, categorical=[], identity=[], named=named)
    options = settings.load("", [*champions, *given], label="y")
    work = Work.start(str(folder / "work"), Request.of(options, str(folder / "data"), reuse=reuse))
    run_through(work, "encode")
    return set(fields_of(work))


@pytest.fixture
def folder(tmp_path):
    saved(clients(300), tmp_path / "data/2.parquet")
    return tmp_path


@pytest.mark.parametrize("assignment", NAMING)
def test_a_column_in_the_champions_settings_may_leave(assignment, folder):
    assert retrained_fields(folder, [assignment]) == {"age", "city"}


def test_a_mistyped_column_is_still_refused(folder):
    with pytest.raises(CellpipeError, match="no column 'amuont', named in --drop"):
        retrained_fields(folder, ["drop=gone"], ["drop=gone,amuont"])


@pytest.mark.parametrize(
    ("assignment", "remedy"),
    [("time_column=gone", "time_column=null"), ("split.key=gone", "split.key=")],
)
def test_only_the_user_gives_up_the_column_that_splits_the_rows(assignment, remedy, folder):
    with pytest.raises(CellpipeError, match=f"--set {remedy}"):
        retrained_fields(folder, [assignment])
    assert retrained_fields(folder, [assignment], [remedy]) == {"age", "city"}


def test_a_column_may_be_in_the_earlier_files_alone_unless_it_is_an_input(folder):
    saved(clients(300, seed=1).assign(gone=1), folder / "data/1.csv")
    assert retrained_fields(folder, []) == {"age", "city"}
    saved(clients(300, seed=2).drop(columns="age"), folder / "data/3.csv")
    with pytest.raises(CellpipeError, match=r"3\.csv has no column 'age'"):
        retrained_fields(folder, [])
