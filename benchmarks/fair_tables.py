"""Tables with protected columns: Adult, and one whose groups differ only in a planted proxy."""

import numpy as np
import pandas as pd

from public_tables import DATA

_ADULT = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race sex "
    "capital_gain capital_loss hours_per_week native_country income"
)


def adult() -> dict[str, pd.DataFrame]:
    """Every tenth row of the training file validates. A positive row earns over 50K."""
    train, test = (
        pd.read_csv(
            DATA / f"adult/adult-{name}.csv.gz", names=_ADULT.split(), skipinitialspace=True
        )
        for name in ("train", "test")
    )
    is_valid = np.arange(len(train)) % 10 == 0
    sides = {"train": train[~is_valid], "valid": train[is_valid], "test": test}
    return {
        side: rows.assign(income=rows.income.str.startswith(">") * 1)
        for side, rows in sides.items()
    }


def planted(rows: int, seed: int = 0, shift: float = 2) -> pd.DataFrame:
    """The label does not depend on sex or age. But `spending`, which tells of it, runs higher for
    women by `shift`.
    """
    random = np.random.default_rng(seed)
    (late, debt, habit, noise), is_woman = random.normal(size=(4, rows)), random.random(rows) < 0.45
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "female", "male"),
            "age": random.integers(18, 80, rows),
            "late": late.round(2),
            "debt": debt.round(2),
            "spending": (habit + shift * is_woman).round(2),
            "noise": noise.round(2),
            "city": random.choice(["Oslo", "Lyon", "Graz"], rows),
            "y": (random.logistic(late + 0.5 * debt + 1.5 * habit - 0.7) > 0) * 1,
        }
    )
