"""Settings for one column, and what is said of a column that is easily misread."""

import numpy as np
import pytest

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe_components.steps.preparation import encoded_table
from helpers import clients, fields_of, prepare, saved, warnings_of

FRAME = clients(1500)


def test_each_column_has_its_own_edges_special_values_and_kind(tmp_path):
    frame = FRAME.assign(padded=FRAME.age.map("{:04}".format), day=20_240_100 + FRAME.age // 3)
    given = "columns.a.ge.edges=30,50", "columns.amount.special=[-9]", "profile.special=[40]"
    given += "columns.padded.kind=number", "columns.day.kind=date", "columns.score.kind=category"
    data = saved(
        frame.rename(columns={"age": "a.ge"}).assign(padded=frame.padded[::-1].values),
        tmp_path / "t.csv",
    )
    work = prepare(tmp_path, data, *given, "model=trees", "screen.keep=99")
    fields = fields_of(work)
    assert fields["a.ge"].edges == [30, 40, np.nextafter(40, 41), 50]
    assert -9 in fields["amount"].edges
    assert 40 not in fields["amount"].edges
    assert (fields["padded"].kind, fields["score"].kind) == ("number", "category")
    assert "weekday of day" in fields
    fine = {field.name: field for field in encoded_table(work).fine}
    assert fine["a.ge"].edges == fields["a.ge"].edges


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["columns.age.edge=3"], "Did you mean 'columns.age.edges'"),
        (["columns.agee.edges=3"], "no column 'agee', named in columns"),
        (["columns.city.edges=3"], "column 'city': .* is not a number"),
        (["columns.city.kind=number"], "column 'city': .* is not a number"),
        (["columns.city.kind=date"], "column 'city': .* is not a date"),
        (["columns.age.date_format=dd.mm.yyyy"], "codes such as %d.%m.%Y"),
        (["columns.age.kind=number", "categorical=age"], "'age' is a category"),
        (["columns.age.kind=category", "columns.age.edges=3"], "a category has no edges"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(assignments, message, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, saved(FRAME, tmp_path / "t.csv"), *assignments)


def test_the_settings_are_stored_and_read_back():
    given = settings.load(
        "", ["columns.a.b.date_format=%d.%m.%Y", "columns.c.edges=[1]"], label="y"
    )
    assert settings.load(settings.dump(given)) == given
    assert given.columns["a.b"].date_format == "%d.%m.%Y"


@pytest.mark.parametrize("cell", ["00", str(2**63 - 1)])
def test_one_code_among_amounts_leaves_them_numbers(cell, tmp_path):
    amounts = (FRAME.amount * 10).astype(int).astype(str)
    amounts[:8] = cell
    work = prepare(tmp_path, saved(FRAME.assign(amount=amounts), tmp_path / "t.csv"))
    assert fields_of(work)["amount"].kind == "number"
    assert f"'amount' holds '{cell}', but is read as numbers" in warnings_of(work)


def test_postcodes_are_a_category_however_few_begin_with_zero(tmp_path):
    codes = np.where(np.arange(1500) < 8, "01067", (FRAME.age + 20_000).astype(str))
    work = prepare(tmp_path, saved(FRAME.assign(postcode=codes), tmp_path / "t.csv"))
    assert "01067" in fields_of(work)["postcode"].values
    assert "columns.postcode.kind=number" in warnings_of(work)


def test_date_keys_are_dates_and_serial_days_stay_numbers_with_a_warning(tmp_path):
    days = FRAME.age // 3
    data = saved(FRAME.assign(key=20_240_100 + days, day=45_300 + days), tmp_path / "t.parquet")
    assert "columns.day.kind=date" in warnings_of(work := prepare(tmp_path, data))
    assert "weekday of key" in fields_of(work)


def test_it_is_told_when_other_columns_make_thousands_of_what_looks_plain(tmp_path):
    frame = FRAME.assign(count=[f"1.{n % 900 + 100}" for n in range(1500)])
    work = prepare(tmp_path, saved(frame, tmp_path / "t.csv", sep=";", decimal=","))
    assert min(fields_of(work)["count"].edges) > 1100
    assert "columns.count.decimal" in warnings_of(work)


def test_too_few_positives_are_told(tmp_path):
    assert not warnings_of(prepare(tmp_path, saved(FRAME, tmp_path / "t.csv")))
    data = saved(FRAME.assign(y=FRAME.index % 30 == 0), tmp_path / "few.csv")
    assert "rows are positive, too few to judge" in warnings_of(prepare(tmp_path, data))


def test_typed_amounts_stay_numbers_beside_a_part_of_text_or_a_huge_one(tmp_path):
    frame = FRAME.assign(amount=(FRAME.amount * 10).astype(int))
    huge = frame[500:1000].assign(amount=lambda rows: rows.amount.mask(rows.index < 503, 2**63 - 1))
    for at, part in enumerate([frame[:500], huge.astype({"age": str}), frame[1000:]]):
        saved(part, tmp_path / f"parts/{at}.parquet")
    fields = fields_of(prepare(tmp_path, tmp_path / "parts"))
    assert (fields["age"].kind, fields["amount"].kind) == ("number", "number")
