"""A table as people really save it gives the clean file's result, or a message with the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from cellpipe.errors import CellpipeError
from cellpipe.sources import decoding
from helpers import clients, fields_of, prepare, prepared, saved, statuses, warnings_of

FRAME = clients(1500)
TEXT = FRAME.to_csv(index=False)
LINES = TEXT.splitlines()
STRAY = TEXT.replace("\n", ",\n").replace(",\n", "\n", 1)
SPACED = FRAME.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", ")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return prepared(prepare(folder, saved(FRAME, folder / "t.csv")))


def with_line(place, line):
    return "\n".join([*LINES[:place], line, *LINES[place:]])


def with_cell(column, value):
    frame = FRAME.astype({column: object})
    frame.loc[700, column] = value
    return frame.to_csv(index=False)


SAME = {
    "semicolons and quotes": (FRAME.to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL), []),
    "tabs": (FRAME.to_csv(index=False, sep="\t"), []),
    "pipes": (FRAME.to_csv(index=False, sep="|"), []),
    "spaces": (FRAME.to_csv(index=False, sep=" "), ["input.separator=space"]),
    "a space after each comma": (TEXT.replace(",", ", "), []),
    "Windows line ends": (TEXT.replace("\n", "\r\n"), []),
    "old Mac line ends": (TEXT.replace("\n", "\r"), []),
    "a byte-order mark": ("\ufeff" + TEXT, []),
    "no last line end": (TEXT.rstrip(), []),
    "blank rows": ("\n" + with_line(5, "") + "\n  \n\n", []),
    "an early row of spaces": (with_line(5, "   "), []),
    "rows of empty cells": (TEXT + ",,,,\n,,,,\n", []),
    "a title": ("Clients, 2024\n\n" + TEXT, []),
    "a padded title": ("Clients,,,,\n,,,,\n" + TEXT, ["input.skip_rows=2"]),
    "a padded title, unannounced": ("Clients,,,,\nAs of March,,,,\n,,,,\n" + TEXT, []),
    "details of the export": ("# Exported: 2024-03-01\nSource,CRM\nRows,1500\n" + TEXT, []),
    "many empty rows first": (",,,,\n" * 30 + TEXT, []),
    "names of groups": ("Client,,Place,,Outcome\n" + TEXT, []),
    "an empty row and column first": (",,,,,\n" + "".join(f",{line}\n" for line in LINES), []),
    "Excel's line for the separator": ("sep=;\n" + TEXT.replace(",", ";"), []),
    "a row of units": (with_line(1, "years,EUR,,-,"), []),
    "a row of dashes": (with_line(1, "-,-,,-,"), []),
    "a row of totals": (f"{TEXT}Total,{FRAME.amount.sum():.2f},,,{FRAME.y.sum()}\n,,,,\n", []),
    "a note": (TEXT + ",,,,\nSource: core banking,,,,\n", []),
    "the header again": (with_line(700, LINES[0]), []),
    "the header again, early and marked": (with_line(4, "\ufeff" + LINES[0]), []),
    "a separator after each row": (TEXT.replace("\n", ",\n"), []),
    "a separator after each row of data": (STRAY, []),
    "a title, and a separator after each row of data": ("Clients\n" + STRAY, []),
    "a separator after the header": (TEXT.replace("\n", ",\n", 1), []),
    "too few bare separators": (with_line(700, ",,"), []),
    "a space before each quote": (SPACED, []),
    "spaces around the names": (TEXT.replace(LINES[0], " age ,amount , city,score ,y "), []),
    "a label in capitals": (TEXT.replace(",y\n", ",Y\n"), []),
    "UTF-16, unannounced": (TEXT.replace(",", "\t").encode("utf-16"), []),
    "UTF-8, announced as another": (TEXT, ["input.encoding=cp1252"]),
    "no header": ("\n".join(LINES[1:]), ["input.columns=age,amount,city,score,y"]),
    "N/A among numbers": (FRAME.to_csv(index=False, na_rep="N/A"), []),
    "a marker of its own": (FRAME.to_csv(index=False, na_rep="n.v."), ["input.missing=n.v."]),
    "decimal commas": (FRAME.to_csv(index=False, sep=";", decimal=","), []),
    "named decimal commas": (FRAME.to_csv(index=False, sep=";", decimal=","), ["input.decimal=,"]),
    "padded decimals": (FRAME.astype({"age": float}).to_csv(index=False, float_format="%.4f"), []),
    "Windows-1252": (TEXT.encode("cp1252"), ["input.encoding=cp1252"]),
    "Windows-1252, unannounced": (TEXT.encode("cp1252"), []),
    "UTF-16 without its mark": (TEXT.encode("utf-16-le"), []),
    "UTF-16": (TEXT.encode("utf-16"), ["input.encoding=utf-16"]),
    "other column order": (FRAME[FRAME.columns[::-1]].to_csv(index=False), []),
    "other row order": (FRAME.sample(frac=1, random_state=0).to_csv(index=False), []),
    "labels in any case": (
        FRAME.assign(y=np.where(FRAME.y, ["Yes", "YES"] * 750, "no")).to_csv(index=False),
        [],
    ),
}

REFUSED = {
    "a short row": (with_line(900, "1,2"), "Row #901: Expected 5 columns, got 2"),
    "a long row": (with_line(900, "1,2,3,4,5,6"), "Row #901: Expected 5 columns, got 6"),
    "an early short row": (with_line(3, "1,2"), "Row #4: Expected 5 columns, got 2"),
    "a word among numbers": (with_cell("amount", "oops"), "'amount' .* 'oops'.* input.missing"),
    "a date among numbers": (with_cell("amount", "2024-05-01"), "'amount' .* '2024-05-01'"),
    "a factor": (with_cell("amount", "12k"), "'amount' .* '12k'"),
    "spaces": (SAME["spaces"][0], "input.separator"),
    "no header": (SAME["no header"][0], "'column0'.* no header"),
    "two encodings": (TEXT.encode() + "1,2,Köln,3,0".encode("cp1252"), "input.encoding"),
    "a picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", "nor another format"),
    "a misspelt label": (TEXT.replace(",y\n", ",y_\n"), "Did you mean 'y_'"),
    "a name twice": (TEXT.replace("amount", "age"), "more than one column named 'age'"),
    "Excel's line alone": ("sep=;\n", "no data"),
    "an unclosed quote in a title": ('"Clients\n' + TEXT, "quote|input.skip_rows"),
    "nothing": ("", "no data"),
    "a header alone": (LINES[0], "no rows"),
    "half a Parquet file": (FRAME.to_parquet()[:2000], "not a whole Parquet file"),
    "too many columns": (",".join(map(str, range(20_001))), "the limit is 20,000"),
    "a huge cell": (with_cell("city", "x" * (2**20 + 1)), "'city' has a cell above the limit"),
    "a huge row": ("x" * decoding.MAX_ROW_BYTES, "row above the limit"),
}


def written(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", SAME)
def test_a_file_gives_the_clean_result(name, clean, tmp_path):
    content, assignments = SAME[name]
    assert prepared(prepare(tmp_path, written(tmp_path, content), *assignments)) == clean


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_is_refused_with_the_cause(name, tmp_path):
    content, message = REFUSED[name]
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, written(tmp_path, content))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet"])
@pytest.mark.parametrize("pattern", ["parts", "parts/p*"])
def test_parts_in_a_folder_or_a_glob(ending, pattern, clean, tmp_path):
    for number, start in enumerate(range(0, 1500, 400)):
        saved(FRAME[start : start + 400], tmp_path / f"parts/p{number}.{ending}")
    saved(FRAME[:0], tmp_path / f"parts/p9.{ending}")
    (tmp_path / "parts/_SUCCESS").touch()
    (tmp_path / "parts/README.md").write_text("Notes")
    assert prepared(prepare(tmp_path, tmp_path / pattern)) == clean


def test_parquet_that_was_gzipped_whole(clean, tmp_path):
    (tmp_path / "t.parquet.gz").write_bytes(gzip.compress(FRAME.to_parquet()))
    assert prepared(prepare(tmp_path, tmp_path / "t.parquet.gz")) == clean


def test_a_cut_off_gzip_file_is_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(TEXT.encode())[:-500])
    with pytest.raises(CellpipeError, match="cannot be read"):
        prepare(tmp_path, tmp_path / "t.csv.gz")


def test_hive_partitions_arrive_as_a_field(clean, tmp_path):
    FRAME.to_parquet(tmp_path / "hive", partition_cols=["city"], index=False)
    assert prepared(prepare(tmp_path, tmp_path / "hive")) == clean


def test_a_saved_pandas_index_is_no_field(clean, tmp_path):
    FRAME.set_axis(np.arange(1500) ** 2).to_parquet(tmp_path / "t.parquet")
    assert prepared(prepare(tmp_path, tmp_path / "t.parquet")) == clean


def test_a_part_without_a_column_is_named(tmp_path):
    saved(FRAME, tmp_path / "parts/a.csv")
    saved(FRAME.drop(columns="city"), tmp_path / "parts/b.csv")
    with pytest.raises(CellpipeError, match=r"b\.csv has no column 'city'"):
        prepare(tmp_path, tmp_path / "parts")


def test_a_word_outside_the_sample_is_still_refused(tmp_path):
    valid = written(tmp_path, with_cell("amount", "oops"))
    with pytest.raises(CellpipeError, match="'amount' is mostly numbers but also holds 'oops'"):
        prepare(tmp_path, saved(FRAME, tmp_path / "t.csv"), valid=valid)


@pytest.mark.parametrize(
    ("values", "message"),
    [(["1", "2", "3"] * 9 + ["many"], "mostly numbers"), (["01/02/2024", "03/02/2024"], "dates")],
)
def test_a_doubtful_category_comes_with_a_warning(values, message, tmp_path):
    work = prepare(tmp_path, saved(FRAME.assign(x=np.resize(values, 1500)), tmp_path / "t.csv"))
    assert fields_of(work)["x"].kind == "category"
    assert message in warnings_of(work)


def test_quoted_cells_may_hold_separators_and_line_ends(tmp_path):
    frame = FRAME.assign(city=FRAME.city.replace("Oslo", 'Oslo,\n"Norway"'))
    work = prepare(tmp_path, saved(frame, tmp_path / "t.csv"))
    assert 'Oslo,\n"Norway"' in fields_of(work)["city"].values


def test_every_dropped_field_has_its_reason(tmp_path):
    frame = FRAME.assign(
        same=1,
        blank=np.nan,
        row=range(1500),
        key=[f"k{row}" for row in range(1500)],
        score_again=FRAME.score,
        noise=np.random.default_rng(1).normal(size=1500),
        records=[{"a": 1}] * 1500,
        private=FRAME.age + 1,
    )
    work = prepare(tmp_path, saved(frame, tmp_path / "t.parquet"), "drop=private", "profile.keep=4")
    assert statuses(work) == dict.fromkeys(["age", "amount", "city", "score"], "kept") | {
        "same": "constant",
        "blank": "empty",
        "row": "unique id",
        "key": "unique id",
        "score_again": "duplicate of score",
        "noise": "low IV",
        "records": "unsupported type",
        "private": "dropped by request",
    }


def test_a_forced_field_takes_a_place_whatever_its_iv(tmp_path):
    data = saved(FRAME.assign(row=range(1500)), tmp_path / "t.csv")
    assert set(fields_of(prepare(tmp_path, data, "keep=row", "profile.keep=2"))) == {"row", "age"}


def test_a_field_that_gives_the_label_away_is_named(tmp_path):
    frame = FRAME.assign(closed_on=np.where(FRAME.y, "2024-05-01", ""))
    warnings = warnings_of(prepare(tmp_path, saved(frame, tmp_path / "t.csv")))
    assert warnings.count("Likely leak") == 1
    assert "'closed_on'" in warnings


def test_categories_past_the_limit_become_other(tmp_path):
    work = prepare(tmp_path, saved(FRAME, tmp_path / "t.csv"), "profile.max_categories=2")
    assert len(fields_of(work)["city"].values) == 2
    assert "'city' fills profile.max_categories" in warnings_of(work)


def test_whole_numbers_become_ids_only_when_their_order_means_nothing(tmp_path):
    random = np.random.default_rng(0)
    shop, price = random.integers(0, 300, (2, 20_000))
    logit = random.normal(size=300)[shop] + (price - 150) / 100
    frame = pd.DataFrame({"shop": shop, "price": price, "y": random.logistic(logit) > 0})
    fields = fields_of(prepare(tmp_path, saved(frame, tmp_path / "t.csv")))
    assert (fields["shop"].kind, fields["price"].kind) == ("id", "number")


@pytest.mark.parametrize(
    ("negative", "positive", "assignments"),
    [
        ("no", "yes", []),
        ("false", "TRUE", []),
        ("-1", "1", []),
        ("0.0", "1.0", []),
        ("stay", "churn", ["positive=churn"]),
        ("1", "0", ["positive=0.0"]),
        ("EU", "NA", ["positive=NA"]),
    ],
)
def test_labels(negative, positive, assignments, clean, tmp_path):
    data = saved(FRAME.assign(y=np.where(FRAME.y, positive, negative)), tmp_path / "t.csv")
    assert prepared(prepare(tmp_path, data, *assignments)) == clean


@pytest.mark.parametrize(
    ("values", "assignments", "message"),
    [
        (["a", "b"], [], "'a', 'b'.*--positive"),
        (["a", "b"], ["positive=c"], "'a', 'b'.*cannot be 'c'"),
        (["0", "1", "2"], [], "more than two values: '0', '1', '2'"),
        (["1"], [], "only one class"),
        (["1", ""], [], "only one class"),
        ([""], [], "no values"),
    ],
)
def test_labels_that_cannot_be_used(values, assignments, message, tmp_path):
    data = saved(FRAME.assign(y=np.resize(values, 1500)), tmp_path / "t.csv")
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, data, *assignments)


def test_rows_without_a_label_are_dropped_and_counted(clean, tmp_path):
    frame = pd.concat([FRAME, clients(70, seed=1).assign(y=np.nan)])
    work = prepare(tmp_path, saved(frame, tmp_path / "t.csv"))
    assert prepared(work) == clean
    assert "70 rows have no label" in warnings_of(work)


@pytest.mark.parametrize(
    ("labels", "message"),
    [("high", "'high' is not one"), (3.0, "does not vary"), (np.inf, "infinite")],
)
def test_a_label_that_cannot_be_regressed_is_explained(tmp_path, labels, message):
    with pytest.raises(CellpipeError, match=message):
        prepare(
            tmp_path, saved(clients().assign(y=labels), tmp_path / "t.csv"), "objective=regression"
        )
