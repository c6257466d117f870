"""People are planted in a table, and looked for in every byte that is written."""

import gzip
import io
import pickle
import re
import struct
import tempfile
import zipfile
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from cellpipe import CellClassifier
from helpers import QUICK, QUICK_FLAGS, read_json, saved, succeeds, versions

PEOPLE, ROWS = 400, 4000
NUMBERS = np.random.default_rng(0).integers(10**11, 10**12, PEOPLE)
RICHEST = 98_765_432.17
PLANTED = re.compile(rb"(?i)person\d|surname|gadget\d|loner|stranger|98765432")
FLAGS = "--label", "y", "--keep", "email,account,note,items", "--set", "input.lists.items=|"
FLAGS += "--set", "columns.note.kind=text", *QUICK_FLAGS


def surname(number):
    return "surname" + "".join("abcdefghij"[int(digit)] for digit in str(number))


def people(rows=ROWS, seed=1):
    """Each e-mail address, account, surname and item has about ten rows, and tells the label."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(3, PEOPLE))
    who, account, named = random.permuted(np.tile(np.arange(rows) % PEOPLE, (3, 1)), axis=1)
    is_late = random.random(rows) < 0.3
    logit = 2 * effects[0, who] + 2.5 * effects[1, account] + effects[2, named] + 2 * is_late
    frame = pd.DataFrame(
        {
            "email": [f"person{n}@example.org" for n in who],
            "account": NUMBERS[account],
            "note": [
                f"{surname(n)} was {'late' if late else 'here'}"
                for n, late in zip(named, is_late, strict=True)
            ],
            "items": [f"bread|gadget{n}" for n in named],
            "city": random.choice(["Oslo", "Lyon"], rows),
            "claim": np.zeros(rows),
            "client": [f"client{n}" for n in range(rows)],
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(rows) % 50, "D"),
            "y": (random.logistic(logit) > 0).astype(int),
        }
    )
    # One client has many rows, and one row says one word many times.
    own = {"email": "loner@example.org", "city": "Lonerville", "note": "loner was here", "y": 1}
    frame.loc[:79, [*own, "client"]] = [*own.values(), "client0"]
    frame.loc[80:84, ["note", "claim"]] = ["surnamez " * 9, RICHEST]
    frame.loc[85:120, "email"] = frame.email[85:121].str.upper()
    return frame


def unpacked(content):
    """The bytes, and what they hold if they are compressed."""
    yield re.sub(rb"base64,[\w+/=]+", b"", content)
    if content.startswith(b"PAR1"):
        plain = io.BytesIO()
        pq.write_table(pq.read_table(io.BytesIO(content)), plain, compression="none")
        yield plain.getvalue()
    elif content.startswith(b"\x1f\x8b"):
        yield from unpacked(gzip.decompress(content))
    elif content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for name in archive.namelist():
            yield from unpacked(archive.read(name))


def names_someone(content):
    doubles = np.append(NUMBERS, RICHEST).astype(np.float64)
    packed = np.append(NUMBERS, doubles.view(np.int64))
    as_text = {str(number).encode() for number in NUMBERS}
    for part in unpacked(content):
        words = (np.frombuffer(part, "<i8", (len(part) - at) // 8, at) for at in range(8))
        if PLANTED.search(part) or as_text.intersection(re.findall(rb"\d{12}", part)):
            return True
        if len(part) >= 16 and any(np.isin(one, packed).any() for one in words):
            return True
    return False


def telling_files(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [str(path.relative_to(folder)) for path in files if names_someone(path.read_bytes())]


def trained(folder, *flags):
    """All that is written lies under `written`."""
    data, written = saved(people(), folder / "t.csv"), folder / "written"
    words = "run", data, *FLAGS, "--key", "client", "--drop", "day", "--name", folder.name, *flags
    words += "--out", written / "run", "--work-root", written / "work"
    words += "--tracking-uri", (store := f"sqlite:///{written}/mlflow.db")
    written.mkdir()
    succeeds(*words)
    return SimpleNamespace(
        folder=folder, written=written, out=written / "run", words=words, store=store
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("people"), "--segment", "city", "--keep", "city,claim")


@pytest.fixture(scope="module")
def model(run):
    return CellClassifier.load(run.out)


def test_the_search_finds_what_is_planted():
    packed = io.BytesIO()
    pd.DataFrame({"ids": [NUMBERS[:50] * 1.0]}).to_parquet(packed, compression="zstd")
    number = int(NUMBERS[3])
    hiding = [packed.getvalue(), gzip.compress(b"PERSON7@"), f"[{number}.0]".encode()]
    hiding += [b"abc" + struct.pack(form, number) + bytes(9) for form in ("<q", "<d")]
    assert all(map(names_someone, hiding))


def test_no_file_of_a_run_the_registry_or_the_monitor_names_a_person(run, model):
    later = people(1200, seed=2)
    is_new = later.day > "2025-01-31"
    later.loc[is_new, "email"] = [f"stranger{at // 15}@example.org" for at in range(is_new.sum())]
    flags = "--time-column", "day", "--out", run.written / "monitor", "--tracking-uri", run.store
    flags += "--work-root", run.written / "work"
    succeeds("monitor", run.out, saved(later, run.folder / "later.csv"), *flags)
    assert read_json(run.written / "monitor/monitor.json")["alerts"]
    kinds = dict(zip(model.fields_.name, model.fields_.kind, strict=True))
    assert (kinds["account"], kinds["words of note"]) == ("id", "category")
    assert list(run.written.rglob("baseline-fields.parquet"))
    assert telling_files(run.written) == []
    assert "Lyon" in (run.out / "report.html").read_text()


def test_the_work_folder_keeps_nothing_of_the_table(run):
    names = {path.name for path in (run.written / "work").rglob("*") if path.is_file()}
    published = {path.name for path in run.written.rglob("artifacts/**/*")}
    records = {"key", "manifest.json", "request.json", "run.json", "plots.json", "cleared"}
    assert names - published == records


def test_onnxruntime_alone_still_gains_from_the_hidden_values(run, model):
    rows = people(1200, seed=3)[200:]
    feed = {name: rows[name].to_numpy(object) for name in ("email", "note", "city")}
    feed |= {name: rows[name].to_numpy(np.float64) for name in ("account", "claim")}
    feed["items"] = np.array(rows["items"].str.split("|").tolist(), object)
    (scores,) = onnxruntime.InferenceSession(run.out / "model.onnx").run(None, feed)
    np.testing.assert_allclose(scores, model.predict_proba(rows)[:, 1], atol=1e-6)
    assert roc_auc_score(rows.y, scores) > 0.8


@pytest.mark.filterwarnings("error:Column")
def test_a_rare_value_in_another_spelling_scores_the_same_and_is_not_new(model):
    rows = people(600, seed=3)[200:]
    respelt = rows.assign(email=" " + rows.email.str.swapcase(), note=rows.note.str.title())
    np.testing.assert_array_equal(model.predict_proba(respelt), model.predict_proba(rows))
    theirs, ours = model.explain(respelt), model.explain(rows)
    pd.testing.assert_frame_equal(*(one.filter(regex="(?<!_value)$") for one in (theirs, ours)))
    assert "(rare)" in set(theirs.reason_1_value)
    with pytest.warns(UserWarning, match="'email' is missing or new"):
        model.predict_proba(rows.assign(email="x" + rows.email)[:50])


def test_reasons_and_importances_see_the_hidden_values(model):
    shares = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert min(shares["email"], shares["account"]) > 0.1


@pytest.mark.heavy
def test_a_repeat_trains_and_registers_nothing_and_a_change_starts_again(run):
    text = succeeds(*run.words)
    assert "retrain   done earlier" in text
    assert "already the champion" in text
    assert versions(run.folder.name, run.store) == 1
    assert "done earlier" not in succeeds(*run.words, "--set", "retrain.steps=61")
    flags = "--name", run.folder.name, "--tracking-uri", run.store, "--force"
    flags += "--out", run.written / "again", "--work-root", run.written / "work"
    succeeds("retrain", saved(people(seed=5), run.folder / "more.csv"), *flags)
    assert read_json(run.written / "again/verdict.json")["field_psi"]["account"] < 0.1
    assert telling_files(run.written) == []


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["scorecard", "cell-network"])
def test_nor_does_another_model_or_its_sql(name, tmp_path):
    flags = "--model", name, "--keep", "city,claim", "--set", "columns.note.kind=category"
    run = trained(tmp_path, *flags)
    if name == "scorecard":
        query = run.written / "score.sql"
        succeeds("export", run.out, "--table", "t", "--out", query)
        succeeds("export", run.out, "--to", "pmml", "--out", card := run.written / "card.pmml")
        assert all(
            "rare:" not in one.read_text() for one in (query, card, run.out / "scorecard.csv")
        )
    assert telling_files(run.written) == []


@pytest.mark.heavy
def test_nor_does_a_comparison(tmp_path):
    flags = "--models", "lr", "--seeds", 1, "--drop", "day"
    flags += "--out", tmp_path / "written/out", "--work-root", tmp_path / "written/work"
    succeeds("compare", saved(people(), tmp_path / "t.csv"), *FLAGS, *flags)
    assert not list(tmp_path.rglob("*.parquet"))
    assert telling_files(tmp_path / "written") == []


@pytest.mark.heavy
def test_nor_does_an_estimator_which_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frame, given = people()[80:], dict(one.split("=") for one in QUICK if "hidden" not in one)
    fitted = CellClassifier(settings=given).fit(frame[["email", "account", "note"]], frame.y)
    assert fitted.metrics_["valid"]["auc"] > 0.75
    assert not list(tmp_path.glob("cellpipe-*"))
    fitted.save(tmp_path / "saved")
    assert not names_someone(pickle.dumps(fitted))
    assert telling_files(tmp_path / "saved") == []
