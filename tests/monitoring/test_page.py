"""monitor.html in a real browser."""

import pytest

import loans
import phone
from cellpipe_components.registry import models, promotion, tracking
from helpers import monitored, read_json, saved, succeeds

SCRIPT = "<script>document.title='run'</script><img src=x>"


@pytest.fixture(scope="module")
def folder(card, tmp_path_factory):
    """Its model has a second version, which was the champion until it was rolled back."""
    folder, frame = tmp_path_factory.mktemp("page"), loans.dated(8000, months=4)
    frame.loc[frame.day.dt.month >= 3, loans.INCOME] *= 100
    frame.loc[(frame.day.dt.month == 1) & (frame.index % 5 == 0), loans.JOB] = SCRIPT
    with tracking.connected(""):
        first = models.required(card.name, models.CHAMPION)
        for _ in range(2):
            tracking.client().copy_model_version(models.uri(first), "paged")
    for version in (1, 2):
        promotion.promote("paged", version, force=True)
    succeeds("rollback", "paged")
    data = saved(frame.rename(columns={"region": SCRIPT}), folder / "t.parquet")
    monitored("models:/paged@champion", data, folder, "--by", SCRIPT)
    return folder / "out"


@pytest.fixture
def page(folder, browser):
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((folder / "monitor.html").as_uri())
    yield page
    page.close()
    assert len(asked) == 1


def test_it_opens_with_what_is_wrong_since_when_and_why(page):
    assert "since 2025-03" in page.inner_text("#verdict")
    assert page.locator("#open").bounding_box()["y"] < 200
    assert f"The mean score was moved most by {loans.INCOME} (-" in page.inner_text("#open")
    assert "is outside its usual range" in page.inner_text("#open")
    assert "in 2025-01" in page.inner_text("#ended")
    assert page.locator("#periods tbody tr").count() == 4


def test_it_shows_each_versions_verdict_and_when_it_served(page):
    second, first = page.locator("#versions tbody tr").all_inner_texts()
    assert ("It was rolled back." in second, second.count(" to "), "now" in second) == (
        True,
        1,
        False,
    )
    assert ("Passed" in first, first.count(" to "), first.strip().endswith("to now")) == (
        True,
        2,
        True,
    )


def test_users_text_stays_text(page):
    assert page.title() == "cellpipe: monitoring paged"
    assert page.locator("script, img, #segments i").count() == 0
    assert SCRIPT in page.inner_text("#segments thead")
    assert "<script>document.title=" in page.inner_text("#ended")
    assert "<i>south</i>" in page.locator("#segments .segment").all_inner_texts()
    assert loans.JOB in page.locator("#drift td:first-child").all_inner_texts()


@pytest.fixture(scope="module")
def calm(card, tmp_path_factory):
    """A run's folder, whose last month has no labels yet, and whose first has only some."""
    folder, frame = tmp_path_factory.mktemp("calm"), loans.dated(3000, months=3)
    frame.loc[(frame.day.dt.month == 3) | (frame.index < 500), "y"] = None
    monitored(card.out, saved(frame, folder / "t.parquet"), folder)
    return folder / "out"


def test_a_calm_page_claims_no_more_than_was_checked(calm, browser):
    page = browser.new_page()
    page.goto((calm / "monitor.html").as_uri())
    assert "No month has an alert. In 1 of the 3 months (2025-03)" in page.inner_text("#verdict")
    assert "Shaded" not in page.inner_text("body")
    assert f", version {page.locator('#versions td').first.inner_text()}," in page.inner_text("dl")
    first = read_json(calm / "monitor.json")["periods"][0]
    assert f"{first['labelled_mean_score']:.1%}" in page.locator("#periods tr").last.inner_text()


@pytest.mark.heavy
@pytest.mark.parametrize("width", [390, 1280])
def test_both_pages_fit_the_screen_with_and_without_alerts(folder, calm, card, run, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    monitors = [one / "monitor.html" for one in (folder, calm)]
    for path in (*monitors, card.out / "report.html", run.out / "report.html"):
        page.goto(path.as_uri())
        assert phone.faults(page) == [], path
        assert ("Shaded periods" in page.inner_text("body")) == (path == monitors[0])
