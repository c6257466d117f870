"""List-valued fields, from the file to their codes."""

import pyarrow as pa
import pytest

import shop
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import MISSING, OTHER
from cellpipe.settings import InputSettings
from helpers import fields_of, prepare, prepared, saved, warnings_of


def test_text_and_parquet_lists_give_the_same_fields_split_and_codes(tmp_path):
    frame = shop.visits().drop(columns="spent")
    nested = saved(
        frame.assign(tags=frame.tags.map(lambda t: t.split("|") if t else None)),
        tmp_path / "a/t.parquet",
    )
    text = saved(shop.as_text(frame), tmp_path / "b/t.csv")
    assert prepared(prepare(tmp_path / "a", nested)) == prepared(
        prepare(tmp_path / "b", text, *shop.AS_TEXT)
    )


def test_whole_numbers_are_ids_and_fractions_are_readings(visits):
    fields = fields_of(visits.work)
    kinds = {name: (fields[name].kind, fields[name].length) for name in ("tags", "seen", "pulse")}
    assert kinds == {"tags": ("category", 3), "seen": ("category", 5), "pulse": ("number", 4)}
    assert fields["seen"].class_rows == fields["city"].class_rows
    codes = fields["seen"].encode(pa.array([[77], []]), InputSettings())
    assert codes.tolist() == [[OTHER, *[MISSING] * 4], [MISSING] * 5]


def test_a_cut_list_is_warned_of_and_an_empty_one_dropped(tmp_path):
    frame = shop.visits().assign(none=[[]] * 1500)
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "profile.list_length=4")
    assert "'seen' has lists of up to 5 items" in warnings_of(work)
    assert "none" not in fields_of(work)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("views.a=cty", "No column matches 'cty', in the view 'a'. Did you mean 'city'"),
        ("task=tag", "no column 'tag', named in task or history"),
        ("input.lists.tag=|", "no column 'tag', named in input.lists"),
        ("screen.method=tensor", "needs views"),
    ],
)
def test_a_wrong_name_in_the_layout_is_explained(tmp_path, setting, message):
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, saved(shop.visits(50), tmp_path / "t.parquet"), setting)
