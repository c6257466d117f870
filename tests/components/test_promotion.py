"""Champion and challenger in the registry, through the command line."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import shop
from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.evaluation.gate import Verdict
from cellpipe.preparation.splitting.sides import NO_SIDE, TEST, TRAIN, VALID, SplitPlan
from cellpipe.preparation.table import Table
from cellpipe_components.promotion import gate, recording, trial
from cellpipe_components.registry import locks, models, promotion, tracking
from cellpipe_components.steps.ingesting import raw_table
from cellpipe_components.work import Work
from helpers import (
    QUICK_FLAGS,
    champion,
    clients,
    command,
    predictions,
    prepare,
    read_json,
    runs_of,
    saved,
    succeeds,
    versions,
)

FRAME = clients(12_000)
# Trees are good after one round, so the poor model is a network alone.
WEAK = "--set", "retrain.steps=3", "--model", "cell-network", "--set", "keep_work=true"
STRONG = "--set", "retrain.steps=300"


def train(folder, frame, name, *flags):
    data = saved(frame, folder / "t.csv")
    flags = "--label", "y", "--name", name, *QUICK_FLAGS, *flags
    return command("run", data, "--out", folder / "run", *flags)


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    """The folder of a poor model, which is version 1 of "weak"."""
    folder = tmp_path_factory.mktemp("weak")
    assert "Version 1 is the new champion" in train(folder, FRAME[:6000], "weak", *WEAK).text
    return folder


@pytest.fixture
def name(weak, request):
    """A model of this test's own, whose champion is a copy of the poor one."""
    name = request.node.name[5:45]
    with tracking.connected(""):
        tracking.client().copy_model_version("models:/weak/1", name)
        tracking.client().set_registered_model_alias(name, "champion", "1")
    return name


def another(name):
    """The number of a new version: a copy of the poor model that no gate has seen."""
    with tracking.connected(""):
        source = tracking.client().get_model_version("weak", "1").source
        return models.number(tracking.client().create_model_version(name, source))


def at_the_gate(weak, name, folder, **bar):
    """The poor model's work folder, as that of a run under `name` that writes to `folder`."""
    done = Work.writing_to(str(storage.home() / "work"), str(weak / "run"))
    work = Work(str(shutil.copytree(done.uri, folder / "work")))
    options = settings.changed(done.settings, {"name": name, "gate": bar})
    work.ask(done.request.model_copy(update={"settings": options, "out": str(folder)}))
    recording.begin(work, "")
    return work


def meanwhile(monkeypatch, module, function, action):
    """Take the action just before the function's next call, as another process might."""
    original = getattr(module, function)

    def overtaken(*arguments):
        monkeypatch.setattr(module, function, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(module, function, overtaken)


def test_a_gate_that_is_overtaken_judges_again(name, weak, tmp_path, monkeypatch):
    work, ours, theirs = at_the_gate(weak, name, tmp_path), another(name), another(name)
    meanwhile(monkeypatch, trial, "compare", lambda: promotion.promote(name, theirs, True))
    assert "Version 2 is the new champion: it passed the gate" in gate.gate(work, ours)
    assert read_json(tmp_path / "verdict.json")["champion"] == theirs
    promotion.rollback(name)
    assert champion(name) == theirs


def test_a_gate_does_not_undo_a_rollback_of_its_version(name, weak, tmp_path, monkeypatch):
    def there_and_back():
        promotion.promote(name, ours, True)
        promotion.rollback(name)

    work, ours = at_the_gate(weak, name, tmp_path), another(name)
    meanwhile(monkeypatch, trial, "compare", there_and_back)
    assert "was rolled back" in gate.gate(work, ours)
    assert champion(name) == "1"
    assert [path.name for path in tmp_path.iterdir()] == ["work"]


def test_a_rollback_that_is_overtaken_changes_nothing(name, monkeypatch):
    second, third = another(name), another(name)
    promotion.promote(name, second, True)
    meanwhile(monkeypatch, promotion, "locked", lambda: promotion.promote(name, third, True))
    assert "nothing was rolled back" in command("rollback", name).text
    with tracking.connected(""):
        assert models.ROLLED_BACK not in tracking.client().get_model_version(name, second).tags
    assert champion(name) == third


def test_a_promotion_that_is_overtaken_needs_a_new_verdict(name, weak, tmp_path, monkeypatch):
    ours, theirs = another(name), another(name)
    assert "it passed" in gate.gate(at_the_gate(weak, name, tmp_path, promote="manual"), ours)
    meanwhile(monkeypatch, promotion, "locked", lambda: promotion.promote(name, theirs, True))
    assert "not against today's champion" in command("promote", name, "--version", ours).text
    assert champion(name) == theirs


def test_the_verdict_and_the_report_name_a_pair_that_was_gained(name, tmp_path):
    frame = FRAME.assign(
        y=FRAME.y ^ ((FRAME.age > 49) ^ (FRAME.city == "Lyon")) * (FRAME.index % 3 > 0)
    )
    outcome = train(tmp_path, frame, name, "--model", "cell-network").text
    assert "Pairs gained:" in outcome
    gained = read_json(tmp_path / "run/verdict.json")["pairs"]["gained"]
    assert {gained[0]["left"], gained[0]["right"]} == {"age", "city"}
    assert f"gained, as {gained[0]['now']}" in (tmp_path / "run/report.html").read_text()


def test_refusals_in_a_row_are_counted_and_may_fail_the_run(name, weak, tmp_path):
    work, first = at_the_gate(weak, name, tmp_path, min_gain=0.5, max_refusals=1), another(name)
    for _ in range(2):
        assert "in a row" not in gate.gate(work, first)
    with pytest.raises(CellpipeError, match="2 refusals in a row"):
        gate.gate(work, another(name))
    assert read_json(tmp_path / "verdict.json")["refusals"] == 2
    (run,) = runs_of(name)
    assert (run.info.status, run.data.tags["cellpipe.refusals"]) == ("FAILED", "2")
    assert run.data.tags[models.VERDICT] == "refused"
    assert "Version 3 is refused" in run.data.tags["mlflow.note.content"]


def test_a_model_without_a_champion_says_why(name, weak, tmp_path):
    gate.gate(at_the_gate(weak, name, tmp_path, min_gain=0.5), ours := another(name))
    with tracking.connected(""):
        assert "Version 2 is refused" in models.numbered(name, ours).description
        tracking.client().delete_registered_model_alias(name, "champion")
        tracking.client().set_registered_model_alias(name, "challenger", ours)
    text = command(
        "predict", f"models:/{name}@champion", weak / "t.csv", "--out", tmp_path / "s.csv"
    ).text
    assert "has no champion. The gate refused version 2: AUC is" in text
    assert f"cellpipe promote {name} --version 2 --force" in text


def tried(folder, frame, *assignments):
    """The poor model's verdict against itself on the frame."""
    work = prepare(folder, saved(frame, folder / "t.csv"), *assignments, last="profile")
    splitter, verdict = work.result("profile", "split", SplitPlan).splitter, Verdict("2", "1")
    with tracking.connected(""):
        model = models.load(models.required("weak", "champion"))
    trial.compare(verdict, model, model, raw_table(work), splitter, work.settings)
    return verdict


LATER = clients(4000, seed=2)


@pytest.mark.parametrize(
    "frame",
    [
        LATER.rename(columns={"age": "position", "score": "price"}).assign(site=1, hour=2),
        LATER.assign(age=LATER.amount + 500, score=LATER.amount + 9, amount=-5, city="A"),
    ],
    ids=["some names shared", "all names shared"],
)
def test_another_table_is_not_compared(frame, weak, tmp_path):
    with pytest.raises(CellpipeError, match="a model of another table"):
        tried(tmp_path, frame)


def test_a_table_that_gained_many_columns_and_lost_one_is_compared(weak, tmp_path):
    frame = LATER.drop(columns="city").assign(**dict.fromkeys("abcdefgh", LATER.age))
    assert tried(tmp_path, frame).figures["rows"] > 300


def test_a_handful_of_rows_or_of_clients_shows_no_drift(weak, tmp_path):
    few = LATER[:600].assign(amount=LATER.amount + 100, who=range(600))
    verdict = tried(tmp_path, few.loc[few.index.repeat(5)], "split.key=who")
    assert verdict.figures["rows"] == 5 * verdict.figures["clients"] > 200
    assert (verdict.drifted, verdict.score_psi) == ([], None)
    assert "too few to tell drift" in verdict.outcome(True)


@pytest.mark.parametrize("leaks_now", [False, True], ids=["sound", "began to leak"])
def test_the_champion_keeps_a_dropped_column_unless_it_leaks(leaks_now, weak, tmp_path):
    frame = LATER.assign(score=LATER.score + 3 * (LATER.y - 0.5) * leaks_now)
    verdict = tried(tmp_path, frame, "drop=score")
    assert ("rests on 'score', a likely leak" in verdict.outcome(True)) == leaks_now
    assert (verdict.figures["auc_difference"]["gain"] == 0) != leaks_now


def monthly(people):
    """Three rows for each, of which only the first is as it was given."""
    rows = people.assign(who=people.index).loc[people.index.repeat(3)]
    return rows.assign(amount=rows.amount + np.tile([0, 0.001, 0.002], len(people)))


def test_a_client_is_left_out_if_the_champion_knows_one_of_its_rows(weak, tmp_path):
    verdict = tried(tmp_path, monthly(FRAME[5000:8000]), "split.key=who")
    assert verdict.figures["rows"] == 3 * verdict.figures["clients"]
    assert verdict.figures["clients"] == pytest.approx(200 + 10, abs=35)
    assert not verdict.notes


def test_a_champion_that_knows_nearly_all_clients_is_not_compared(weak, tmp_path):
    verdict = tried(tmp_path, monthly(FRAME[:1000]), "split.key=who")
    assert "divided each client's rows" in verdict.outcome(True)
    assert (verdict.passed, verdict.figures) == (True, {})


def test_too_few_new_rows_are_said_to_be_so_with_the_remedy(weak, tmp_path):
    outcome = tried(tmp_path, FRAME[:600].assign(extra=1)).outcome(True)
    assert "which is too few" in outcome
    assert "--test. To use it anyway: cellpipe promote" in " ".join(outcome.split())


def test_a_champion_that_learnt_from_young_rows_does_not_lock_a_sound_model_out(weak, tmp_path):
    frame = FRAME[:1200].assign(month=np.arange(1200) // 100)
    work = prepare(tmp_path, saved(frame, tmp_path / "t.csv"), "time_column=month", last="profile")
    splitter = work.result("profile", "split", SplitPlan).splitter
    with tracking.connected(""):
        model = models.load(models.required("weak", "champion"))
    without_young = replace(splitter, cuts=[8, 9, 10], cut_sides=[TRAIN, VALID, TEST, NO_SIDE])
    for one in (splitter, without_young):
        trial.compare(
            verdict := Verdict("2", "1"), model, model, raw_table(work), one, work.settings
        )
        assert verdict.passed == ("too young" in verdict.outcome(True)) == (one is without_young)


@pytest.mark.heavy
@pytest.mark.parametrize("objective", ["binary", "regression", "multiclass"])
def test_neither_a_guess_nor_a_leak_is_the_first_champion(objective, tmp_path):
    name, random = f"earned-{objective}", np.random.default_rng(0)
    honest = FRAME[:3000].assign(y=FRAME.y + (objective != "binary") * (FRAME.index % 3 == 0))
    flags = "--objective", objective, "--model", "trees"
    shuffled = honest.assign(y=random.permutation(honest.y))
    assert "not shown to be better than chance" in train(tmp_path, shuffled, name, *flags).text
    leaking = honest.assign(after=honest.y + random.random(3000) / 2)
    text = train(tmp_path, leaking, name, *flags).text
    assert "Warning: Likely leak: 'after' gives the label away" in text
    assert champion(name) == "none"
    assert "new champion" in train(tmp_path, leaking, name, *flags, "--keep", "after").text
    assert "new champion" in train(tmp_path, leaking, name, *flags, "--drop", "after").text

    # Retraining is made to read the champion's columns, which is no word of the user's for them.
    later = saved(honest.assign(score=leaking.after), tmp_path / "later.csv")
    text = succeeds("retrain", later, "--name", name, "--out", tmp_path / "next")
    assert "is refused: it reads 'score', which gives the label away" in text


@pytest.mark.heavy
def test_an_early_champion_that_memorised_its_clients_gives_way(tmp_path):
    people = clients(1500).assign(income=np.random.default_rng(1).normal(size=1500))
    rows = people.assign(who=people.index).loc[people.index.repeat(12)]
    rows["use"] = np.random.default_rng(2).normal(size=len(rows))
    flags = "--model", "trees", "--set", "trees.rounds=600"
    train(tmp_path, rows, "memorised", *flags, "--drop", "who", "--set", "split.recurring=apart")
    assert read_json(tmp_path / "run/metrics.json")["test"]["auc"] > 0.97
    with tracking.connected(""):
        old = models.load(models.required("memorised", "champion"))
    assert "new champion" in train(tmp_path, rows, "memorised", *flags, "--key", "who").text

    # Other months of the same clients, where it recognises no row.
    later = saved(rows.assign(use=-rows.use), tmp_path / "later.csv")
    work = prepare(tmp_path, later, "split.key=who", last="profile")
    summary = old.baseline.summary.model_copy(update={"is_first_format": True})
    old, verdict = replace(old, baseline=replace(old.baseline, summary=summary)), Verdict("2", "1")
    with tracking.connected(""):
        new = models.load(models.required("memorised", "champion"))
    splitter = work.result("profile", "split", SplitPlan).splitter
    trial.compare(verdict, new, old, raw_table(work), splitter, work.settings)
    assert verdict.passed
    assert "kept no record of its clients" in verdict.outcome(True)


@pytest.mark.heavy
def test_the_clients_that_either_model_learnt_from_do_not_judge(tmp_path):
    flags = "--model", "trees", "--set", "split.key=who"
    assert "new champion" in train(tmp_path, monthly(FRAME[:2000]), "keyed", *flags).text
    later = monthly(FRAME[:3000]).assign(amount=lambda rows: rows.amount + 0.01)
    test = saved(later[3000:], tmp_path / "test.csv")
    train(tmp_path, later[:3000], "keyed", *flags, "--test", test, "--set", "gate.promote=manual")
    figures = read_json(tmp_path / "run/verdict.json")["figures"]
    assert figures["clients"] == pytest.approx(1000 + 100, abs=30)
    assert "too few" in train(tmp_path, later, "keyed", "--model", "trees", "--drop", "who").text


@pytest.mark.parametrize("has_spares", [True, False], ids=["new champion", "older champion"])
def test_a_champion_that_has_lost_an_input_is_judged_without_it(has_spares, weak, tmp_path):
    work = prepare(tmp_path, saved(FRAME.drop(columns="age"), tmp_path / "t.csv"), last="profile")
    table, split = work.result("ingest", "table", Table), work.result("profile", "split", SplitPlan)
    with tracking.connected(""):
        model = models.load(models.required("weak", "champion"))
    if not has_spares:
        summary = model.baseline.summary.model_copy(update={"spares": []})
        model = replace(model, baseline=replace(model.baseline, summary=summary))
    verdict = Verdict("2", "1")
    trial.compare(verdict, model, model, table, split.splitter, work.settings)

    is_test = split.splitter.marks(table.chunks[0]).sides == TEST
    assert "The table lacks 'age'" in verdict.outcome(True)
    assert ("cannot be recognised" in verdict.outcome(True)) != has_spares
    if has_spares:
        # Of the first half, which is the champion's own table, only its test rows may count.
        assert verdict.figures["rows"] < is_test[6000:].sum() + is_test[:6000].sum() / 5
        return
    rows = FRAME[is_test].assign(age=None)
    scores = model.predictor.predict(model.predictor.of_frame(rows))
    assert verdict.figures["champion"]["auc"] == pytest.approx(roc_auc_score(rows.y, scores))


@pytest.mark.heavy
@pytest.mark.parametrize("objective", ["binary", "regression"])
def test_columns_leave_the_table_and_the_schedule_goes_on(objective, tmp_path):
    name, frame = f"thinning-{objective}", FRAME.assign(note="n", code=FRAME.index % 3)
    flags = "--objective", objective, "--model", "lr"
    unread = "--drop", "note", "--categorical", "code", "--set", "screen.keep=3", *WEAK
    assert train(tmp_path, frame[:6000], name, *flags, *unread).status == 0
    data = saved(FRAME, tmp_path / "thin.csv")
    text = succeeds("retrain", data, "--name", name, "--out", tmp_path / "next", *STRONG)
    assert "Version 2 is the new champion" in text
    later = clients(12_000, seed=1).drop(columns="age")
    assert "The table lacks 'age'" in train(tmp_path, later, name, *flags, *STRONG).text
    assert read_json(tmp_path / "run/verdict.json")["figures"]["rows"] > 900


def test_repeating_a_run_trains_and_registers_nothing(weak):
    flags = "--label", "y", "--name", "weak", *QUICK_FLAGS, *WEAK
    text = succeeds("run", weak / "t.csv", "--out", weak / "run", *flags)
    assert "retrain   done earlier" in text
    assert "Version 1 is already the champion" in text
    succeeds("run", weak / "t.csv", "--out", weak / "run", "--fresh", *flags)
    assert versions("weak") == 1
    assert read_json(weak / "run/verdict.json")["passed"]


def test_manual_promotion_waits_and_a_rollback_holds(name, tmp_path):
    flags = "--name", name, "--out", tmp_path / "run", *STRONG
    data = saved(FRAME, tmp_path / "t.csv")
    text = succeeds("retrain", data, *flags, "--set", "gate.promote=manual")
    assert "Version 2 waits for cellpipe promote" in text
    assert champion(name) == "1"
    succeeds("promote", name)
    assert champion(name) == "2"

    succeeds("rollback", name)
    assert "Nothing to do" in succeeds("retrain", data, *flags)
    assert "was rolled back" in succeeds("retrain", data, *flags, "--force")
    assert "was rolled back" in command("promote", name).text
    assert "No earlier champion" in command("rollback", name).text
    assert champion(name) == "1"
    succeeds("promote", name, "--version", "2", "--force")
    assert champion(name) == "2"


def test_the_rows_that_judge_are_new_to_both_even_under_another_split(name, weak, tmp_path):
    test = saved(FRAME[3000:8000], tmp_path / "test.csv")
    train(tmp_path, FRAME[8000:], name, "--test", test, *STRONG)
    # Of the champion's own 3000 rows in that file, only its test rows count.
    rows = read_json(tmp_path / "run/verdict.json")["figures"]["rows"]
    assert rows == pytest.approx(2000 + 300, abs=50)


def test_the_verdict_names_the_field_that_drifted(name, tmp_path):
    later = FRAME[6000:].assign(amount=lambda frame: frame.amount * 10 + 100)
    assert "Drifted since the champion's training: 'amount'." in train(tmp_path, later, name).text
    verdict = read_json(tmp_path / "run/verdict.json")
    moved, *others = verdict["field_psi"].values()
    assert max(others) < 0.1 < 1 < moved
    assert verdict["score_psi"] > 0


def test_a_model_of_another_label_is_refused_and_needs_force(name, tmp_path):
    outcome = train(tmp_path, FRAME, name, "--positive", "0")
    assert "Version 2 is refused: the champion predicts another label" in outcome.text
    assert "was refused" in command("promote", name).text
    assert champion(name) == "1"


def test_retraining_names_a_field_that_the_data_lacks(name, tmp_path):
    data = saved(FRAME.drop(columns="age"), tmp_path / "t.csv")
    outcome = command("retrain", data, "--name", name, "--out", tmp_path / "run")
    assert "The champion needs 'age'" in outcome.text
    assert "has no champion" in command("retrain", data, "--name", "no", "--out", tmp_path).text


@pytest.mark.heavy
def test_mlflow_going_away_loses_no_step_and_moves_no_champion(
    link, mlflow_server, tmp_path, monkeypatch
):
    monkeypatch.setattr(locks, "STALE_SECONDS", 0)
    store = "--tracking-uri", link.uri
    assert "new champion" in train(tmp_path, FRAME[:6000], "outage", *store, *WEAK).text
    flags = "--name", "outage", "--out", tmp_path / "new", *store, *STRONG
    data = saved(FRAME, tmp_path / "all.csv")
    for link.breaks_at in ("model-versions/create", "set-tag", "model-versions/set-tag"):
        outcome = command("retrain", data, *flags)
        assert outcome.status == 1
        assert f"MLflow at {link.uri} failed" in outcome.text
        assert champion("outage", mlflow_server) == "1"
        assert not (tmp_path / "new/verdict.json").exists()
    link.breaks_at = None
    text = succeeds("retrain", data, *flags)
    assert "retrain   done earlier" in text
    assert (champion("outage", mlflow_server), versions("outage", mlflow_server)) == ("2", 2)
    statuses = [run.info.status for run in runs_of("outage", mlflow_server)]
    assert statuses == ["FINISHED", *["KILLED"] * 3, "FINISHED"]


def test_no_credential_is_printed_or_stored(mlflow_server, tmp_path):
    store = mlflow_server.replace("://", "://me:hunter2@")
    flags = "--tracking-uri", store, "--set", "spark.conf.spark.secret=hunter2"
    outcome = train(tmp_path, FRAME[:2000], "discreet", *flags)
    assert outcome.status == 0
    with tracking.connected(mlflow_server):
        (run,) = runs_of("discreet", mlflow_server)
        version = models.required("discreet", "champion")
        models.download(version, str(tmp_path / "registered"))
    files = [*(tmp_path / "registered").rglob("*.*"), *(tmp_path / "run").iterdir()]
    stored = b"".join(Path.read_bytes(file) for file in files)
    assert "hunter2" not in f"{outcome.text} {run.to_dictionary()} {version} {stored}"


@pytest.mark.heavy
def test_the_champion_knows_its_rows_when_a_column_becomes_a_list(tmp_path):
    data = saved(shop.visits(6000)[["age", "price", "tags", "y"]], tmp_path / "t.csv")
    flags = "--label", "y", "--name", "relisted", "--model", "lr", "--out", tmp_path, *QUICK_FLAGS
    succeeds("run", data, *flags)
    succeeds("run", data, *flags, "--set", "input.lists.tags=|")
    # The split changes with the column's meaning, so the champion has learnt most new test rows.
    compared = read_json(tmp_path / "verdict.json")["figures"]["rows"]
    assert compared < read_json(tmp_path / "metrics.json")["rows"]["test"] / 5


@pytest.mark.heavy
def test_a_challenger_goes_through_the_registry_and_is_retrained_as_itself(tmp_path):
    data, flags = (
        saved(clients(), tmp_path / "t.csv"),
        ["--name", "rival", "--out", tmp_path / "run"],
    )
    succeeds("run", data, "--label", "y", "--model", "deepfm", *flags, *QUICK_FLAGS)
    assert champion("rival") == "1"
    assert roc_auc_score(clients().y, predictions("models:/rival@champion", data, tmp_path)) > 0.7
    succeeds("retrain", saved(clients(seed=1), tmp_path / "new.csv"), *flags)
    figures = read_json(tmp_path / "run/metrics.json")
    assert (figures["model"], "dna" in figures["stages"]) == ("deepfm", False)
    assert read_json(tmp_path / "run/verdict.json")["figures"]["champion"]["auc"] > 0.7
