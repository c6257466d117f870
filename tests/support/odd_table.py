"""A table of awkward values and names, and a model trained on it."""

import datetime
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from cellpipe.fields.field import sources_of
from cellpipe_components.steps import fitted
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.work import Work
from helpers import QUICK_FLAGS, predictions, succeeds

ROWS = 8000
SCRIPT = "<script>alert(1)</script>"
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]

# Each column's values, in the order of their effect on the label.
COLUMNS = {
    "a.b": pa.array(["null", None, "0", "-1", "x"]),
    "A.B": pa.array([0.0, None, -1.0, 2.5]),
    "shop id": pa.array([7, 8, None, 2**24, 2**24 + 1]),
    "big-id": pa.array([2**53, 2**53 + 1, 2**63, 2**63 + 1], pa.uint64()),
    "zip [5]": pa.array(["00123", "123", "7"]),
    "Größe": pa.array([-np.inf, -0.0, 1.0, np.inf]),
    "probability": pa.array([False, True]),
    "day": pa.array(DAYS),
    "seen": pa.array([datetime.datetime(2024, 1, 1, hour) for hour in (1, 2)]),
    "price": pa.array([Decimal("1.10"), Decimal("2.25")]),
    "=1+1": pa.array(["=1+1", SCRIPT]).dictionary_encode(),
    SCRIPT: pa.array([1, 2], pa.int8()),
}


def trained(folder):
    """The run, whose model is also version 1 of "odd"."""
    random = np.random.default_rng(0)
    draws = {name: random.integers(len(values), size=ROWS) for name, values in COLUMNS.items()}
    logit = sum(0.7 * (draw - draw.mean()) for draw in draws.values())
    table = pa.table({name: COLUMNS[name].take(draw) for name, draw in draws.items()})
    table = table.append_column("y", [random.random(ROWS) < expit(logit)])
    data, out = folder / "t.parquet", folder / "run"
    pq.write_table(table, data)
    flags = "--categorical", "shop id", "--work-root", folder / "work", "--name", "odd"
    flags += *QUICK_FLAGS, "--set", "retrain.steps=300", "--set", "keep_work=true"
    succeeds("run", data, "--label", "y", "--out", out, *flags)
    work = Work(str(next((folder / "work").iterdir())))
    model = fitted.load(work).model
    fields = model.fields
    assert {field.name for field in fields} == set(COLUMNS)
    scores = predictions(out, data, folder)
    return SimpleNamespace(
        out=out, table=table, scores=scores, model=model, fields=fields, work=work
    )


def varied(run, name, values):
    """The first row, once with each of the values."""
    rows = run.table.take([0] * len(values))
    return rows.set_column(rows.column_names.index(name), name, [values])


def codes_of(run, table):
    options = run.work.settings.input
    raw = {name: table[name].combine_chunks() for name in sources_of(run.fields)}
    columns = raw_table(run.work).schema.read(raw)
    return np.stack([field.codes_in(columns, options) for field in run.fields], 1)


def by_torch(run, codes):
    return expit(run.model.margins(codes))


def field(run, name):
    return next((at, field) for at, field in enumerate(run.fields) if field.name == name)
