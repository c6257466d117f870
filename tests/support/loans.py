"""A table of loans with awkward names and values, and models trained on it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from cellpipe import CellClassifier
from helpers import QUICK_FLAGS, saved, succeeds

JOB, INCOME = 'job\'s "title" `x`', "MonthlyIncomeBeforeTaxesAndOtherDeductionsInEuros"
JOBS = ["O'Brien", "back\\slash", '=1+1; --"', "${HOME}", "<b>Köln</b>", "7", "null"]
MONOTONE = {"late": 1, INCOME: -1}
SPECIAL = 98


def loans(rows=12_000, seed=0):
    """The risk falls again past four late payments, and one job turns income's effect round."""
    random = np.random.default_rng(seed)
    job, late = random.integers(len(JOBS), size=rows), random.geometric(0.4, rows) - 1
    income, days, use = (
        random.normal(size=rows),
        random.integers(-400, 400, rows),
        random.random(rows),
    )
    owns, is_special = random.random(rows) < 0.4, random.random(rows) < 0.03
    logit = np.where(is_special, -2, 0.8 * np.minimum(late, 8 - late).clip(min=0))
    logit += job / 4 + income * np.where(job == 2, 0.8, -0.9) + days / 500 - 0.6 * owns
    logit += use + 1.5 * (use - 0.5) * (late > 0) - 3.2
    frame = pd.DataFrame(
        {
            "late": np.where(is_special, SPECIAL, late),
            INCOME: np.where(random.random(rows) < 0.1, np.nan, np.exp(8 + income / 2).round(2)),
            JOB: np.where(random.random(rows) < 0.03, None, np.array(JOBS, object)[job]),
            "opened": pd.Timestamp("1970-03-01") + pd.to_timedelta(days, "D"),
            "owns": owns,
            "use": np.where(use < 0.1, 0, use.round(4)),
            "noise": random.normal(size=rows).round(3),
            "region": random.choice(["north", "<i>south</i>"], rows),
        }
    )
    return frame.assign(y=(random.logistic(logit) > 0).astype(int))


def dated(rows, months=12, seed=1):
    """New rows, each with a client and a day of 2025."""
    days = np.random.default_rng(seed).integers(28, size=rows)
    month = pd.to_datetime([f"2025-{1 + at * months // rows:02}" for at in range(rows)])
    clients = [f"c{number}" for number in range(rows)]
    return loans(rows, seed).assign(day=month + pd.to_timedelta(days, "D"), client=clients)


def trained(folder, *flags):
    frame, out = loans(), folder / "run"
    flags += "--monotone", f"late=up,{INCOME}=down", "--set", f"profile.special=[{SPECIAL}]"
    flags += "--drop", "region", "--segment", "region", "--name", folder.name, *QUICK_FLAGS
    succeeds("run", saved(frame, folder / "t.parquet"), "--label", "y", "--out", out, *flags)
    return SimpleNamespace(out=out, name=folder.name, frame=frame, model=CellClassifier.load(out))
