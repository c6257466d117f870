"""Which steps of a work folder are done again."""

from pathlib import Path

from cellpipe import settings
from cellpipe.preparation.table import Table
from cellpipe_components.steps.run import run_through
from cellpipe_components.work import Work, order
from cellpipe_components.work.request import Request
from helpers import QUICK, clients, saved


def started(folder, *assignments):
    """Requests with one `out` have one work folder."""
    options = settings.load("", [*QUICK, *assignments], label="y")
    request = Request.of(options, str(folder / "t.csv"), out=str(folder / "run"))
    return Work.start(str(folder / "work"), request)


def steps_run(work, last):
    def written():
        manifests = Path(work.uri).glob("*/manifest.json")
        return {(path.parent.name, path.stat().st_mtime_ns) for path in manifests}

    before = written()
    run_through(work, last)
    names = {name for name, _ in written() - before}
    return [step.name for step in order.STEPS if step.name in names]


def test_changed_data_repeats_every_step(tmp_path):
    last = order.STEPS[-1].name
    for rows in (2000, 2100):
        saved(clients(rows), tmp_path / "t.csv")
        work = started(tmp_path)
        assert steps_run(work, last) == work.request.steps
        assert work.result("ingest", "table", Table).rows == rows
    assert len(list((tmp_path / "work").iterdir())) == 1
    assert steps_run(started(tmp_path), last) == []


def test_a_raised_revision_repeats_that_step_and_the_later_ones(tmp_path, monkeypatch):
    saved(clients(), tmp_path / "t.csv")
    run_through(started(tmp_path), "retrain")
    for name, repeated in [
        ("dna", ["dna", "genome", "history", "trees", "retrain"]),
        ("dna", ["dna", "genome", "history", "trees", "retrain"]),
        ("retrain", ["retrain"]),
        ("export", []),
    ]:
        raised = [one._replace(revision=one.revision + (one.name == name)) for one in order.STEPS]
        monkeypatch.setattr(order, "STEPS", tuple(raised))
        work = started(tmp_path)
        assert not any(map(work.has_finished, repeated))
        assert steps_run(work, "retrain") == repeated


def test_the_network_does_not_repeat_the_trees_whose_fields_it_reads(tmp_path):
    saved(clients(), tmp_path / "t.csv")
    run_through(started(tmp_path), "blend")
    assert steps_run(started(tmp_path, "retrain.steps=20"), "blend") == ["retrain", "blend"]
    again = steps_run(started(tmp_path, "retrain.steps=20", "trees.rounds=5"), "blend")
    assert again == ["history", "trees", "retrain", "blend"]
