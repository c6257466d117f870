"""The public tables of the accuracy benchmarks, with their fixed splits."""

import gzip
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("CELLPIPE_SHARED", "../shared")) / "data"


@dataclass(frozen=True)
class PublicTable:
    files: str
    label: str
    drop: list[str] = field(default_factory=list)
    separator: str = ","
    all_categories: bool = False
    """Told to LightGBM alone. cellpipe gets the label and nothing else."""


TABLES = {
    "bank": PublicTable("bank_marketing/bank-additional-full.csv.gz", "y", ["duration"], ";"),
    "amazon": PublicTable("amazon_access/train.csv.gz", "ACTION", all_categories=True),
    "credit": PublicTable("give_me_some_credit/*.csv.gz", "SeriousDlqin2yrs", ["Unnamed: 0"]),
    "santander": PublicTable("santander_satisfaction/train.csv.gz", "TARGET", ["ID"]),
    "bioresponse": PublicTable("bioresponse/train.parquet", "Activity"),
    "huawei": PublicTable("huawei_digix_2pct/*.csv.gz", "label", ["pt_d"], all_categories=True),
}


def load(name: str) -> dict[str, pd.DataFrame]:
    """Rows 0–6 of every ten train, row 7 validates and 8–9 test. Huawei: days 1–5, 6 and 7."""
    table = TABLES[name]
    frame = pd.concat(
        [
            pd.read_parquet(path)
            if path.suffix == ".parquet"
            else pd.read_csv(path, sep=table.separator)
            for path in sorted(DATA.glob(table.files))
        ],
        ignore_index=True,
    )
    if name == "huawei":
        side = np.digitize(frame["pt_d"], [6, 7])
    else:
        side = np.digitize(np.arange(len(frame)) % 10, [7, 8])
    frame = frame.drop(columns=table.drop)
    return {title: frame[side == at] for at, title in enumerate(("train", "valid", "test"))}


def basic_motions(part: str) -> pd.DataFrame:
    """A row for each recording of TRAIN or TEST: six lists of 100 readings, and its activity."""
    text = gzip.decompress((DATA / f"basic_motions/BasicMotions_{part}.arff.gz").read_bytes())
    names = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
    rows = []
    for line in text.decode().partition("@data")[2].split():
        channels, _, activity = line.rpartition(",")
        readings = [np.array(one.split(","), float) for one in channels.strip("'").split("\\n")]
        rows.append(dict(zip(names, readings, strict=True), activity=activity))
    return pd.DataFrame(rows)
