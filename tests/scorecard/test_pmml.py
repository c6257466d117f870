"""A scorecard's PMML against `predict`, in JPMML's evaluator."""

import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import loans
from cellpipe import CellClassifier, CellRegressor, synthetic_events
from cellpipe.errors import CellpipeError
from cellpipe.fields.field import read_fields
from cellpipe_serving.pmml import elements
from helpers import clients, command, saved, succeeds

pytestmark = pytest.mark.filterwarnings("ignore:.*(Column|mean score|Likely leak|rows differ)")


@pytest.fixture(scope="module")
def evaluated(java):
    jpmml = pytest.importorskip("jpmml_evaluator", reason="it is in the extra `bench`")
    backend = jpmml.make_backend("py4j")

    def evaluated(document, rows):
        evaluator = jpmml.make_evaluator(document.encode(), backend).verify()
        rows = rows[[one.name for one in evaluator.getInputFields()]]
        times = {
            name: rows[name].dt.strftime("%Y-%m-%dT%H:%M:%S")
            for name in rows.select_dtypes("datetime")
        }
        rows = rows.assign(**times)
        return evaluator.evaluateAll(rows.astype(object).where(rows.notna(), None), parallelism=1)

    yield evaluated
    backend.gateway.shutdown()


def agrees(evaluated, model, rows):
    scores = evaluated(model.to_pmml(), rows)
    assert "errors" not in scores, scores.errors.dropna().iloc[0]
    assert list(scores.refer) == list(model.refer(rows))
    if isinstance(model, CellRegressor):
        assert list(scores.prediction) == pytest.approx(model.predict(rows), rel=1e-5)
    else:
        assert list(scores.points) == list(model.points(rows))
        assert list(scores.probability) == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-6)
    return scores


def awkward_rows(card):
    """The table, each bin's edges and their neighbours, and missing, special or unseen values."""
    rows = card.frame.drop(columns="y").astype({"late": float, "owns": object})
    jobs = ["new", "", " ", "7.0", "NULL", "n/a", " o'BRIEN ", "<B>KÖLN</B>", "back\\ slash"]
    jobs += [unicodedata.normalize("NFD", "<b>Köln</b>"), "(other)", "(missing)"]
    parts = [rows, rows[: len(jobs)].assign(**{loans.JOB: jobs})]
    parts += [rows[:40].assign(**{name: None}).astype(rows.dtypes) for name in rows]
    for field in read_fields(f"{card.out}/fields.parquet"):
        edges = np.array(field.edges)
        if field.name == "opened":
            values = pd.to_datetime(np.r_[edges // 1, edges // 1 - 1, -3e9, 5e9], unit="s")
        elif field.name in ("late", "use", loans.INCOME):
            below = np.nextafter(edges, -np.inf)[np.abs(edges) > 1e-300]
            values = np.r_[edges, below, -0.0, loans.SPECIAL, -np.inf, np.inf]
        else:
            continue
        parts.append(rows[: len(values)].assign(**{field.name: values}))
    return pd.concat(parts, ignore_index=True).astype({"opened": "datetime64[us]"})


def test_the_document_has_the_sheets_points_and_its_names_as_text(card, tmp_path):
    succeeds("export", card.out, "--to", "pmml", "--out", out := tmp_path / "card.pmml")
    assert out.read_text() == card.model.to_pmml()
    root, sheet = ElementTree.parse(out), card.model.scorecard_
    assert float(root.find("{*}Scorecard").get("initialScore")) == sheet.points[0]
    tables = {one.get("name"): one for one in root.iterfind(".//{*}Characteristic")}
    for name, lines in sheet[1:][sheet.field_2[1:].isna()].groupby("field"):
        points = [float(one.get("partialScore")) for one in tables[name]]
        assert sorted(points) == sorted(lines.points)
    assert set(loans.JOBS) <= {one.text for one in root.iterfind(".//{*}output")}


def test_what_cannot_be_written_is_refused(card, tmp_path):
    out = "--out", tmp_path / "card"
    assert "are for SQL" in command("export", card.out, "--to", "pmml", "--keys", "a", *out).text
    assert "--table clients" in command("export", card.out, *out).text
    assert not list(tmp_path.iterdir())
    with pytest.raises(CellpipeError, match="control characters"):
        elements.ref("a\x07")
    written = elements.as_text(elements.element("a", "b\r\n", name="\t\n"))
    assert (ElementTree.fromstring(written).text, ElementTree.fromstring(written).get("name")) == (
        "b\r\n",
        "\t\n",
    )


@pytest.mark.heavy
def test_every_row_gets_its_points_also_from_an_edited_card(card, evaluated):
    rows, lines = awkward_rows(card), card.model.scorecard_.copy()
    assert lines.field_2.notna().any()
    before = agrees(evaluated, card.model, rows)
    assert {"", "late", "use", loans.JOB} < set(before.refer)

    def own(name):
        return lines.index[(lines.field == name) & lines.field_2.isna()]

    (first, second, *_), (one, other, *_) = own("use"), own(loans.JOB)
    lines.loc[first, ["below", "points"]] = lines.below[second], 33.3
    lines.loc[one, "bin"] += f", {lines.bin[other]}"
    saved(lines.drop(index=[second, other]), sheet := card.out.parent / "edited.csv")
    new = card.out.parent / "edited"
    flags = "--card", sheet, "--out", new, "--name", "edited-for-pmml"
    succeeds("revise", card.out, card.out.parent / "t.parquet", *flags)
    after = agrees(evaluated, CellClassifier.load(new), rows[-1500:])
    assert (after.points != before.points[-1500:]).mean() > 0.1


@pytest.mark.heavy
def test_a_regression_with_codes_rare_values_markers_and_an_unseen_special_value(evaluated):
    rows = clients().assign(shop=lambda rows: rows.age % 5 / 2, total=lambda rows: rows.index % 3)
    rows.loc[:9, "city"], rows.loc[10:60, "city"] = "Lonerville", "unknown"
    y = rows.pop("y") + rows.age + 20 * rows.score.fillna(2) + 9 * (rows.shop == 1.5)
    y += 9 * rows.total + 9 * rows.city.str.len() + 100
    given = {"input.missing": ["unknown"], "columns.age.special": [99]}
    model = CellRegressor("scorecard", effort=0.1, categorical=["shop"], settings=given).fit(
        rows, y
    )
    assert {"shop", "total", "city"} <= set(model.fields_.name)
    assert "loner" not in model.to_pmml().lower()
    texts = rows[:50].assign(score="unknown", shop="1.50")
    odd = [rows[:50].assign(**one) for one in ({"age": 99}, {"shop": 7}, {"city": "SAO PAULO"})]
    assert {"age", "shop"} <= set(agrees(evaluated, model, pd.concat([rows, *odd])).refer)
    agrees(evaluated, model, texts)
    assert evaluated(model.to_pmml(), texts.assign(age="old")).errors.notna().all()


@pytest.mark.heavy
def test_the_fields_of_dates_are_derived_in_the_document(evaluated):
    random = np.random.default_rng(0)
    start, span = (random.integers(*ends, 4000) for ends in [(-(10**8), 10**8), (0, 10**7)])
    X = pd.DataFrame({"opened": start, "closed": start + span}).apply(pd.to_datetime, unit="s")
    when = X["opened"].dt
    logit = 2.0 * (when.hour < 6) + 2 * (when.day_of_week > 4) + 2 * (when.day > 20) + span / 4e6
    kept = [f"{part} of opened" for part in ("hour", "weekday", "day of the month", "month")]
    kept.append("days from opened to closed")
    model = CellClassifier(
        "scorecard", effort=0.1, settings={"keep": kept, "time_column": "closed"}
    )
    model.fit(X, random.logistic(logit + when.month / 4) > 4)
    assert set(kept) <= set(model.fields_.name)
    agrees(evaluated, model, pd.concat([X, X[:9].assign(opened=pd.NaT).astype(X.dtypes)]))


@pytest.mark.heavy
def test_aggregates_are_inputs(evaluated):
    rows, payments = (one.to_pandas() for one in synthetic_events.tables(3000, each=14)[:2])
    given = {"time_column": "applied", "split.key": ["client_id"], "profile.aggregates": 8}
    model = CellClassifier(
        "scorecard", effort=0.1, settings=given | {"keep": ["last payments.channel"]}
    )
    model.fit(X := rows.drop(columns="bad"), rows.bad, related={"payments": payments})
    agrees(evaluated, model, model.features(X, related={"payments": payments}))


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        ("trees", {}, "Only a scorecard"),
        ("scorecard", {"columns.note.kind": "text"}, "cannot compute \"word '"),
        ("scorecard", {"columns.day.kind": "category"}, "of 'day' as categories"),
    ],
)
def test_a_model_that_pmml_cannot_express_is_refused(model, given, message):
    rows = clients()
    X = rows[["age"]].assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.y * (rows.age % 3), "D")
    )
    if "columns.note.kind" in given:
        X["note"] = np.where(rows.y & rows.age % 2, "was late in ", "has paid in ") + rows.city
    with pytest.raises(CellpipeError, match=message):
        CellClassifier(model, effort=0.1, settings=given).fit(X, rows.y).to_pmml()
