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
    assert failed(logit + noise / 8, logit, labels, auc_risk=0.001) == {"auc"}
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
    assert bool(failed(fresh, stale, labels, logloss_wins_ties=False)) == (rows == 1000)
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


@pytest.mark.parametrize("objective", [BINARY, REGRESSION], ids=["binary", "regression"])
def test_a_tie_goes_to_the_challenger_whatever_its_sign(objective):
    logit, labels, noise = sample(4)
    one, other = expit(logit + noise / 20), expit(logit - noise / 20)
    for pair in [(one, other), (other, one)]:
        checks, _ = gate.compare(*pair, labels, GateSettings(), objective)
        assert all(check.passed for check in checks)
        checks, _ = gate.compare(*pair, labels, GateSettings(min_gain=0.01), objective)
        assert "gate.min_gain asks for" in checks[0].finding


def test_a_finding_gives_both_figures_and_says_when_the_rows_cannot_tell():
    logit, labels, noise = sample(5, 200)
    ours, theirs = expit(logit + noise / 2), expit(logit - noise / 2)
    (auc, *_), _ = gate.compare(ours, theirs, labels, GateSettings())
    new, old = roc_auc_score(labels, ours), roc_auc_score(labels, theirs)
    assert auc.finding.startswith(f"AUC is {new:.4f} against the champion's {old:.4f}, on 200 rows")
    assert "too few" in auc.finding
    assert not auc.passed


def test_a_discredited_champion_stays_only_if_it_is_shown_to_be_better():
    def passes(rows, ours, theirs):
        logit, labels, noise = sample(5, rows)
        scores = expit(logit + ours * noise), expit(logit + theirs * noise)
        checks, _ = gate.compare(*scores, labels, GateSettings(), is_discredited=True)
        return all(check.passed for check in checks)

    assert passes(200, 0.5, -0.5)
    assert not passes(5000, 1, 0)


def test_copies_of_a_clients_row_add_no_evidence():
    logit, labels, noise = sample(6, 300)
    clients, once = np.arange(300, dtype=np.uint64), (expit(logit), expit(logit + noise), labels)
    copied = [one.repeat(12) for one in once]
    alone, _ = gate.compare(*once, GateSettings(calibration=0))
    together, figures = gate.compare(
        *copied, GateSettings(calibration=0), clients=clients.repeat(12)
    )
    assert together[0].finding == alone[0].finding.replace("300 rows", "3,600 rows of 300 clients")
    assert float(together[2].finding.split()[-2]) == pytest.approx(
        float(alone[2].finding.split()[-2]), rel=0.01
    )
    assert figures["clients"] == 300
    few = gate.enough_rows(np.repeat([0, 1], [600, 108]), clients=clients[:59].repeat(12))
    assert "too few: the rarer class counts for 9" in few.finding
