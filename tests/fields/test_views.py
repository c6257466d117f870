import pytest

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe.fields import views


@pytest.mark.parametrize(
    ("name", "given", "advice"),
    [
        ("mvm", [], "two or more views. Add them, as in --set views"),
        ("mfm", ["views={a: [age], b: [city]}"], "a task column"),
        ("din", [], "--set history"),
        ("din", ["history.city=item"], "'city' must hold lists"),
        ("deepmood", ["views={a: [age], b: [seen]}"], "The view 'a' has no list"),
        ("sfm", ["views={a: [age], b: [gone]}"], "No field of the view 'b'"),
    ],
)
def test_an_unmet_need_says_what_to_add(visits, name, given, advice):
    with pytest.raises(CellpipeError, match=advice):
        views.inputs(settings.load("", given, label="y", model=name), visits.table.fields)
