"""A year of months drawn from the credit table, four of them with a fault."""

import numpy as np
import pandas as pd

import public_tables

LABEL, USE = "SeriousDlqin2yrs", "RevolvingUtilizationOfUnsecuredLines"
HOUSEHOLD, SHUFFLED = "household", "NumberOfTimes90DaysLate"
FAULTS = {"unit": "2025-03", "category": "2025-06", "pair": "2025-08", "label": "2025-11"}


def sides() -> tuple[pd.DataFrame, pd.DataFrame]:
    """(rows to train on, the others). The table has no category, so its dependants become one."""
    frame = pd.concat(public_tables.load("credit").values()).sample(frac=1, random_state=0)
    names = {0: "alone", 1: "couple", 2: "small family"}
    dependants = frame.pop("NumberOfDependents")
    frame[HOUSEHOLD] = dependants.map(names).fillna("large family").where(dependants.notna())
    return frame[: len(frame) * 2 // 5], frame[len(frame) * 2 // 5 :]


def year(rows: pd.DataFrame, shuffled: str, seed: int = 0) -> pd.DataFrame:
    """Shuffling a field within a month breaks its pairs, and leaves its own values alone."""
    random = np.random.default_rng(seed)
    days = pd.to_timedelta(random.integers(365, size=len(rows)), "D")
    frame = rows.assign(day=pd.Timestamp("2025-01-01") + days, client=range(len(rows)))
    months = {fault: frame.day.dt.strftime("%Y-%m") == month for fault, month in FAULTS.items()}
    frame.loc[months["unit"], USE] *= 100
    frame.loc[months["category"] & (random.random(len(frame)) < 0.05), HOUSEHOLD] = "flatmates"
    for fault, column in (("pair", shuffled), ("label", LABEL)):
        frame.loc[months[fault], column] = random.permutation(frame.loc[months[fault], column])
    return frame
