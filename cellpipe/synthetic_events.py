"""Synthetic loans and their clients' payments, for the demo of related tables."""

import numpy as np
import pyarrow as pa

LABEL, KEY, TIME, PAYMENTS = "bad", "client_id", "applied", "payments"
PLANTED = (
    "count of payments in the last 90 days",
    "share of payments with channel cash in the last 365 days",
    "trend of payments.days_late in the last 180 days",
)
_DAY, _START, _DAYS = 86_400, np.datetime64("2022-01-01", "s"), 1100
_CHANNELS = ["card", "transfer", "cash", "debit"]


def tables(rows: int, seed: int = 0, each: int = 60) -> tuple[pa.Table, pa.Table, np.ndarray]:
    """(the loans, their payments, the true logits). A client has about `each` payments.

    They go on after the application, and those of a bad loan then give its label away.
    """
    random = np.random.default_rng(seed)
    applied = random.integers(400, _DAYS - 60, rows) * _DAY
    whose = np.arange(rows).repeat(random.poisson(each * random.gamma(6, 1 / 6, rows)))
    times = random.integers(_DAYS * _DAY, size=len(whose))
    age = (applied[whose] - times) / _DAY
    is_cash = random.random(len(whose)) < random.beta(1.5, 4, rows)[whose]
    channel = np.where(is_cash, 2, random.choice([0, 1, 3], len(whose)))
    late = random.gamma(2, 3, len(whose)).round()

    def total(days: int, amounts: np.ndarray | float = 1.0) -> np.ndarray:
        return np.bincount(whose, ((age > 0) & (age <= days)) * amounts, rows)

    def deviations(values: np.ndarray) -> np.ndarray:
        return values - (total(180, values) / total(180).clip(min=1))[whose]

    later = -deviations(age)
    trend = total(180, later * deviations(late)) / total(180, later**2).clip(min=1e-9)
    share, income = total(365, is_cash) / total(365).clip(min=1), random.normal(size=rows)
    count = total(90) / (each * 90 / _DAYS) - 1
    logits = -2 - 0.9 * count + 3 * (share - 0.27) + 0.9 * np.tanh(trend / 0.04) - 0.4 * income
    is_bad = random.random(rows) < 1 / (1 + np.exp(-logits))
    loans = {KEY: np.arange(rows) + 100_000, TIME: _START + applied}
    loans |= {"income": (40_000 * np.exp(0.4 * income)).round(), LABEL: is_bad.astype(np.int8)}
    payments: dict[str, np.ndarray] = {KEY: whose + 100_000, "paid_at": _START + times}
    payments["amount"] = random.lognormal(4, 0.8, len(whose)).round(2)
    payments["days_late"] = late + 60 * (is_bad[whose] & (age <= 0))
    channels = pa.DictionaryArray.from_arrays(channel.astype(np.int8), _CHANNELS)
    return pa.table(loans), pa.table(payments | {"channel": channels}), logits
