"""A synthetic table shaped like a bank's client data, with known effects planted in it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from cellpipe import storage
from cellpipe.progress import track
from cellpipe.values.cells import Numbers

LABEL = "bought"
FIELDS = 2257
PART_ROWS = 25_000

Maker = Callable[[Numbers], Numbers | pa.Array]


def _level(latent: Numbers) -> Numbers:
    return np.round(50 + 12 * latent, 1)


def _amount(latent: Numbers) -> Numbers:
    """Zero for about a third of the clients, and long-tailed for the rest."""
    return np.where(latent < -0.4, 0, np.round(np.exp(6 + 1.5 * latent), 2))


def _count(latent: Numbers) -> Numbers:
    return np.floor(np.exp(1 + 0.7 * latent))


def _category(levels: int) -> Maker:
    # The names are scrambled, so that their order says nothing.
    names = pa.array([f"k{number}" for number in np.random.default_rng(levels).permutation(levels)])

    def make(latent: Numbers) -> pa.Array:
        index = np.minimum(special.ndtr(latent) * levels, levels - 1).astype(np.int32)
        return pa.DictionaryArray.from_arrays(index, names)

    return make


class Planted(NamedTuple):
    make: Maker
    weight: float
    """Of its standard normal source, in the logit."""
    missing: float = 0.0


PLANTED = {
    "assets": Planted(_amount, 0.6),
    "age": Planted(_level, 0.3),
    "income": Planted(_amount, 0.3, missing=0.05),
    "risk_appetite": Planted(_category(5), 0.3),
    "fund_holdings": Planted(_amount, 0.3),
    "app_logins": Planted(_count, 0.3),
    "tenure": Planted(_level, -0.3),
    "card_spend": Planted(_amount, 0.25),
    "segment": Planted(_category(8), 0.25),
    "loan_balance": Planted(_amount, -0.25),
    "advisor_calls": Planted(_count, 0.25),
    "credit_score": Planted(_level, 0.3, missing=0.1),
    "region": Planted(_category(30), 0.3, missing=0.02),
    "complaints": Planted(_count, -0.3),
}
PAIRS = {
    ("age", "income"): 0.6,
    ("risk_appetite", "fund_holdings"): 0.6,
    ("app_logins", "tenure"): -0.5,
    ("card_spend", "segment"): 0.5,
    ("loan_balance", "advisor_calls"): -0.5,
}
NEAR_COPIES = [f"assets_month_{month:02}" for month in range(1, 41)]
NOISE_IDS = {f"noise_id_{number:02}": 100 * 10 ** (number % 3) for number in range(30)}

_INTERCEPT = -4.1
_NOISE = {
    "balance": _amount,
    "ratio": _level,
    "events": _count,
    "flag": _category(2),
    "turnover": _amount,
    "score": _level,
    "visits": _count,
    "type": _category(12),
}


def write(folder: str, rows: int, seed: int = 0, fields: int = FIELDS) -> None:
    """Parquet parts with `fields` fields (at least 100) and the label, about 5% positive."""
    starts = range(0, rows, PART_ROWS)
    for part, start in enumerate(track(starts, "writing the synthetic table", len(starts))):
        table = _part(
            start, min(PART_ROWS, rows - start), fields, np.random.default_rng([seed, part])
        )
        storage.write_table(f"{folder}/part-{part:05}.parquet", table)


def _part(start: int, rows: int, fields: int, random: np.random.Generator) -> pa.Table:
    def column(make: Maker, latent: Numbers, missing: float = 0.0) -> pa.Array:
        values, absent = make(latent), random.random(rows, np.float32) < missing
        if isinstance(values, pa.DictionaryArray):
            return values.dictionary.take(pa.array(values.indices.to_numpy(), mask=absent))
        return pa.array(values, mask=absent)

    source = {name: random.standard_normal(rows) for name in PLANTED}
    logit = _INTERCEPT + sum(field.weight * source[name] for name, field in PLANTED.items())
    logit += sum(weight * source[a] * source[b] for (a, b), weight in PAIRS.items())
    columns = {
        LABEL: pa.array((random.random(rows) < special.expit(logit)).astype(np.int8)),
        "client_id": pa.array([f"C{number:09}" for number in range(start, start + rows)]),
        "bank_code": pa.repeat("B1", rows),
        "legacy_code": pa.nulls(rows, pa.string()),
    }
    columns |= {name: column(f.make, source[name], f.missing) for name, f in PLANTED.items()}
    columns["tenure_copy"] = columns["tenure"]
    for name in NEAR_COPIES:
        columns[name] = column(
            _amount, 0.96 * source["assets"] + 0.28 * random.standard_normal(rows)
        )
    for name, levels in NOISE_IDS.items():
        columns[name] = column(_category(levels), random.standard_normal(rows))
    families = list(_NOISE.items())
    for number in range(fields + 1 - len(columns)):
        family, make = families[number % len(families)]
        missing = 0.8 * (number * 0.618 % 1)
        columns[f"{family}_{number:04}"] = column(make, random.standard_normal(rows), missing)
    return pa.table(columns)
