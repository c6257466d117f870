"""The gate's figures."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from cellpipe.evaluation import gate, significance
from cellpipe.labels.objective import BINARY, REGRESSION
from cellpipe.settings import GateSettings


def sample(seed, rows=20_000):
    """(the true logit, labels, noise)."""
    random = np.random.default_rng(seed)
    logit = random.normal(-1, 1.5, rows)
    return logit, (random.random(rows) < expit(logit)).astype(float), random.normal(size=rows)


def failed(challenger, champion, labels, **bar):
    checks, _ = gate.compare(expit(challenger), expit(champion), labels, GateSettings(**bar))
    return {check.name for check in checks if not check.passed}


def test_the_gain_is_the_difference_of_aucs_even_with_ties():
    logit, labels, noise = sample(0)
    new, old = logit.round(), (logit + noise).round(1)
    expected = roc_auc_score(labels, new) - roc_auc_score(labels, old)
    assert significance.gain([new], [old], labels, BINARY).gain == pytest.approx(
        expected, abs=1e-12
    )


def test_the_interval_covers_the_true_gain_19_times_in_20():
    def gain(seed, rows):
        logit, labels, noise = sample(seed, rows)
        return significance.gain([logit], [logit + noise], labels, BINARY)

    truth = gain(0, 1_000_000).gain
    covered = [one.low <= truth <= one.high for one in (gain(s, 1000) for s in range(1, 601))]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_each_check_fails_for_its_own_fault():
    logit, labels, noise = sample(1)
    assert failed(logit, logit + noise / 2, labels) == set()
    assert failed(logit, logit, labels) == set()
    assert failed(logit + noise / 8, logit, labels) == {"auc"}
    assert failed(1.6 * logit + 0.45, logit, labels) == {"logloss"}
    assert failed(logit + 0.3, logit + noise, labels) == {"calibration"}


@pytest.mark.parametrize(
    ("rows", "blur"), [(1000, 0.3), (50_000, 0.12)], ids=["unproven loss", "proven small"]
)
def test_log_loss_wins_a_tie_in_auc_when_the_positive_rate_has_moved(rows, blur):
    logit, labels, noise = sample(2, rows)
    fresh, stale = logit + blur * noise, logit + 2
    auc = significance.gain([fresh], [stale], labels, BINARY)
    assert (auc.low < -0.005, auc.high > 0) == (rows == 1000,) * 2
    assert failed(fresh, stale, labels) == set()
    assert failed(fresh, stale, labels, logloss_wins_ties=False) == {"auc"}
    assert failed(fresh, stale, labels, min_gain=0.001) == {"auc"}


def test_log_loss_wins_neither_a_clear_loss_of_auc_nor_by_luck():
    logit, labels, noise = sample(3)
    assert failed(logit + noise / 2, logit + 2, labels) == {"auc"}
    logit, labels, noise = sample(3, 1000)
    ours, theirs = logit - noise / 5, logit + 0.3
    fall = significance.gain([ours], [theirs], labels, BINARY, "logloss")
    assert fall.gain == pytest.approx(
        log_loss(labels, expit(theirs)) - log_loss(labels, expit(ours))
    )
    assert fall.low < 0 < fall.gain
    assert failed(ours, theirs, labels) == {"auc"}


def test_a_regression_whose_level_has_moved_is_replaced():
    truth, noise, blur = np.random.default_rng(0).normal(size=(3, 2000))
    checks, _ = gate.compare(truth + blur / 8, truth + 1, truth + noise, GateSettings(), REGRESSION)
    assert all(check.passed for check in checks)


def test_too_few_rows_of_a_class_decide_nothing():
    assert not gate.enough_rows(np.repeat([0, 1], [5000, 9])).passed
    assert gate.enough_rows(np.repeat([0, 1], [10, 10])).passed


def test_a_shifted_challenger_fails_calibration_alone():
    truth, noise, other = np.random.default_rng(0).normal(size=(3, 20_000))
    checks, _ = gate.compare(truth + 0.3, truth + other, truth + noise, GateSettings(), REGRESSION)
    assert [check.name for check in checks if not check.passed] == ["calibration"]
