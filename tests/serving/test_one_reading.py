"""A row scores the same alone, in any batch and order, and by file, frame, request and SQL."""

import doctest
import json
import unicodedata
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import databases
from cellpipe import CellClassifier
from cellpipe.values import categories, dates, numbers
from cellpipe_components.score import scoring
from cellpipe_serving.server.served import Version
from databases import TABLE
from helpers import onnx_alone, saved

LEVELS = 12
BORN = pd.date_range("1941-03-02", "2003-11-28", periods=LEVELS).normalize()
SEEN = pd.date_range("2023-01-02 00:07:09", periods=LEVELS, freq="41171min")
AMOUNTS = [-1200, -3.5, 0, 7, 12.5, 950, 1234, 1234.5, 9999, 12_345.5, 250_000, 1_234_567.25]
GRAMS = [10, 50, 130, 400, 850, 990, 1000, 1130, 1250, 2500, 9000, 12_000]
CITIES = ["Lyon", "Zürich", "New York", "Oslo", "Köln", "Bern"] * 2


def each(values, *forms):
    """For each level, its spellings."""
    return [[form(value) for form in forms] for value in values]


def dated(values, *forms):
    return [[value.strftime(form) for form in forms] for value in values]


def german(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


# For each kind of column: (training's spellings, others that have one reading). A database gets the
# first, and the others of a category too.
COLUMNS = {
    "plain": (each(AMOUNTS, str), each(AMOUNTS, float, "{:,.2f}".format, "${}".format)),
    "amount": (
        each(AMOUNTS, lambda n: f"({-n:,})" if n < 0 else f"${n:,}"),
        each(AMOUNTS, float, str),
    ),
    "german": (each(AMOUNTS, german), each(AMOUNTS, float, lambda n: str(n).replace(".", ","))),
    "share": (each(range(LEVELS), "{}%".format), each(range(LEVELS), lambda n: n / 100)),
    "mass": (
        each(GRAMS, lambda n: f"{n} g" if n < 1000 else f"{n / 1000:g} kg"),
        each(GRAMS, int, "{} grams".format),
    ),
    "owner": (each([False, True] * 6, str), each([False, True] * 6, bool, int)),
    "answer": (each(["No", "Yes"] * 6, str), each([False, True] * 6, bool, lambda b: "NY"[b])),
    "born": (
        dated(BORN, "%d/%m/%Y", "%-d/%-m/%Y", "%d%b%Y", "%d-%b-%y"),
        each(
            BORN, str, pd.Timestamp.timestamp, lambda day: (day - pd.Timestamp(1899, 12, 30)).days
        ),
    ),
    "key": (each(BORN, lambda day: int(f"{day:%Y%m%d}")), dated(BORN, "%Y-%m-%d", "%d.%m.%Y")),
    "month": (dated(BORN, "%Y-%m", "%B %Y"), dated(BORN, "%Y-%m-01")),
    "seen": (
        dated(SEEN, "%m/%d/%Y %-I:%M:%S %p", "%Y-%m-%dT%H:%M:%SZ"),
        each(SEEN, lambda one: str(one.tz_localize("UTC").tz_convert("Asia/Kolkata"))),
    ),
    "zoned": (
        each(SEEN, lambda one: str(one.tz_localize("UTC").tz_convert("America/New_York"))),
        each(SEEN, str),
    ),
    "tenure": (each(SEEN - SEEN[0], str), each(SEEN - SEEN[0], pd.Timedelta.total_seconds)),
    "city": (
        each(CITIES, str),
        each(
            CITIES, str.upper, " {} ".format, lambda one: unicodedata.normalize("NFD", one.lower())
        ),
    ),
    "postcode": (each(range(1060, 1072), "{:05}".format), each(range(1060, 1072), int, float)),
    "diagnosis": (
        each(["250.01", "V27", "428", "E812"] * 3, str),
        each([250.01, "v27", 428, "e812"] * 3, lambda x: x),
    ),
    "branch": (each(range(LEVELS), "{}.50".format), each(range(LEVELS), lambda n: n + 0.5)),
}
CATEGORIES = ["answer", "city", "postcode", "diagnosis", "branch"]
MISSING = [None, "", "N/A"]


def table(levels, spellings, random):
    cells = {
        name: [random.choice(np.array(spellings(name)[level], object)) for level in levels[name]]
        for name in COLUMNS
    }
    return pd.DataFrame(cells)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Every column moves its score."""
    folder, random = tmp_path_factory.mktemp("spelt"), np.random.default_rng(0)
    levels = pd.DataFrame(random.integers(LEVELS, size=(6000, len(COLUMNS))), columns=COLUMNS)
    frame = table(levels, lambda name: COLUMNS[name][0], random)
    y = (levels % 2 * 2 + levels / 4).sum(axis=1) + random.logistic(size=len(levels)) > 40
    given = {"keep": list(COLUMNS), "derive": False, "genome.max_pairs": 1, "scan.enabled": False}
    fitted = CellClassifier("scorecard", effort=0.1, categorical=["branch"], settings=given)
    fitted.fit(frame, y).save(folder)
    assert (fitted.scorecard_.groupby("field").points.nunique()[list(COLUMNS)] > 1).all()
    return SimpleNamespace(
        folder=folder,
        frame=frame,
        scores=lambda rows: fitted.predict_proba(rows)[:, 1],
        queries={
            one: fitted.to_sql(TABLE, one, ["row"])
            for one in ["duckdb", "sqlite", "postgres", "spark"]
        },
        served=Version(str(folder / "model.onnx"), "1", "cpu"),
    )


def rows_of():
    """Lists of (a row as it is sent, the same as training's files first spelt it)."""

    def cell(name, level):
        trained, others = (spellings[level] for spellings in COLUMNS[name])
        spelt = st.sampled_from(trained + others)
        return st.tuples(spelt, st.just(trained[0])) | st.tuples(
            st.sampled_from(MISSING), st.none()
        )

    cells = {name: st.one_of(*(cell(name, at) for at in range(LEVELS))) for name in COLUMNS}
    return st.lists(st.fixed_dictionaries(cells), min_size=2, max_size=6)


def frames(rows):
    return [
        pd.DataFrame([{k: v[at] for k, v in row.items()} for row in rows], dtype=object)
        for at in (0, 1)
    ]


@pytest.mark.filterwarnings("ignore:Column", "ignore:The mean score")
@settings(max_examples=15)
@given(rows=rows_of())
def test_by_frame_file_and_request(model, rows):
    sent, clean = frames(rows)
    expected = model.scores(clean).tolist()
    assert model.scores(sent).tolist() == expected
    assert model.scores(sent[::-1]).tolist() == expected[::-1]
    assert [model.scores(sent[at : at + 1])[0] for at in range(len(sent))] == expected

    data, out = saved(sent, model.folder / "rows.csv"), model.folder / "scores.parquet"
    scoring.score(str(model.folder), str(data), str(out), "", {})
    assert pd.read_parquet(out).probability.tolist() == expected

    for part in [slice(None), slice(1)]:
        request = json.loads(json.dumps(sent[part].to_dict("list")))
        assert model.served.score(model.served.feed(request)).tolist() == expected[part]


@pytest.mark.filterwarnings("ignore:Column", "ignore:The mean score")
@pytest.mark.parametrize(
    "dialect", ["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.heavy)]
)
def test_by_sql(model, dialect, tmp_path, request):
    random = np.random.default_rng(1)
    levels = pd.DataFrame(random.integers(LEVELS, size=(300, len(COLUMNS))), columns=COLUMNS)

    def spellings(name):
        pairs = zip(*COLUMNS[name], strict=True)
        return [[*trained * 3, *others * (name in CATEGORIES), "N/A"] for trained, others in pairs]

    texts = table(levels, spellings, random).astype(str)
    # A database would give these columns types.
    typed = texts.assign(
        key=[COLUMNS["key"][0][level][0] for level in levels.key],
        german=np.take(AMOUNTS, levels.german) + 0.001,
        born=BORN[levels.born],
        answer=levels.answer % 2 == 1,
        owner=levels.owner % 2 == 1,
        postcode=levels.postcode + 1060,
    )
    for rows in [texts, typed][: 1 + (dialect != "spark")]:
        on_database = getattr(databases, f"on_{dialect}")
        scored = on_database(model.queries[dialect], rows.assign(row=rows.index), tmp_path, request)
        scores = scored.sort_values("row").probability.to_numpy()
        assert scores == pytest.approx(model.scores(rows), abs=1e-6)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize(("name", "cell"), [("plain", "a lot"), ("amount", "€5"), ("born", "soon")])
def test_the_query_stops_at_a_cell_that_it_cannot_read(model, dialect, name, cell):
    rows = model.frame[:2].assign(row=0, **{name: cell})
    with pytest.raises(Exception, match=f"{name} is not written as in training: {cell}"):
        getattr(databases, f"on_{dialect}")(model.queries[dialect], rows, None, None)


def test_the_graph_alone_knows_the_usual_spellings_of_a_category(tmp_path):
    rows = pd.DataFrame({"city": CITIES * 100, "y": [0, 1, 1] * 400})
    rows.loc[601, "city"] = "  Zürich"
    fitted = CellClassifier("lr", effort=0.1).fit(rows[["city"]], rows.y)
    fitted.save(tmp_path)
    new = pd.DataFrame({"city": ["LYON", "  Zürich", "new york", "NULL"]})
    clean = pd.DataFrame({"city": ["Lyon", "Zürich", "New York", None]})
    assert onnx_alone(tmp_path, new) == pytest.approx(fitted.predict_proba(clean)[:, 1])


@pytest.mark.parametrize("module", [categories, dates, numbers])
def test_the_examples_of_the_notations(module):
    failed, tried = doctest.testmod(module)
    assert (failed, tried > 0) == (0, True)
