import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from cellpipe.monitoring import causes, chance, episodes, joining
from cellpipe.records.reference import Column
from cellpipe.settings import InputSettings


def test_the_test_of_two_histograms_is_the_g_test():
    table = np.array([[300.0, 50, 0, 7], [31, 12, 0, 1]])
    expected = stats.chi2_contingency(table[:, [0, 1, 3]], lambda_="log-likelihood").pvalue
    assert chance.of_histograms(*table) == pytest.approx(expected)


def test_a_pair_has_drifted_only_when_its_odds_ratios_have():
    trained = np.array([[4000.0, 1000], [1000, 4000]])
    assert chance.of_pair(trained, trained * [[1], [0.1]] * [3, 1]) == pytest.approx(
        (0, 1), abs=1e-3
    )
    psi, p = chance.of_pair(trained, np.full((2, 2), 500.0))
    assert (psi, p < 1e-50) == (pytest.approx(0.3 * np.log(4), abs=0.02), True)


def test_restoring_moves_only_the_surplus_and_gives_trainings_shares():
    column = Column(
        name="n", kind="number", edges=[1, 2], values=[], length=0, counts=[10, 40, 30, 20]
    )
    observed = np.array([0, 100, 300, 600])
    codes = np.repeat(range(4), observed)
    draws = np.concatenate([(np.arange(rows) + 0.5) / max(rows, 1) for rows in observed])
    restored = causes.restored(column, observed, codes, draws)
    assert (list(np.bincount(restored)), np.sum(restored != codes)) == ([100, 400, 300, 200], 400)


def test_keys_match_by_meaning_and_codes_stay_apart():
    def hashes(cells):
        return list(joining.key_hashes({"k": pa.array(cells)}, ["k"], InputSettings()))

    assert hashes([7, None]) == hashes([7.0, np.nan]) == hashes(["7", ""]) == hashes(["7.0", None])
    assert hashes([np.datetime64("2025-01-31", "s")]) == hashes(["2025-01-31"])
    assert hashes([2**60 + 1]) == hashes([str(2**60 + 1)]) != hashes([2**60])
    # The last two have the same CRC-32.
    distinct = ["7", "007", "12e3", "12000", "NA", "plumless", "buckeroo"]
    assert len({*hashes(distinct), joining.NO_KEY}) == len(distinct) + 1


def test_a_period_without_labels_neither_ends_nor_splits_an_episode_of_them():
    periods = [{"period": str(at), "labelled": rows} for at, rows in enumerate([9, 0, 9, 0, 0, 0])]
    alerts = [
        {"period": period, "kind": kind, "field": None, "segment": None, "message": ""}
        for period in "02"
        for kind in ("auc", "score")
    ]
    assert [
        (e["kind"], e["since"], e["until"], e["open"]) for e in episodes.of(alerts, periods)
    ] == [
        ("auc", "0", "2", True),
        ("score", "2", "2", False),
        ("score", "0", "0", False),
    ]
