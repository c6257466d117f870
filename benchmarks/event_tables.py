"""The public tasks with related tables."""

from typing import NamedTuple

import pandas as pd

from public_tables import DATA


class Task(NamedTuple):
    folder: str
    key: str
    related: tuple[str, ...]

    def path(self, name: str) -> str:
        return str(DATA / self.folder / f"{name}.parquet")

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.path(name))


TASKS = {
    "formula1": Task("formula1", "driver", ("results", "qualifying", "standings")),
    "journey": Task("complete_journey", "household", ("transactions",)),
}
