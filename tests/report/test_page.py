"""report.html, in a real browser."""

from dataclasses import asdict

import pytest

import odd_table
from cellpipe.evaluation.gate import Check, Verdict
from cellpipe_components.steps import reporting
from helpers import read_json


@pytest.fixture(scope="module")
def page(run, browser):
    """The page, with each error, dialog and request in `page.events`."""
    page, uri = browser.new_page(), (run.out / "report.html").as_uri()
    page.events = []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: page.events.append(event))
    page.on("request", lambda request: request.url == uri or page.events.append(request))
    page.goto(uri)
    return page


def test_a_comparison_that_did_not_run_is_not_claimed(run):
    verdict = Verdict("2", "1", [Check("comparable", False, "another label")])
    text = reporting.page(run.work, asdict(verdict) | {"passed": False, "outcome": "Refused."})
    assert "The two could not be compared." in text
    assert "Both scored" not in text


def test_a_network_without_a_share_is_not_said_to_be_in_the_model(run, monkeypatch):
    figures = read_json(run.out / "metrics.json")
    for share in (0.0, 0.5):
        figures["members"]["network"]["share"] = share
        monkeypatch.setattr(reporting.run_folder, "read_metrics", lambda _: figures)
        assert ("has no share of the blend" in reporting.page(run.work)) == (not share)


def test_the_page_is_silent_offline_and_in_order(page):
    assert "is the new champion" in page.inner_text("#verdict")
    headings = " ".join(page.locator("h2").all_inner_texts())
    words = ["columns", "Pairs", "gene map", "each field", "How well", "Learning", "Warnings"]
    assert sorted(words, key=headings.index) == words
    for plot in ("roc", "precision-recall", "calibration", "lift", "ks", "learning-retrain"):
        assert page.locator(f"#{plot} svg").count() == 1
    assert page.events == []


def test_the_slider_goes_through_both_searches_and_marks_mutations(page, run):
    def shown(step):
        page.fill("#step", str(step))
        look = "paths => paths.map(path => path.style.fill + path.style.fillOpacity)"
        marks = [
            fill for fill in page.eval_on_selector_all("#mutations path", look) if fill != "none"
        ]
        return (
            page.inner_text("#frame"),
            tuple(page.eval_on_selector_all("#genes path", look)),
            len(marks),
        )

    frames = [shown(step) for step in range(int(page.get_attribute("#step", "max")) + 1)]
    titles, squares, marks = zip(*frames, strict=True)
    assert (titles[0], titles[-1]) == ("DNA search, step 1", "Kept by the search")
    assert len(set(squares)) == len(frames)
    assert len(squares[0]) == 8 * 9 / 2
    mutations = run.work.manifest("genome")["history"]["curves"]["mutations"]
    assert sum(count for _, count in mutations) >= sum(marks) > 0
    genome = read_json(run.out / "genome.json")
    visible = [look for look in squares[-1] if not look.endswith(")0")]
    assert len(visible) == 8 + len(genome["interactions"])
    assert page.events == []


def test_names_stay_text_and_can_be_searched(page):
    page.fill("#search", "<SCRIPT")
    assert page.locator("#columns tbody tr:visible td:first-child").all_inner_texts() == [
        odd_table.SCRIPT
    ]
    for place in ("#fields h3", "#fields td"):
        assert odd_table.SCRIPT in page.locator(place).all_text_contents()
    assert page.locator("script").count() == 2
    assert page.events == []
