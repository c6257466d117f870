import numpy as np

from cellpipe.fields.field import Field
from cellpipe.report import heat_maps, shown_bins


def test_a_heat_map_holds_each_cells_own_rate():
    pair = [
        Field(
            name, "category", values=["x", "y"], counts=np.array([[0, 0], [0, 0], [9, 11], [9, 11]])
        )
        for name in "ab"
    ]
    codes = np.repeat([[2, 2], [2, 3], [3, 2], [3, 3]], [40, 40, 40, 5], axis=0)
    shown = [shown_bins.of_field(field, 6, "", []) for field in pair]
    rows, means, names = heat_maps.cells(shown, codes, np.repeat([1.0, 0, 1, 0], [10, 30, 40, 45]))
    np.testing.assert_array_equal(rows, [[40, 40], [40, 5]])
    np.testing.assert_array_equal(means, [[0.25, 1], [0, np.nan]])
    assert names == [["x", "y"]] * 2
