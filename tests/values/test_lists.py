import pyarrow as pa

from cellpipe.settings import InputSettings
from cellpipe.values import lists


def test_a_list_keeps_its_last_items_and_is_padded():
    options = InputSettings(lists={"x": "|"})
    for column in (["a|b|c", " d ", None, ""], [["a", "b", "c"], ["d"], None, []]):
        padded = lists.flat("x", pa.array(column), options, 2)
        assert padded.to_pylist() == ["b", "c", "d", *[None] * 5]
