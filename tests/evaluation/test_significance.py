"""Intervals and p-values hold what they promise."""

import numpy as np
import pytest
from scipy.special import expit

from cellpipe.evaluation import significance
from cellpipe.labels.objective import BINARY, REGRESSION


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
