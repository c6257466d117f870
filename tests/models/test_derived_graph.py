"""Each derived field in ONNX, against its twin in Python and against pandas."""

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

from cellpipe.fields.field import Field
from cellpipe.fields.transforms import CYCLES, DatePart, DaysBetween, HasWord, Words
from cellpipe.models.derived_graph import MICROSOFT, Derivations
from cellpipe.settings import InputSettings
from cellpipe.values import cells, words
from cellpipe.values.dates import Date

OPTIONS = InputSettings(missing=["no note"])
KNOWN = ["refund", "возврат", "straße", "οδος", "退", "iPhone", "نعم", "हिन्दी", "7", "😀", "note"]
PIECES = [
    *KNOWN,
    "REFUND",
    "Refund",
    "reFund",
    "Возврат",
    "STRASSE",
    "ΟΔΟΣ",
    "IPHONE",
    "款",
    "no note",
]
TEXTS = st.lists(st.sampled_from([*PIECES, *" ,.\n\0'-"]) | st.text(max_size=3), max_size=9).map(
    "".join
)


def session(field):
    transform = field.transform
    nodes = Derivations("d", {name: name for name in transform.sources}, OPTIONS.missing)
    result = nodes.of(transform, field)
    kind = TensorProto.STRING if transform.reads == "string" else TensorProto.DOUBLE
    inputs = [helper.make_tensor_value_info(name, kind, ["N"]) for name in transform.sources]
    graph = helper.make_graph(
        nodes.nodes, "g", inputs, [helper.make_empty_tensor_value_info(result)]
    )
    opsets = [helper.make_opsetid(*one) for one in [("", 18), ("ai.onnx.ml", 4), (MICROSOFT, 1)]]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString())


def both(transform, **columns):
    feed = {name: cells.numbers(name, array, OPTIONS) for name, array in columns.items()}
    (graphs,) = session(Field("f", "number", transform=transform)).run(None, feed)
    np.testing.assert_array_equal(graphs, transform.apply(columns, OPTIONS).to_numpy())
    return graphs


@pytest.mark.parametrize("zone", [None, "Asia/Kathmandu", "America/St_Johns"])
@pytest.mark.parametrize("part", CYCLES)
def test_the_parts_of_a_time(part, zone):
    days = pd.Series(pd.date_range("1599-12-01", "2401-03-05", unit="us", tz="UTC"))
    ticks = np.random.default_rng(0).choice([0, -1000, 1, 3599 * 10**6, 5 * 10**10], len(days))
    times = days + pd.to_timedelta(ticks, unit="us")
    column = pa.array(times.dt.tz_convert(zone))
    expected = times.dt.day_of_week + 1 if part == "weekday" else getattr(times.dt, part)
    assert (both(DatePart("t", part), t=Date().apply("t", column, OPTIONS)) == expected).all()


@pytest.mark.parametrize("part", CYCLES)
def test_what_is_no_time_has_no_parts(part):
    assert np.isnan(both(DatePart("t", part), t=pa.array([None, np.inf, -np.inf, 1e300]))).all()


def test_days_between():
    start = pa.array(["1969-12-31T23:00Z", "1955-03-01", "2024-03-02T01:00+09:00", None])
    end = pa.array(["1970-01-01T23:00Z", "1955-02-28T23:59", "2024-03-02T16:00Z", "2024-01-01"])
    np.testing.assert_array_equal(both(DaysBetween("a", "b"), a=start, b=end), [1, -1, 1, np.nan])


def test_words():
    texts = pa.array(["A REFUND, please!", "要退款 ok", "", "Iñtërnâtiônàl-iPhone 😀"])
    assert words.split(texts).to_pylist() == [
        ["a", "refund", "please"],
        ["要", "退", "款", "ok"],
        [],
        ["iñtërnâtiônàl", "iPhone", "😀"],
    ]


LISTED = Field("f", "category", values=KNOWN, length=4, transform=Words("t", 4))
SESSIONS = {
    field: session(field)
    for field in [LISTED, *(Field("f", "number", transform=HasWord("t", word)) for word in KNOWN)]
}


@given(st.lists(TEXTS, max_size=6))
def test_words_are_the_same_in_the_graph(texts):
    columns = {"t": pa.array(texts, pa.string())}
    for field, graph in SESSIONS.items():
        (values,) = graph.run(None, {"t": np.array(texts, object)})
        if field is LISTED:
            spelt = words.spellings([*KNOWN, ""])
            codes = field.of_values([spelt.get(word, "?") for word in values.ravel()]).tolist()
            assert codes == field.codes_in(columns, OPTIONS).ravel().tolist()
        else:
            assert values.tolist() == field.values_in(columns, OPTIONS).to_pylist()
