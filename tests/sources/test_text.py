"""The cells that are found in a text file: none is garbled, and no row of data is lost."""

import pytest

from cellpipe.settings import InputSettings
from cellpipe.sources import decoding, table_files

ROWS = [[f"Name{n}", str(30 + n), f"{100 + 7 * n}.5"] for n in range(12)]
TEXT = "name,age,amount\n" + "".join(f"{','.join(row)}\n" for row in ROWS)


@pytest.fixture
def rows_in(tmp_path):
    def read(content, known=(), is_inherited=False, **settings):
        (path := tmp_path / "t.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        (file,) = table_files.find(str(path), InputSettings(**settings), known, is_inherited)
        batches = (
            [one.to_pylist() for one in batch.values()] for batch in file.batches(file.names)
        )
        return [file.names, *(list(row) for batch in batches for row in zip(*batch, strict=True))]

    return read


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Köln|São Paulo|12 €|O\u2019Brien"),
        ("cp1252", "£5.20|£1200"),
        ("cp1252", "Hélène|Tom"),
        ("cp1250", "Łódź|Kraków|Gdańsk"),
        ("cp1250", "Plzeň|Přerov|Třebíč"),
        ("cp1251", "Москва|Казань"),
        ("cp932", "東京|さくら①"),
        ("utf-8-sig", "Köln|東京"),
        ("utf-16", "Köln|東京"),
        ("utf-16-be", "Köln|東京"),
    ],
)
def test_an_encoding_needs_no_setting(encoding, words, rows_in):
    rows = [["n", "city"], *(["1", word] for word in words.split("|") * 3)]
    assert rows_in("\r\n".join(map(";".join, rows)).encode(encoding)) == rows


def test_the_first_accent_and_the_footer_may_lie_in_later_blocks(rows_in, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ROW_BYTES", 64)
    found = rows_in(f"{TEXT}Müller,1,2\n\nSource: the bank\n".encode("cp1252"))
    assert found[1:] == [*ROWS, ["Müller", "1", "2"]]


def test_a_setting_names_the_code_page(rows_in):
    assert rows_in("a,b\n1,Győr\n".encode("cp1250"), encoding="cp1250")[1] == ["1", "Győr"]


@pytest.mark.parametrize(
    "footer",
    [
        "Total,426,1668\n",
        "Total,,1668.00\n,,\n",
        'Summe,35.5,"$1,668.00"\n',
        "Yhteensä,426,1668\n",
        ",426,1668\n",
        "Total,426,1668\nAverage,35.5,139\n\nSource: the bank\n",
        "\n(12 rows affected)\n",
        "(12 rows)\n",
        "Source: the bank,,\n",
        ",,\nFigures are provisional,,\nAda,,\n",
        ",,\nSource:,the bank,\n",
        '\n"Note: gross,\nand unaudited",,\n',
        "\nMade by Ada, Bob, Eve, and Joe\n",
    ],
)
def test_totals_and_notes_are_passed_over(footer, rows_in):
    assert rows_in(TEXT + footer)[1:] == ROWS


@pytest.mark.parametrize(
    ("end", "cells"),
    [
        ("Sum,42,139\n", ["Sum", "42", "139"]),
        ("Total,,\n", ["Total", "", ""]),
        ("Mean,35,99\n", ["Mean", "35", "99"]),
        ("Rich,99,1668\n", ["Rich", "99", "1668"]),
        ("Sum,42,0\nTotal,468,1668\n", ["Sum", "42", "0"]),
        ("\nAnn Lee,,\n", ["Ann Lee", "", ""]),
        ("Juan de la Cruz,,\n", ["Juan de la Cruz", "", ""]),
        ("\nSource: Ltd,42,\n", ["Source: Ltd", "42", ""]),
        ('"A\n\nNote: b",42,1\n', ["A\n\nNote: b", "42", "1"]),
    ],
)
def test_a_last_row_of_data_is_kept(end, cells, rows_in):
    assert rows_in(TEXT + end)[1:] == [*ROWS, cells]


@pytest.mark.parametrize(
    "text",
    [
        "review\nfine\n\nNote: not at all what I ordered\ngood\n",
        "review,n\nit came on time at last,1\nRe: my order,\n",
        "risk,flag,y\n" + "low,1,1\n" * 12 + "high,0,0\nAverage,1,1\n",
        "name,children,amount\na,1,5\nb,1,5\nSum,2,5\n",
    ],
)
def test_rows_that_only_resemble_a_footer_are_kept(text, rows_in):
    assert rows_in(text) == [line.split(",") for line in text.splitlines() if line]


def test_a_first_client_with_unknown_numbers_is_no_row_of_units(rows_in):
    assert len(rows_in(TEXT.replace("\n", "\nAnn,unknown,unknown\n", 1))) == 2 + len(ROWS)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Loans\ny\n1\n0\n", [["y"], ["1"], ["0"]]),
        ("y\n1,5\n\n(1 row affected)\n", [["y"], ["1,5"]]),
        ("Source,CRM\n\nage,y\n30,1\n", [["age", "y"], ["30", "1"]]),
        ("Y\ncity;y\nOslo;no\n", [["city", "y"], ["Oslo", "no"]]),
        ("Sales,,\n2023,2024,y\n1,2,0\n", [["2023", "2024", "y"], ["1", "2", "0"]]),
        ("1;y\n2;n\n3;y\n", [["column0", "column1"], ["1", "y"], ["2", "n"], ["3", "y"]]),
        ("t,y\na|y|b|c,1\nd,0\n", [["t", "y"], ["a|y|b|c", "1"], ["d", "0"]]),
        ("a;b\n1,5;2,5\n", [["a", "b"], ["1,5", "2,5"]]),
    ],
)
def test_the_header_of_a_narrow_table(text, rows, rows_in):
    assert rows_in(text, ["y"]) == rows


@pytest.mark.parametrize("title", ["", "March\n", "Loans\nMarch\n"])
def test_trainings_skipped_rows_take_no_data_from_a_file_without_a_header(title, rows_in):
    text = title + TEXT.partition("\n")[2]
    assert rows_in(text, is_inherited=True, skip_rows=2, header=False)[1:] == ROWS
