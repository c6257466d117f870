"""What the command line prints."""

import pytest
from rich.console import Console
from scipy.stats import entropy

from cellpipe.preparation.funnel import Entry
from cellpipe.report import split_notes
from cellpipe_pipelines.cli import summary
from helpers import read_json


def test_long_names_that_start_alike_can_be_told_apart():
    names = ["NumberOfTimesThatTheClientWasPastDueBy" + days for days in ("30", "60")]
    console = Console(width=70, record=True)
    summary.of_profile([Entry(name, "kept", "number", 9, 0, 0.5, 0.5) for name in names], console)
    first_words = "".join(line.split()[0] for line in console.export_text().splitlines() if line)
    assert "".join(names) in first_words


def test_a_run_is_set_against_guessing_and_says_what_matters_and_what_comes_next(card):
    console = Console(width=200, record=True)
    summary.of_run(str(card.out), "models:/m/1", "It is refused: a; b. To use it: c", "", console)
    text, figures = console.export_text(), read_json(card.out / "metrics.json")
    assert f"AUC {figures['test']['auc']:.4f} (95% interval {figures['interval'][0]:.4f}" in text
    guess = entropy(card.frame.y.value_counts())
    assert figures["guessing"] == pytest.approx({"auc": 0.5, "logloss": guess}, abs=0.02)
    assert f"guessing has {figures['guessing']['logloss']:.4f}" in text
    lines = [line.strip() for line in text.splitlines()]
    assert next(line for line in lines if line[2:4] == "% ").endswith("late")
    assert "noise" not in text
    assert {"Gate        It is refused: a;", "b.", "To use it: c"} <= set(lines)
    assert f"cellpipe predict {card.out} " in text


def test_what_the_split_found_is_told_with_the_way_to_overrule_it():
    known, new = ({"auc": auc, "rows": 900, "clients": 70} for auc in (0.9, None))
    clients = {"columns": ["user"], "together": False, "known": known, "new": new}
    told = " ".join(split_notes.of({"clients": clients, "left_out": {"young": 1200, "old": 0}}))
    for words in ("0.9000 on 900 rows of 70 known ids", "split.recurring=together", "1,200 rows"):
        assert words in told
    assert "--window" not in told
