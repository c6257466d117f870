import pytest

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe_components.work import pacing


def effort(*assignments, rows=50_000):
    return pacing.effort(settings.load("", assignments, label="y"), rows, 20)


def test_more_time_or_fewer_rows_buy_more_effort_unless_it_is_given():
    assert 0.1 == effort("time_limit=5") < effort("time_limit=1m") < 1 < effort("time_limit=10m")
    assert effort("time_limit=10m", rows=5_000_000) < 1
    assert (effort(), effort("time_limit=9h"), effort("time_limit=9h", "effort=0.5")) == (1, 4, 0.5)


def test_the_last_step_that_can_be_cut_gets_all_but_the_time_to_finish():
    steps = ["trees", "blend", "refit", "export"]
    last = pacing.seconds("refit", steps, left=100, preparing=10)
    assert 60 < last < 90
    assert pacing.seconds("trees", steps, left=100, preparing=10) == last / 2


@pytest.mark.parametrize("text", ["0", "-5m", "soon", "10 minutes", "3d"])
def test_a_limit_that_is_no_duration_is_refused(text):
    with pytest.raises(CellpipeError, match="such as 90s, 10m or 2h"):
        effort(f"time_limit={text}")
