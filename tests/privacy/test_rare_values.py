"""What is rare, and what stands in its place."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cellpipe.evaluation import segments
from cellpipe.fields import vocabularies
from cellpipe.fields.field import Field, read_fields, write_fields
from cellpipe.fields.recoding import coarsening
from cellpipe.preparation.privacy import quotes
from cellpipe.settings import InputSettings
from cellpipe.values import pseudonyms
from cellpipe.values.categories import Category
from helpers import fields_of, prepare, saved

OPTIONS = InputSettings()


def counted(kind, values, rows, **others):
    counts = np.column_stack([[0, 0, *rows], np.zeros(2 + len(rows), int)])
    return Field("f", kind, values=values, counts=counts, **others)


@pytest.mark.parametrize(
    ("kind", "values", "new"), [("category", ["a", "b", "c"], "d"), ("id", [7.0, 0.0, 9.0], 8.0)]
)
def test_a_published_field_lists_no_rare_value_and_gives_the_same_codes(
    kind, values, new, tmp_path
):
    write_fields(str(tmp_path / "f"), [counted(kind, values, [50, 20, 19], of_few=[0])])
    (field,) = read_fields(str(tmp_path / "f"))
    assert [value in values for value in field.values] == [False, True, False]
    assert field.encode(pa.array([*values, new, None]), OPTIONS).tolist() == [2, 3, 4, 1, 0]


def test_what_is_shown_counts_rare_values_as_others():
    field = counted("category", ["a", "b", "c"], [50, 20, 19], of_few=[0])
    shown = vocabularies.readable(field)
    assert (shown.values, shown.counts[:, 0].tolist()) == (["b"], [0, 69, 20])
    assert coarsening(field, shown).tolist() == [0, 1, 1, 2, 1]


def test_a_code_tells_nothing_of_its_ids_size():
    rows = np.repeat([30, 2], 1000)
    ids = counted("id", np.arange(2000.0).tolist(), rows, of_few=[*range(1, 1000)])
    mixed = vocabularies.shuffled(ids)
    assert vocabularies.readable(mixed).values == [0]
    assert mixed.counts[2:, 0].tolist() == rows[np.array(mixed.values, int)].tolist()
    for equally_common in np.reshape(mixed.values, (2, 1000)):
        assert abs(np.corrcoef(equally_common, np.arange(1000))[0, 1]) < 0.1


@pytest.mark.parametrize("known", [("Lyon", "01067", "Köln", "NA", "7"), ("Lyon", "aB", "Ab")])
def test_a_cell_means_the_same_value_once_that_is_hidden(known):
    field = counted("category", list(known), [20] + [1] * (len(known) - 1))
    plain = Category(known=known, written={"KÖLN": "Köln", "LYON": "Lyon"})
    hidden = plain.hidden(field.hidden.values, field.hidden.salt)
    cells = [*known, " 01067", "1067", 1067, "KÖLN", "koln", "na", "null", "7.0", 7.0, "ab", "Oslo"]
    expected = field.of_values(plain.values(cells))
    assert field.hidden.of_values(hidden.values(cells)).tolist() == expected.tolist()
    assert replace(hidden, written={}).readable == ["Lyon"]


@pytest.mark.parametrize("key", ["split.recurring=apart", "split.key=client"])
def test_clients_count_where_there_are_some_and_a_lists_rows_where_not(key, tmp_path):
    rows = np.arange(3000)
    frame = pd.DataFrame({"client": rows // 10, "y": rows // 10 % 2})
    frame["shop"] = np.where(rows < 190, "few", "many")
    frame["tags"] = np.where(rows < 19, "few|" * 8 + "many", "many")
    data = saved(frame, tmp_path / "t.csv")
    fields = fields_of(prepare(tmp_path, data, "input.lists.tags=|", "keep=shop,tags", key))
    assert vocabularies.readable(fields["shop"]).values == ["many", "few"][: 1 + ("apart" in key)]
    assert vocabularies.readable(fields["tags"]).values == ["many"]


def test_a_segment_needs_twenty_rows_or_clients():
    column = pa.array(["a"] * 40 + ["b"] * 20 + ["c"] * 19)
    assert segments.grouped("s", column, OPTIONS)[1] == ["(missing)", "(other)", "a", "b"]
    clients = np.arange(79, dtype=np.uint64) // 2
    assert segments.grouped("s", column, OPTIONS, clients)[1] == ["(missing)", "(other)", "a"]


@pytest.mark.parametrize(
    ("warning", "stored"),
    [
        (
            """"a's" holds "O'Neil", '007'. Set columns.a's.kind=number.""",
            """"a's" holds "x'xxxx", '999'. Set columns.a's.kind=number.""",
        ),
        (
            "Column 'b' holds '1/2/03'. Say which, as in --set 'columns.b.date_format=day-first'.",
            "Column 'b' holds '9/9/99'. Say which, as in --set 'columns.b.date_format=day-first'.",
        ),
    ],
)
def test_a_stored_warning_has_only_the_shapes_of_cells(warning, stored):
    assert quotes.masked(warning) == stored


def test_an_extreme_amount_is_rounded():
    assert pseudonyms.rounded_up(123_456.78, 123_456.78) == 200_000
    assert pseudonyms.rounded_up(0.3, 0.01) == 0.3
