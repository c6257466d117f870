"""The scan, on tables whose truth is known."""

from itertools import combinations

import numpy as np
import pytest
from scipy import special

from cellpipe.fields.field import Field
from cellpipe.labels.objective import BINARY, REGRESSION
from cellpipe.scan import cell_effects, crosses, nesting, selection
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import Sample
from cellpipe.settings import ScanSettings

EDGES = special.ndtri(np.arange(1, 32) / 32).tolist()


def coded(*columns):
    """Floats become numbers of 32 buckets, and whole numbers categories."""
    fields, codes = [], []
    for at, column in enumerate(columns):
        if column.dtype.kind == "f":
            fields.append(Field(f"f{at}", "number", EDGES))
            codes.append(1 + np.searchsorted(EDGES, column))
        else:
            fields.append(Field(f"f{at}", "category", values=list(range(column.max() + 1))))
            codes.append(2 + column)
    return fields, np.column_stack(codes)


def scanned(columns, labels, objective=BINARY, **options):
    fields, codes = coded(*columns)
    model = Additive(Sample.fitted(fields, codes, labels), objective)
    return selection.add_stable(model, nesting.other_pairs(fields, codes), ScanSettings(**options))


def drawn(logit, random):
    return (random.logistic(logit) > 0).astype(float)


def test_support_is_the_log_of_the_bayes_factor():
    """The integral over the effect, taken on a grid."""
    slope, information, effects = 30.0, 100.0, np.linspace(-6, 6, 240_001)
    ratio = np.exp(slope * effects - information * effects**2 / 2)
    factors = [
        np.average(ratio, weights=np.exp(-precision * effects**2 / 2))
        for precision in (1, 4, 16, 64, 256, 1024)
    ]
    support, _ = cell_effects.of_cells(np.array([slope]), np.array([information]))
    assert support == pytest.approx(np.log(np.mean(factors)), abs=1e-6)


def test_rows_and_columns_that_add_up_have_no_interaction():
    random = np.random.default_rng(0)
    information = random.uniform(0, 500, (5, 7))
    slope = information * (random.normal(size=(5, 1)) + random.normal(size=7))
    support, values = cell_effects.of_interaction(slope, information)
    assert support < 0
    assert values == pytest.approx(0, abs=1e-5)


def test_the_bar_holds_the_false_discovery_rate():
    """Of 400 pairs, 80 have an effect. Each support is that of one normal observation."""
    random, false, found = np.random.default_rng(0), [], []
    for _ in range(50):
        is_real = np.arange(400) < 80
        z = random.normal(size=400) * np.where(is_real, 3, 1)
        supports = z**2 * (1 - 1 / 9) / 2 - np.log(3)
        passed = supports > selection.bar(supports, 400, 0.1)
        false.append((passed & ~is_real).sum() / passed.sum())
        found.append(passed.sum())
    assert 0.06 < np.mean(false) < 0.115
    assert np.mean(found) > 25


def test_products_of_numbers_and_of_categories_are_found_in_every_resample():
    random = np.random.default_rng(0)
    x, kinds = random.normal(size=(6, 20_000)), random.integers(12, size=(3, 20_000))
    signs = np.tile([1, -1], 6)
    logit = x[0] + np.abs(x[1]) + 0.3 * x[2] * x[3] + 0.4 * signs[kinds[0]] * signs[kinds[1]]
    assert scanned([*x, *kinds], drawn(logit, random)) == {(2, 3): 1, (6, 7): 1}


def test_a_weak_pair_recurs_in_some_resamples_only():
    random = np.random.default_rng(1)
    x = random.normal(size=(4, 10_000))
    labels = drawn(0.07 * x[0] * x[1], random)
    stability = scanned(x, labels, min_stability=0.1)[0, 1]
    assert 0.1 <= stability < 0.9
    assert scanned(x, labels, min_stability=0.9) == {}


@pytest.mark.parametrize("bias", [0, -4])
def test_correlated_main_effects_and_noise_ids_make_no_pair(bias):
    random = np.random.default_rng(2)
    x = random.normal(size=(8, 20_000))
    x[1:4] = 0.8 * x[0] + 0.6 * x[1:4]
    ids = random.integers(3000, size=(3, 20_000))
    logit = bias + np.sin(2 * x[0]) + (x[1] > 1) + x[2] / 2 + random.normal(size=3000)[ids[0]] / 2
    assert scanned([*x, *ids], drawn(logit, random)) == {}


def test_a_regressions_uneven_noise_is_no_pair():
    random = np.random.default_rng(3)
    x = random.normal(size=(6, 10_000))
    y = x[0] + 0.2 * x[4] * x[5] + np.exp((x[1] + x[2]) / 2) * random.normal(size=10_000)
    assert scanned(x, (y - y.mean()) / y.std(), REGRESSION).keys() == {(4, 5)}


def test_of_near_copies_the_one_with_the_clearest_pair_is_taken():
    random = np.random.default_rng(4)
    x = random.normal(size=(5, 20_000))
    x[[0, 2]] = 0.96 * x[1] + 0.28 * x[[0, 2]]
    assert scanned(x, drawn(0.6 * x[1] * x[3], random)) == {(1, 3): 1}


def test_a_field_that_another_tells_is_no_partner_for_it():
    random = np.random.default_rng(5)
    advert, rare = random.integers(500, size=5000), random.random(5000) < 0.03
    fields, codes = coded(advert, advert % 7, rare.astype(int), random.normal(size=5000))
    assert set(combinations(range(4), 2)) - set(nesting.other_pairs(fields, codes)) == {(0, 1)}


def crossed(columns, labels):
    """Each row's number for the first two fields."""
    fields, codes = coded(*columns)
    (cross,) = crosses.fit(fields, codes, labels, [(0, 1)], BINARY)
    return cross.of({field.name: column for field, column in zip(fields, codes.T, strict=True)})


def test_a_cross_is_the_interaction_without_the_main_effects():
    random = np.random.default_rng(6)
    x = random.normal(size=(3, 30_000))
    numbers = crossed(x, drawn(x[0] - x[1] + 0.5 * x[0] * x[1], random))
    assert np.corrcoef(numbers, x[0] * x[1])[0, 1] > 0.9
    is_usual = (np.abs(x[:2]) < 1.5).all(axis=0)
    assert np.polyfit((x[0] * x[1])[is_usual], numbers[is_usual], 1)[0] == pytest.approx(
        0.5, abs=0.1
    )
    assert np.abs(np.corrcoef(numbers, x[:2])[0, 1:]).max() < 0.02


@pytest.mark.parametrize("values", [40, 100])
def test_a_training_rows_cross_does_not_know_its_label(values):
    """With its own label among the few rows of its cell, they would correlate at about 0.4."""
    random = np.random.default_rng(7)
    columns = [*random.integers(values, size=(2, 8000)), random.normal(size=8000)]
    labels = drawn(np.zeros(8000), random)
    assert abs(np.corrcoef(crossed(columns, labels), labels)[0, 1]) < 0.04


def test_a_table_of_few_distinct_rows_still_has_its_cross():
    random = np.random.default_rng(8)
    a, b = random.integers(2, size=(2, 4000))
    numbers = crossed([a, b], drawn(np.where(a == b, 1, -1), random))
    assert numbers == pytest.approx(np.where(a == b, 1, -1), abs=0.25)
