"""One value has one meaning, in every type of Arrow's and pandas', as text, and as JSON."""

import csv
import datetime as dt
import decimal
import io
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellpipe.onnx_inputs import Input
from cellpipe.settings import ColumnSettings, InputSettings
from cellpipe.sources import arrow_types
from cellpipe.values import hashing
from cellpipe.values.fitting.columns import examine
from cellpipe.values.fitting.sample import Sample
from cellpipe.values.schema import Schema
from cellpipe_serving.predictor import to_input
from cellpipe_serving.server import values

OPTIONS = InputSettings()
TIMES = st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1))
WORDS = st.sampled_from(["Oslo", "Zürich", "Zu\u0308rich", " Oslo ", "東京", "null", "a,b", "7x7"])
SPANS = st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999))


def of_pandas(*dtypes):
    return [
        lambda cells, dtype=dtype: pd.Series(cells, dtype=object).astype(dtype) for dtype in dtypes
    ]


def of_arrow(*kinds):
    return [lambda cells, kind=kind: pa.array(cells).cast(kind) for kind in kinds]


def sparse(cells):
    return pd.Series(pd.arrays.SparseArray(pd.Series(cells, dtype=float)))


def cut(cells):
    return pd.Series(pd.cut([np.nan if one is None else one.mid for one in cells], range(-5, 7)))


def in_runs(cells):
    return pc.run_end_encode(pa.array(cells))


def zoned(cells):
    return pd.Series(pd.to_datetime(cells, utc=True)).dt.tz_convert("Asia/Kolkata")


FAMILIES = {
    "integers": (
        st.integers(0, 127),
        [*of_pandas("Int8", "UInt64", float, "Float32", "category", "int32[pyarrow]", object)],
        [*of_arrow(pa.uint8(), pa.float16(), pa.decimal128(22, 2)), sparse, in_runs],
    ),
    "long integers": (
        st.integers(2**53 + 1, 2**63 - 1),
        of_pandas("Int64", object),
        of_arrow(pa.uint64()),
    ),
    "fractions": (
        st.integers(-99_999, 99_999).map(lambda cents: cents / 100),
        [*of_pandas(float, "float32", "Float64", "category", "double[pyarrow]"), sparse],
        [lambda cells: pa.array([n if n is None else decimal.Decimal(str(n)) for n in cells])],
    ),
    "truths": (
        st.booleans(),
        of_pandas("boolean", object, "category", "bool[pyarrow]"),
        [lambda cells: pa.ExtensionArray.from_storage(pa.bool8(), pa.array(cells).cast(pa.int8()))],
    ),
    "dates": (
        TIMES.map(dt.datetime.date),
        of_pandas(object, "datetime64[s]", "datetime64[ns]", "period[D]", "category"),
        of_arrow(pa.date64(), pa.timestamp("ms")),
    ),
    "times": (
        TIMES,
        [*of_pandas("datetime64[us]", "datetime64[ns]", object), zoned],
        of_arrow(pa.timestamp("ns"), pa.timestamp("us", "America/New_York")),
    ),
    "durations": (
        SPANS,
        of_pandas("timedelta64[us]", "timedelta64[ns]"),
        of_arrow(pa.duration("ns")),
    ),
    "times of day": (st.times(), of_pandas(object), of_arrow(pa.time64("ns"))),
    "texts": (
        WORDS.filter(lambda word: word != "null") | st.just("Lyon"),
        of_pandas("str", "string[python]", "category", object),
        [*of_arrow(pa.large_string(), pa.string_view(), pa.binary()), in_runs],
    ),
    "intervals": (
        st.integers(-5, 5).map(lambda n: pd.Interval(n, n + 1)),
        [*of_pandas(object), cut],
        [lambda cells: pa.array(cut(cells))],
    ),
    "UUIDs": (st.integers(2**120, 2**127).map(lambda n: uuid.UUID(int=n)), of_pandas(object), []),
}


def as_csv(series):
    rows = csv.reader(io.StringIO(series.to_frame().assign(other=1).to_csv(index=False)))
    return pa.array([row[0] for row in rows][1:])


def through_parquet(array):
    pq.write_table(pa.table({"x": array}), file := io.BytesIO())
    return pq.read_table(file)["x"].combine_chunks()


def forms_of(family, cells):
    _, makers, more = FAMILIES[family]
    for column in (make(cells) for make in [*makers, *more]):
        if isinstance(column, pd.Series):
            yield as_csv(column)
            yield through_parquet(column := arrow_types.from_pandas(column))
        yield column


def meant(found, array, kind):
    """What the graph is fed."""
    return to_input(kind, Schema({"x": found}).column("x", array), OPTIONS)


@pytest.mark.parametrize("kind", [None, "category"])
@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=6)
@given(data=st.data())
def test_every_form_gives_the_same_inputs_and_the_same_split(family, kind, data):
    cells = [*data.draw(st.lists(FAMILIES[family][0], min_size=1, max_size=5)), None]
    forms, given = list(forms_of(family, cells)), ColumnSettings(kind=kind)
    own = [examine(Sample.of("x", one, OPTIONS), given, OPTIONS).notation for one in forms]
    is_text = kind or family in ("texts", "intervals", "UUIDs", "long integers")
    graph = Input(column="x", name="x", type="string" if is_text else "double", unknown_share=0)
    read = [Schema({"x": found}).column("x", one) for found, one in zip(own, forms, strict=True)]
    assert len({hashing.of_rows([("x", one)], len(cells), OPTIONS).tobytes() for one in read}) == 1

    trained = data.draw(st.sampled_from(own))
    sent = json.loads(json.dumps(cells, default=str))
    expected = values.to_array(graph, sent, Schema({"x": trained}))
    for fed in (meant(trained, one, graph) for one in [*forms, *read]):
        if is_text:
            assert fed.tolist() == expected.tolist()
        else:  # A float32 keeps its own value, which is in the same bucket.
            np.testing.assert_allclose(fed, expected, rtol=1e-7 * (family == "fractions"))


@given(st.lists(st.floats(width=32, allow_nan=False), max_size=50))
def test_a_float32_is_its_shortest_decimal(numbers):
    singles = np.array([*numbers, *np.random.default_rng(0).normal(size=50)], np.float32)
    assert arrow_types.as_written(pa.array(singles)).to_pylist() == list(
        map(float, singles.astype(str))
    )


def test_a_database_interval_is_a_duration():
    span = pa.array([pa.MonthDayNano([1, 2, 5 * 10**8]), None])
    assert arrow_types.common(span).to_pylist() == [dt.timedelta(32, 0.5), None]
