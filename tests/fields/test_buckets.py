from math import inf, log, nan

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpipe.fields import tally
from cellpipe.fields.buckets import fit_edges
from cellpipe.fields.field import MISSING, OTHER, Field
from cellpipe.fields.iv import information_value, of_field
from cellpipe.fields.vocabularies import Limit, joined, pruned
from cellpipe.settings import InputSettings
from cellpipe.values import hashing

PLAIN = InputSettings()


def fitted(numbers, buckets=8, special=()):
    edges = fit_edges(*np.unique(numbers, return_counts=True), buckets, special)
    return lambda cells: Field("x", "number", edges).encode(pa.array(cells, pa.float64()), PLAIN)


def test_iv_by_hand():
    # Negatives spread 50/30/20%, positives 10/30/60%.
    counts = np.array([[500, 10], [300, 30], [0, 0], [200, 60]])
    assert information_value(counts) == pytest.approx(0.4 * log(5) + 0.4 * log(3))
    assert chance_level(counts) == pytest.approx(2 * (1 / 100 + 1 / 1000))


def test_a_bucket_of_one_class_gets_half_a_row_of_each():
    expected = (0.05 - 0.505) * log(0.05 / 0.505) + 0.5 * log(2)
    assert information_value(np.array([[50, 0], [50, 10]])) == pytest.approx(expected)


def chance_level(counts):
    return of_field(Field("x", "category", counts=counts))[1]


def test_the_chance_level_is_what_noise_reaches():
    random = np.random.default_rng(0)
    labels = (random.random(200_000) < 0.2).astype(np.int8)
    counts = tally.count(random.integers(0, 1000, len(labels)), tally.Labels(labels), 1000)
    assert information_value(counts) == pytest.approx(chance_level(counts), rel=0.15)


def test_a_mostly_zero_amount_still_fills_its_buckets():
    amounts = np.concatenate([np.zeros(9500), np.arange(1, 501) * 1.5])
    rows = np.bincount(fitted(amounts, 11)(amounts))
    assert rows.tolist() == [0, 9500, *[50] * 10]


def test_missing_zero_minus_one_and_special_values_are_each_alone():
    numbers = np.concatenate([np.linspace(1, 2000, 5000), [0, -1, 999]])
    encode = fitted(numbers, special=[999])
    codes = encode([None, 0, -1, 999, 998.9, 999.1, 0.001])
    assert codes[0] == MISSING
    assert len(set(codes)) == 7


def test_a_value_that_training_lacked_is_not_taken_for_a_special_one():
    codes = fitted([0, 1, 2, 96, 98], special=[96, 98])([95, 96, 97, 98, 99])
    assert len(set(codes)) == 5


def test_edges_negative_zero_and_infinities():
    field = Field("x", "number", [0.0, 1.5])
    cells = pa.array([-inf, -1e-300, -0.0, 0.0, 1.4999999, 1.5, inf, nan, None])
    assert field.encode(cells, PLAIN).tolist() == [1, 1, 2, 2, 2, 3, 3, 0, 0]


def test_rounding_to_float32_moves_no_seen_value_across_an_edge():
    numbers = np.random.default_rng(0).normal(93, 1, 5000).round(3)
    encode = fitted(numbers, 32)
    assert (encode(numbers) == encode(numbers.astype(np.float32))).all()


@given(st.lists(st.floats(), min_size=1, max_size=60), st.integers(2, 12))
def test_counting_by_sorting_agrees_with_encoding(cells, buckets):
    numbers = np.array(cells)
    labels = (np.arange(len(cells)) % 2).astype(np.int8)
    edges = fit_edges(*np.unique(numbers[~np.isnan(numbers)], return_counts=True), buckets)
    field = Field("x", "number", edges)
    assert np.isfinite(edges).all()
    expected = tally.count(field.encode(pa.array(numbers), PLAIN), tally.Labels(labels), field.size)
    assert (tally.of_ranges(numbers, tally.Labels(labels), edges) == expected).all()


def test_the_minimum_count_applies_after_the_global_sum():
    one = tally.Tally(pa.array(["a", "b", ""]), np.array([[1, 0], [0, 1], [2, 0]]))
    two = tally.Tally(pa.array(["c", "a"]), np.array([[4, 1], [0, 1]]))
    field = joined(Field("x", "category"), [pruned([one, two], [Limit(2, 10)])], [Limit(2, 10)])
    assert field.values == ["c", "a"]
    assert field.counts.tolist() == [[2, 0], [0, 1], [4, 1], [1, 1]]
    assert field.encode(pa.array(["a", "b", "", None]), PLAIN).tolist() == [3, OTHER, 0, 0]


@pytest.mark.parametrize("cell", [7, 7.0, "7", "7.0"])
@pytest.mark.parametrize(
    "field", [Field("x", "category", values=["7"]), Field("x", "id", [], [7.0])]
)
def test_seven_is_one_category_however_it_is_typed(field, cell):
    assert field.encode(pa.array([cell, None]), PLAIN).tolist() == [2, MISSING]


def test_row_hashes_never_change():
    """They decide which rows a released model was tested on."""
    columns = [("a", pa.array([1.5, None])), ("b", pa.array(["x", "2024-01-31"]))]
    assert hashing.of_rows(columns, 2, PLAIN).tolist() == [
        17976836846338555522,
        3278500258904125439,
    ]
