import numpy as np
import pytest

from cellpipe.fields import bins
from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY
from cellpipe.report import field_effects, shown_bins

TINY = np.finfo(float).tiny


def counted(rows, rates):
    return np.rint(
        np.c_[np.multiply(rows, np.subtract(1, rates)), np.multiply(rows, rates)]
    ).astype(int)


def test_a_count_that_is_mostly_zero_keeps_its_tail():
    rows = [0, 95_000, 4000, 900, 300, 100, 60, 30, 20, 10, 5, 5, 200]
    late = Field("late", "number", [TINY, *np.arange(1.5, 10), 54], counts=counted(rows, 0.5))
    assert shown_bins.of_field(late, 14, "whole", []).names[:4] == ["≤ 0", "1", "2", "3"]
    assert shown_bins.of_field(late, 14, "whole", []).names[-3:] == [
        "10 to 53",
        "≥ 54",
        "(missing)",
    ]
    assert len(shown_bins.of_field(late, 6, "whole", []).names) >= 5


@pytest.mark.parametrize(
    ("edges", "form", "expected"),
    [
        ([0.0, TINY, 2.5], "", ["< 0", "0", "> 0, < 2.5", "≥ 2.5"]),
        ([TINY], "truth", ["false", "true"]),
        (
            [-86_400.0, 43_200.0],
            "time",
            ["< 1969-12-31", "≥ 1969-12-31, < 1970-01-01 12:00", "≥ 1970-01-01 12:00"],
        ),
    ],
)
def test_bins_are_named_as_their_values_are_written(edges, form, expected):
    field = Field("x", "number", edges)
    assert bins.names(field, np.arange(field.size), form) == ["(missing)", *expected]


def test_a_rare_value_of_high_risk_is_not_hidden_among_the_others():
    rows, rates = [0, 0, *range(2000, 1000, -50), 80], [0, 0, *[0.1] * 20, 0.5]
    month = Field(
        "month", "category", values=[*map(str, range(20)), "dec"], counts=counted(rows, rates)
    )
    assert shown_bins.of_field(month, 6, "", []).names[-3:] == ["dec", "(other)", "(missing)"]


@pytest.mark.parametrize(("slope", "warned"), [(-0.5, ["≤ 1", "≥ 3"]), (0.5, []), (-0.01, [])])
def test_a_score_that_runs_against_the_rate_is_named(slope, warned):
    field = Field(
        "late", "number", [1.5, 2.5], counts=counted([0, 500, 500, 500], [0, 0.2, 0.5, 0.8])
    )
    codes = np.repeat([1, 2, 3], 500)[:, None]
    labels = np.concatenate([np.arange(500) < count for count in (100, 250, 400)]).astype(float)
    trial = field_effects.Trial.of(lambda codes: slope * (codes[:, 0] - 2.0), codes, BINARY, 3)
    shown = shown_bins.of_field(field, 14, "whole", [])
    effects = field_effects.of_field(shown, codes, codes, labels, 0, trial)
    assert [line["mean"] for line in effects["lines"]] == pytest.approx([0.2, 0.5, 0.8])
    assert [line["score"] for line in effects["lines"]] == pytest.approx(
        BINARY.scores(slope * np.arange(-1.0, 2))
    )
    assert [line["name"] for line in effects["opposite"]] == warned


def test_values_of_unlike_risk_are_not_merged_however_many_there_are():
    for count, expected in ((10, ["7", "8", "9"]), (40, ["(7 values of high rate)", "(other)"])):
        rates = np.where(np.arange(count) < 0.75 * count, 0.1, 0.2)
        counts = counted([0, 0, *[500] * count], [0, 0, *rates])
        field = Field("month", "category", values=[*map(str, range(count))], counts=counts)
        shown = shown_bins.of_field(field, 6, "", [])
        assert set(expected) <= set(shown.names)
        assert not set(shown.of_code[2:][rates == 0.1]) & set(shown.of_code[2:][rates == 0.2])


def test_a_category_whose_score_opposes_its_rate_is_named():
    counts = counted([0, 0, 500, 500], [0, 0, 0.2, 0.5])
    field = Field("job", "category", values=["safe", "risky"], counts=counts)
    codes = np.repeat([2, 3], 500)[:, None]
    labels = np.concatenate([np.arange(500) < count for count in (100, 250)]).astype(float)
    trial = field_effects.Trial.of(lambda codes: 2.0 - codes[:, 0], codes, BINARY, 2)
    shown = shown_bins.of_field(field, 14, "", [])
    opposite = field_effects.of_field(shown, codes, codes, labels, 0, trial)["opposite"]
    assert [line["name"] for line in opposite] == ["safe", "risky"]
