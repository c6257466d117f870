"""Numbers, dates and durations as people write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellpipe.errors import CellpipeError
from cellpipe.onnx_inputs import Input
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import cells
from cellpipe.values.categories import Category
from cellpipe.values.dates import Date, Duration
from cellpipe.values.fitting.columns import examine, settle
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.numbers import Number
from cellpipe.values.schema import Schema
from cellpipe_serving.predictor import to_input

OPTIONS = InputSettings()
AMOUNTS = np.array([0, 7, 950, 1200, 12_345.5, 1_234_567.25, -3.5, -1200, *range(20, 4000, 97)])
MOMENTS = pd.Series(pd.date_range("1969-11-25 00:07:09", periods=60, freq="9173min"))
DAYS, MONTHS = MOMENTS.dt.normalize(), pd.Series(pd.date_range("2019-01-01", periods=40, freq="MS"))


def trained(texts, others=None, **given):
    """(its notation, the warnings)."""
    findings = {
        name: examine(Sample.of(name, pa.array(one), OPTIONS), ColumnSettings(**given), OPTIONS)
        for name, one in ({"x": list(texts)} | (others or {})).items()
    }
    notations, warnings = settle(findings, {})
    return notations["x"], " ".join(warnings)


def meant(notation, given):
    """As a column and as a request, which must agree."""
    schema = Schema({"x": notation})
    column, sent = schema.column("x", pa.array(given)), schema.values("x", list(given))
    if isinstance(notation, Category):
        assert column.to_pylist() == list(sent)
    else:
        np.testing.assert_array_equal(cells.numbers("x", column, OPTIONS), sent)
    return list(sent)


def read(texts, others=None, **given):
    notation, _ = trained(texts, others, **given)
    assert not isinstance(notation, Category)
    return meant(notation, list(texts))


def scored(training, texts):
    notation, _ = trained(training)
    return meant(notation.having_seen(np.array(meant(notation, list(training)))), list(texts))


def seconds(times):
    return (times - pd.Timestamp(0)).dt.total_seconds().tolist()


def swapped(text, grouping="."):
    return text.translate({ord(","): grouping, ord("."): ","})


NUMBERS = {
    "grouped": lambda n: f"{n:,}",
    "German": lambda n: swapped(f"{n:,.2f}"),
    "French": lambda n: swapped(f"{n:,.2f}", "\u202f") + "\u00a0€",
    "Swiss": lambda n: "CHF " + f"{n:,.2f}".replace(",", "\u2019"),
    "decimal comma": lambda n: swapped(f"{n}"),
    "dollars": lambda n: f"{'-' * (n < 0)}${abs(n):,.2f}",
    "sign after the currency": lambda n: f"R$ {swapped(f'{n:,.2f}')}",
    "rupees": lambda n: f"Rs. {n}",
    "accounting": lambda n: f"({-n:,.2f})" if n < 0 else f"{n:,.2f}",
    "trailing minus": lambda n: f"{-n}-" if n < 0 else f"{n}",
    "typeset minus": lambda n: f"{n}".replace("-", "\u2212"),
    "unit": lambda n: f"{n} months",
    "unit without a space": lambda n: f"{n}m²",
    "code after": lambda n: f"{n} USD",
    "exponent": lambda n: f"{n:.10E}",
    "spaces around": lambda n: f" {n} ",
    "one with a currency": lambda n: f"${n}" if n == 7 else f"{n}",
    "one in full width": lambda n: "\uff17" if n == 7 else f"{n}",
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers(name):
    assert read([NUMBERS[name](float(n)) for n in AMOUNTS]) == AMOUNTS.tolist()


def test_indian_grouping_percentages_and_spreadsheet_errors():
    assert read(["12,34,567", "1,000", "5"]) == [1_234_567, 1000, 5]
    assert read(["12.3%", "7 %", "0"]) == [0.123, 0.07, 0]
    assert read(["12,-", "1.200,- €", "0,5"]) == [12, 1200, 0.5]
    assert read(["1 month", "2 months"]) == [1, 2]
    assert np.isnan(read(["1.5", "#DIV/0!", "N/A", ""])).tolist() == [False, True, True, True]


DATES = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%-m/%-d/%Y", "%Y/%m/%d", "%d-%m-%y", "%m/%d/%y"]
DATES += ["%d %b %Y", "%d%b%Y", "%B %-d, %Y", "%A, %-d %B %Y", "%d-%b-%y", "%Y年%-m月%-d日"]
CLOCKS = [" %H:%M:%S", " %-I:%M:%S %p", "T%H:%M:%S.000Z", " %H:%M:%S UTC", ":%H:%M:%S"]


@pytest.mark.parametrize("form", DATES)
def test_dates(form):
    assert read(DAYS.dt.strftime(form)) == seconds(DAYS)


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("day", ["%Y-%m-%d", "%d/%m/%Y", "%d%b%Y"])
def test_times(day, clock):
    assert read(MOMENTS.dt.strftime(day + clock)) == seconds(MOMENTS)


@pytest.mark.parametrize("form", ["%Y-%m", "%b-%Y", "%B %Y", "%m/%Y", "%b-%y"])
def test_months(form):
    assert read(MONTHS.dt.strftime(form)) == seconds(MONTHS)


def test_a_zone_is_taken_off():
    texts = ["14/03/2024 09:00 +0900", "13/03/2024 19:00:00-05:00", "March 14th, 2024 12:00 AM"]
    assert read(texts) == [pd.Timestamp("2024-03-14").timestamp()] * 3


def test_durations_and_times_of_day():
    spans = pd.to_timedelta([38 * 86_400, -3600, 90_061.5], unit="s")
    assert read(spans.astype(str)) == read(list(map(str, spans.to_pytimedelta())))
    assert read(spans.astype(str)) == spans.total_seconds().tolist()
    assert read(["14:30", "2:30 PM", "14:30:00"]) == [52_200] * 3


@pytest.mark.parametrize(
    "texts",
    [
        ["4G", "5G", "3G"],
        ["1st", "2nd", "3rd"],
        ["1.2.3", "1.10.2", "2.0.11"],
        ["10.0.0.1", "192.168.100.200"],
        ["1-5", "6-10", "11-15"],
        ["2019-20", "2020-21", "2011-12"],
        ["may", "jun", "jul"],
        ["A12", "B7", "C130"],
        ["00123", "123"],
        [*map(str, range(300, 980)), "250.01", "V27", "V45", "E812"],
        [*map(str, range(300, 980)), "V27", "V27"],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [
            f"{n} {street}"
            for n in range(9)
            for street in ["Elm", "Oak", "Ash", "Fir", "Yew", "Bay"]
        ],
        ["a", "A", "b"],
        [*map(str, range(10_000, 10_900)), "K1A 0B1", "10001-2345"],
        [f"{n}u" for n in range(1000, 1100)],
        [f"{n:08x}" for n in range(10**6, 10**9, 10**7 + 3)],
    ],
)
def test_names_stay_texts(texts):
    assert trained(texts) == (Category(), "")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2024Q1", "2024Q2"], "seems to hold dates"),
        (["Feb 14", "Mar 24"], "seems to hold dates"),
        ([f"Gs {n}" for n in range(50)], "seems to hold numbers"),
        ([f"{n} März 2024" for n in range(1, 30)], "columns.x.date_format"),
        (["01/02/2024", "02/01/2024"], "columns.x.date_format"),
    ],
)
def test_what_may_be_misread_is_named(texts, message):
    assert message in trained(texts)[1]


@pytest.mark.parametrize("stray", ["5k", "12%", "2 years", "about 12", "1,23,4"])
def test_a_stray_cell_is_never_read_at_another_scale(stray):
    texts = [*(f"{n:,}.5" for n in range(900, 1100)), stray]
    with pytest.raises(CellpipeError, match=f"'x' is mostly numbers but also holds '{stray}'"):
        read(texts)


AMBIGUOUS = {
    "commas": (["1,200", "45,123"], "decimal", ".", [1200, 45_123]),
    "points beside whole numbers": (
        [*map(str, range(900, 920)), *(f"1.{n}" for n in range(100, 120))],
        "decimal",
        ",",
        [*range(900, 920), *range(1100, 1120)],
    ),
    "days up to 12": (
        ["01/02/1970", "02/01/1970"],
        "date_format",
        "day-first",
        [31 * 86_400, 86_400],
    ),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_column_needs_its_setting_or_another_column(name):
    texts, setting, value, expected = AMBIGUOUS[name]
    with pytest.raises(CellpipeError, match=f"columns.x.{setting}"):
        settle(
            {"x": examine(Sample.of("x", pa.array(texts), OPTIONS), ColumnSettings(), OPTIONS)},
            {},
            ["x"],
        )
    assert read(texts, **{setting: value}) == expected
    other = {".": ["0.5"], ",": ["0,5"], "day-first": ["31/01/2024"]}[value]
    assert read(texts, others={"other": other}) == expected


def test_one_slip_does_not_make_thousands_of_decimals():
    with pytest.raises(CellpipeError, match=r"columns\.x\.decimal"):
        trained([f"1.{n}" for n in range(100, 200)] + ["12,5"])


def test_a_format_of_ones_own():
    texts = ["2024|032", "2024-02-01"]
    assert read(texts, date_format="%Y|%j") == [pd.Timestamp("2024-02-01").timestamp()] * 2


@pytest.mark.parametrize(
    "forms",
    [
        ["%Y-%m-%d", "%d %b %Y", "%B %d, %Y"],
        ["%Y-%m-%d", "%Y%m%d"],
        ["%Y/%m/%d", "%d.%m.%Y"],
        ["%m/%d/%Y", "%d.%m.%Y"],
        ["%Y%m%d"],
    ],
)
def test_dates_in_mixed_spellings(forms):
    texts = [day.strftime(forms[at % len(forms)]) for at, day in enumerate(DAYS)]
    assert read(texts) == seconds(DAYS)


def test_a_warehouses_date_keys_are_dates_and_its_zero_is_none():
    keys = [*DAYS.dt.strftime("%Y%m%d").astype(int), 99_991_231, 0]
    np.testing.assert_array_equal(read(keys), [*seconds(DAYS), 253_402_214_400, np.nan])
    assert read([*keys[:-1], 20_240_231]) == [*keys[:-1], 20_240_231]
    assert read(keys, kind="number") == keys


def test_monthly_snapshots_are_not_the_days_of_january():
    assert (
        read(MONTHS.dt.strftime("%d/%m/%Y"))
        == read(MONTHS.dt.strftime("%m/%d/%Y"))
        == seconds(MONTHS)
    )


@pytest.mark.parametrize("form", ["%d%b%y", "%d-%b-%y", "%d/%m/%y"])
@pytest.mark.parametrize(
    ("first", "last"), [(1940, 2004), (1925, 1999), (2019, 2055), (1995, 2024)]
)
def test_a_year_of_two_digits_lies_among_trainings(form, first, last):
    days = pd.Series(pd.date_range(f"{first}", f"{last}", periods=300)).dt.normalize()
    assert read(days.dt.strftime(form)) == seconds(days)
    assert scored(days.dt.strftime(form.replace("%y", "%Y")), days.dt.strftime(form)) == seconds(
        days
    )


def test_units_of_one_measure_count_as_the_smallest():
    grams = range(10, 3000, 70)
    assert read([f"{n} g" if n < 1000 else f"{n / 1000:g} kg" for n in grams]) == list(grams)
    assert read([f"{n}g" if n < 1000 else f"{n / 1000:g}kg" for n in grams]) == list(grams)
    assert scored(["12 months"], ["7", "8 months", "1 year"]) == [7, 8, 12]
    assert scored(["12"], ["7 kg", "8 kg"]) == scored(["$12"], ["USD 7", "8"]) == [7, 8]


@pytest.mark.parametrize(
    "forms", [["{}k", "{}00"], ["${}", "€{}"], ["{} kg", "{} km"], ["{}", "{} g", "{} kg"]]
)
def test_units_that_cannot_be_converted_are_refused(forms):
    with pytest.raises(CellpipeError, match="'x' is mostly numbers but also holds"):
        trained([forms[n % len(forms)].format(n) for n in range(1, 60)])


def test_a_cell_with_one_reading_is_read_and_one_with_two_follows_training():
    day_first, february = DAYS.dt.strftime("%d/%m/%Y"), 31 * 86_400
    assert scored(day_first, ["01/02/1970", "1970-02-01", "1.2.1970"]) == [february] * 3
    assert scored(day_first, ["02/14/1970"]) == scored(["2024-01-31"], ["14/02/1970"])
    assert scored(["1.234,5", "7"], ["1.200"]) == scored(["1,234.5", "7"], ["1,200"]) == [1200]
    assert scored(["1,234.5"], ["12,5", "1.234,5"]) == [12.5, 1234.5]
    assert scored(["True", "False"], ["t", "No", "1", "FALSE"]) == [1, 0, 1, 0]
    assert (
        scored(["45,123", "0,5"], ["45.123"]) == scored(["45.123", "0.5"], ["45,123"]) == [45.123]
    )
    assert scored(["950", "4000"], ["1,200"]) == scored(["950.25"], ["1,200"]) == [1200]


@pytest.mark.parametrize(
    ("training", "texts", "message"),
    [
        (["2024-01-31"], ["01/02/2024"], "Row 1, column 'x': .* day-first or month-first. Say"),
        (["31/01/2024"], ["01/31/2024", "01/02/2024"], "Row 2, .* since '01/31/2024'"),
        (["1,234.5"], ["12,5", "7", "1,234"], "Row 3, .* since '12,5'.*columns.x.decimal"),
        (["12.5"], ["1,200"], "columns.x.decimal"),
        (["950", "4000"], ["1.200"], "columns.x.decimal"),
        (["12 months"], ["1 kg"], "not a number in 'month'"),
        (["12"], ["1 kg", "900 g"], "another unit"),
        (["$12"], ["€12"], r"not a number in '\$'"),
        (["12"], ["5k"], "without a unit"),
        (["12"], ["2024-01-31"], "not a number"),
        (["2024-01-31"], ["2024"], "not a date"),
        (["2024-01-31"], [20_240_231], "not a date"),
        (["1900-01-31", "2024-01-31"], ["15JUN10"], "two centuries"),
        (["2024-01-31"], [86_400_000, 1_710_374_400_000], "another unit"),
    ],
)
def test_new_rows_in_doubt_are_refused(training, texts, message):
    with pytest.raises(CellpipeError, match=message):
        scored(training, texts)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_date_may_come_as_a_number_whatever_its_neighbours_are(as_text):
    numbers = [20_240_314, 45_365, 1_710_374_400, 1_710_374_400_000, 20_240_314_000_000]
    numbers += [18_264, 45_120_314, 253_402_214_400, 2_958_465, 63_072_000_000]
    expected = [1_710_374_400] * 5 + [-631_152_000, 45_120_314, *[253_402_214_400] * 2, 63_072_000]
    given = list(map(str, numbers)) if as_text else numbers
    assert meant(Date(), given) == [meant(Date(), [one])[0] for one in given] == expected


def test_a_category_keeps_values_apart_that_are_one_number():
    assert meant(trained(["1.1", "1.10"], kind="category")[0], ["1.1", "1.10"]) == ["1.1", "1.10"]


def test_a_word_in_several_cases_is_one_value_in_training():
    texts = ["Lyon", "LYON", "Lyon", "lyon ", "Oslo"]
    assert meant(trained(texts)[0], texts) == ["Lyon"] * 4 + ["Oslo"]


@pytest.mark.parametrize(
    ("known", "cell", "value"),
    [
        (["Köln", "New York"], "KÖLN", "Köln"),
        (["Köln", "New York"], "Koln", "Köln"),
        (["Köln", "New York"], "new  york", "New York"),
        (["Straße"], "STRASSE", "Straße"),
        (["01067", "250.10"], "1067", "01067"),
        (["01067", "250.10"], "250.1", "250.10"),
        (["007", "7", "012"], "12", "12"),
        (["123"], "00123", "00123"),
        (["Yes", "No"], "true", "Yes"),
        (["Yes", "No", "Unknown"], "0", "No"),
        (["F", "M"], "no", "no"),
        (["own"], "NULL", ""),
        (["NA", "ZA"], "na", "NA"),
        (["a", "A", "B"], "b", "b"),
    ],
)
def test_a_spelling_that_can_only_mean_one_known_value(known, cell, value):
    assert meant(Category(known=tuple(known)), [cell]) == [value]


PIECES = [
    "1",
    "12",
    "234",
    "0",
    "07",
    "2024",
    "2024-03-14",
    "14/03/2024",
    "03/04/24",
    " 14:30",
    ":59",
]
PIECES += [*".,-+/ e$%()T", " kg", "Mar", "inf", "NA", "true", "\u00a0", "Z", "+02"]
NOTATIONS = [
    Number(),
    Number(",", places=0, largest=5000),
    Number(is_grouped=True, unit="$", dresses=("$1",)),
    Number(",", unit="g", dresses=("1 g",)),
    Date(),
    Date(order="day-first"),
    Duration(),
    Category(),
    Category(Number(), known=("12", "1.5", "Mar")),
]


@settings(max_examples=400)
@given(
    st.sampled_from(NOTATIONS),
    st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=1, max_size=2),
)
def test_a_columns_short_cuts_give_what_each_cell_gives_alone(notation, texts):
    def alone(text):
        with suppress(CellpipeError):
            return Schema({"x": notation}).values("x", [text])[0]

    each = list(map(alone, texts))
    try:
        column = Schema({"x": notation}).column("x", pa.array(texts))
    except CellpipeError as error:
        assert None in each or "two readings" in str(error)  # noqa: PT017
    else:
        kind = "string" if isinstance(notation, Category) else "double"
        fed = to_input(Input(column="x", name="x", type=kind, unknown_share=0), column, OPTIONS)
        np.testing.assert_equal(fed.tolist(), each)
