"""Intervals and p-values hold what they promise."""

import numpy as np
import pytest
from scipy.special import expit

from cellpipe.evaluation import metrics, significance
from cellpipe.labels.objective import BINARY, REGRESSION, MultiClass


def test_the_interval_covers_the_true_fall_in_rmse_19_times_in_20():
    def fall(seed):
        labels, noise = np.random.default_rng(seed).normal(size=(2, 500))
        return significance.gain([0 * noise], [noise / 2], labels, REGRESSION)

    covered = [one.low <= 1.25**0.5 - 1 <= one.high for one in map(fall, range(1000))]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_equal_models_are_called_different_about_once_in_20_whatever_their_seeds():
    def p(trial):
        random = np.random.default_rng(trial)
        logit = random.normal(size=400)
        new, old = (
            [logit + random.uniform(0, 2) * random.normal(size=400) for _ in range(10)]
            for _ in "ab"
        )
        return significance.gain(new, old, 1.0 * (random.random(400) < expit(logit)), BINARY).p

    assert 0.005 < np.mean([p(trial) < 0.05 for trial in range(200)]) < 0.08


def test_holm_follows_its_definition():
    adjusted = significance.holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.6})
    assert adjusted == pytest.approx({"b": 0.04, "c": 0.09, "a": 0.09, "d": 0.6})


@pytest.mark.parametrize("objective", [BINARY, REGRESSION, MultiClass(("a", "b", "c"))], ids=str)
def test_a_levels_error_is_its_spread_over_samples_of_weighted_clients(objective):
    def level(seed):
        random = np.random.default_rng(seed)
        clients = np.arange(200, dtype=np.uint64).repeat(random.integers(1, 12, 200))
        labels = random.integers(objective.class_count, size=200)[clients] * 1.0
        signal = np.eye(3)[labels.astype(int)] if objective.names else labels
        own = random.normal(size=(200, *signal.shape[1:]))[clients]
        scores = signal + own + random.normal(size=signal.shape) / 2
        weights = random.uniform(1, 3, 200)[clients]
        found = significance.level(scores, labels, objective, weights, clients)
        expected = metrics.figures(scores, labels, objective, weights) if not seed else {}
        assert found.gain == pytest.approx(expected.get(objective.figures[0], found.gain))
        return found

    figures, errors = np.transpose([level(seed) for seed in range(300)])
    assert errors.mean() == pytest.approx(figures.std(), rel=0.12)
