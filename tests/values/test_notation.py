"""Numbers, dates and durations as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cellpipe.errors import CellpipeError
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.values import cells, examining, settling
from cellpipe.values.examining import Column
from cellpipe.values.notation import Notation

OPTIONS = InputSettings()
AMOUNTS = np.array([0, 7, 950, 1200, 12_345.5, 1_234_567.25, -3.5, -1200, *range(20, 4000, 97)])
MOMENTS = pd.Series(pd.date_range("1969-11-25 00:07:09", periods=60, freq="9173min"))
DAYS, MONTHS = MOMENTS.dt.normalize(), pd.Series(pd.date_range("2019-01-01", periods=40, freq="MS"))


def trained(columns, options=OPTIONS, **given):
    """(notation, question, warning) of the first column."""
    findings = {
        name: examining.examine(
            Column.of(name, pa.array(texts), options), ColumnSettings(**given), options
        )
        for name, texts in columns.items()
    }
    name, found, question = next(settling.settle(findings, {}))
    return found, question, findings[name].warning


def read(texts, options=OPTIONS, others=None, **given):
    found, question, _ = trained({"x": list(texts)} | (others or {}), options, **given)
    assert not question
    assert found.holds != "text"
    return cells.numbers("x", found.read("x", pa.array(texts), options), options).tolist()


def scored(training, texts, **others):
    notations = {name: trained({name: list(training)})[0] for name in ["x", *others]}
    parts = {name: pa.array(column) for name, column in ({"x": texts} | others).items()}
    found = settling.of_arrays(notations, parts, OPTIONS)["x"]
    return cells.numbers("x", found.read("x", pa.array(texts), OPTIONS), OPTIONS).tolist()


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
        [f"{n:08x}" for n in range(10**6, 10**9, 10**7 + 3)],
    ],
)
def test_names_stay_texts(texts):
    assert trained({"x": texts}) == (Notation(), "", "")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(50)], "seems to hold numbers"),
        ([f"{n}k" if n % 2 else f"{n}00" for n in range(1, 50)], "seems to hold numbers"),
        ([f"{'$€'[n % 2]}{n}" for n in range(50)], "seems to hold numbers"),
        (["2024Q1", "2024Q2"], "seems to hold dates"),
        (["Feb 14", "Mar 24"], "seems to hold dates"),
        ([f"Gs {n}" for n in range(50)], "seems to hold numbers"),
        ([f"{n} März 2024" for n in range(1, 30)], "columns.x.date_format"),
        (["14/03/2024", "03/14/2024", "15/03/2024", "03/15/2024"], "columns.x.date_format"),
        (["2024-03-14", "2024-03-15", "0"], "numbers among its dates ('0')"),
        (["14/03/55", "15/03/85"], "two digits"),
        (["Lyon", "LYON", "Oslo"], "'Lyon' and 'LYON'"),
    ],
)
def test_what_may_be_misread_is_named(texts, message):
    assert message in trained({"x": texts})[2]


@pytest.mark.parametrize("stray", ["5k", "12%", "2 years", "12,5", "about 12", "1,23,4"])
def test_a_stray_cell_is_never_read_at_another_scale(stray):
    texts = [*(f"{n:,}.5" for n in range(900, 1100)), stray]
    with pytest.raises(CellpipeError, match=f"'x' holds .* but '{stray}'"):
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
    assert f"columns.x.{setting}" in trained({"x": texts})[1]
    assert read(texts, **{setting: value}) == expected
    other = {".": ["0.5"], ",": ["0,5"], "day-first": ["31/01/2024"]}[value]
    assert read(texts, others={"other": other}) == expected


def test_one_slip_does_not_make_thousands_of_decimals():
    assert "columns.x.decimal" in trained({"x": [f"1.{n}" for n in range(100, 200)] + ["12,5"]})[1]


def test_a_format_of_ones_own():
    texts = ["2024|032", "2024-02-01"]
    assert read(texts, date_format="%Y|%j") == [pd.Timestamp("2024-02-01").timestamp()] * 2


def test_few_new_rows_are_read_as_training_was():
    day_first, february = DAYS.dt.strftime("%d/%m/%Y"), 31 * 86_400
    assert scored(day_first, ["01/02/1970"]) == scored(day_first, ["1970-02-01"]) == [february]
    assert scored(["1.234,5", "7"], ["1.200"]) == scored(["1,234.5", "7"], ["1,200"]) == [1200]
    assert scored(["True", "False"], ["t", "No", "1", "FALSE"]) == [1, 0, 1, 0]
    assert scored(["45,123", "0,5"], ["45.123"]) == [45.123]
    assert scored(["12 months"], ["7", "8 months"]) == scored(["12"], ["7 kg", "8 kg"]) == [7, 8]


def test_many_new_rows_may_have_a_notation_of_their_own():
    day_first, month_first = (DAYS.dt.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%Y"))
    assert scored(day_first, month_first) == seconds(DAYS)
    assert scored(["1,234.5"], ["1.234,5", "1.200"]) == [1234.5, 1200]


@pytest.mark.parametrize(
    ("training", "texts", "message"),
    [
        (["2024-01-31"], ["01/02/2024"], "day-first or month-first"),
        (["31/01/2024"], ["01/31/2024"], r"dates \(day-first\), but '01/31/2024'"),
        (["12.5"], ["1,200"], "columns.x.decimal"),
        (["12 months"], ["1 year"], "numbers in 'month'"),
        (["$12"], ["€12"], r"numbers in '\$'"),
        (["12"], ["5k"], "without a unit"),
    ],
)
def test_new_rows_in_doubt_are_refused(training, texts, message):
    with pytest.raises(CellpipeError, match=message):
        scored(training, texts)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("numbers", [[20_240_314], [45_365], [1_710_374_400], [1_710_374_400_000]])
def test_a_date_may_come_as_a_number(numbers, as_text):
    cells = list(map(str, numbers)) if as_text else numbers
    assert scored(["2024-01-31"], cells) == [1_710_374_400]


def test_seconds_of_the_early_seventies_are_no_compact_dates():
    assert scored(["2024-01-31"], [45_120_314]) == [45_120_314]


def test_a_category_keeps_values_apart_that_are_one_number():
    found, *_ = trained({"x": ["1.1", "1.10"]}, kind="category")
    assert found.read("x", pa.array(["1.1", "1.10"]), OPTIONS).to_pylist() == ["1.1", "1.10"]
