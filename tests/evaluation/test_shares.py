import numpy as np
import pytest

from cellpipe.evaluation.shares import fit_shares
from cellpipe.labels.objective import BINARY, REGRESSION


def members(rows):
    """The truth is 0.8 of the first and 0.2 of the second. The third is the truth turned round."""
    first, second, noise = 2 * np.random.default_rng(0).normal(size=(3, rows))
    truth = 0.8 * first + 0.2 * second
    return np.column_stack([first, second, -truth]), truth, noise


def test_shares_are_the_true_ones_and_a_useless_member_gets_none():
    margins, truth, noise = members(50_000)
    classes = 1.0 * (np.random.default_rng(1).logistic(truth) > 0)
    for labels, objective in ((classes, BINARY), (truth + noise / 4, REGRESSION)):
        shares = fit_shares(margins, labels, objective)
        assert shares == pytest.approx([0.8, 0.2, 0], abs=0.02)
        assert shares[2] == 0


def test_a_few_rows_leave_the_shares_nearer_to_even():
    margins, truth, _ = members(10)
    first, _ = fit_shares(margins[:, :2], 1 / (1 + np.exp(-truth)), BINARY)
    assert 0.55 < first < 0.75


def test_a_regressions_shares_do_not_depend_on_how_small_its_errors_are():
    margins, truth, noise = members(200)
    large, small = (fit_shares(margins * k, (truth + noise) * k, REGRESSION) for k in (1, 1e-2))
    assert small == pytest.approx(large, abs=1e-3)
