"""Planted tables of clients over time. One seed's clients are new to every other seed."""

import numpy as np
import pandas as pd
from scipy.special import expit

MONTHS = pd.date_range("2020-01-01", periods=60, freq="MS")
FIELDS = ["age", "income", "bureau", "limit", "region", "use"]


def panel(clients: int, months: int, seed: int, draw: int = 0) -> pd.DataFrame:
    """A row for each client and month, with the `risk` that its fields show and a hidden `bent`.

    Another `draw` gives other rows of the same clients.
    """
    random = np.random.default_rng(seed)
    means, score, habit, bent = random.normal(size=(4, clients))
    people = pd.DataFrame(
        {
            "client": [f"{seed}-{number:07}" for number in random.permutation(clients)],
            "age": random.integers(18, 80, clients),
            "income": np.rint(38_000 * np.exp(0.45 * means)).astype(int),
            "bureau": np.rint(650 + 60 * score).astype(int),
            "limit": 250 * random.integers(2, 120, clients),
            "region": random.choice(list("NESW"), clients),
            "risk": 0.5 * habit - 0.7 * score - 0.45 * means,
            "bent": bent,
        }
    )
    rows = people.loc[people.index.repeat(months)].reset_index(drop=True)
    noise = np.random.default_rng([seed, draw, 1]).normal(size=len(rows))
    use = (0.5 + 0.1 * habit.repeat(months) + 0.05 * noise).round(3)
    return rows.assign(use=use, month=np.tile(MONTHS[:months], clients))


def _labelled(rows: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    return rows.drop(columns=["risk", "bent"]).assign(y=labels.astype(int))


def _came(logits: pd.Series, *seed: int) -> np.ndarray:
    return np.random.default_rng([*seed, 2]).random(len(logits)) < expit(logits.to_numpy())


def snapshots(clients: int, months: int, seed: int) -> pd.DataFrame:
    """One outcome stands on all of a client's rows."""
    rows = panel(clients, months, seed)
    return _labelled(rows, _came(rows.risk[::months] - 2, seed).repeat(months))


def windows(clients: int, months: int, seed: int, window: int = 6) -> pd.DataFrame:
    """The label says whether the client falls behind in one of the next months."""
    rows = panel(clients, months + window, seed)
    behind = _came(rows.risk - 3.9, seed).reshape(clients, -1).cumsum(axis=1)
    within = behind[:, window:] > behind[:, :-window]
    return _labelled(rows[rows.month < MONTHS[months]].reset_index(drop=True), within.ravel())


def events(clients: int, months: int, seed: int, draw: int = 0) -> pd.DataFrame:
    """Each row has an outcome of its own, to which its client is more or less prone."""
    rows = panel(clients, months, seed, draw)
    return _labelled(rows, _came(rows.risk + rows.bent - 2, seed, draw))


def applications(clients: int, months: int, seed: int, shown=()) -> pd.DataFrame:
    """One row a client. The last months show only these shares of their defaults so far."""
    rows, random = panel(clients, 1, seed), np.random.default_rng([seed, 3])
    month = random.integers(months, size=clients)
    is_shown = random.random(clients) < np.r_[np.ones(months - len(shown)), shown][month]
    return _labelled(rows.assign(month=MONTHS[month]), _came(rows.risk - 2, seed) & is_shown)
