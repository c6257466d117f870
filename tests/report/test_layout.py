"""A scorecard's report in a real browser: on a phone, on a desk and on paper."""

import re

import pytest

import loans
import phone

A4_WIDTH = 718


@pytest.fixture
def page(card, browser):
    page = browser.new_page()
    page.goto((card.out / "report.html").as_uri())
    yield page
    page.close()


def count(page, selector, test):
    return page.eval_on_selector_all(selector, f"all => all.filter(one => {test}).length")


@pytest.mark.parametrize(
    ("width", "media"), [(390, "screen"), (1280, "screen"), (A4_WIDTH, "print")]
)
def test_nothing_is_clipped_or_broken_into_letters(page, width, media):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    broken = """cells => cells.filter(cell =>
        [...cell.childNodes].some(node => node.nodeType == 3
            && [...node.data.matchAll(/\\b\\w{2,10}\\b/g)].some(word => {
                const range = new Range();
                range.setStart(node, word.index);
                range.setEnd(node, word.index + word[0].length);
                return range.getClientRects().length > 1;
            }))).map(cell => cell.textContent)"""
    assert page.eval_on_selector_all("td, th", broken) == []
    outside = """texts => texts.filter(text => {
        const [own, plot] = [text, text.ownerSVGElement].map(one => one.getBoundingClientRect());
        return Math.max(plot.left - own.left, own.right - plot.right,
                        plot.top - own.top, own.bottom - plot.bottom) > 2;
    }).map(text => text.textContent)"""
    assert page.eval_on_selector_all("svg text", outside) == []
    if media == "print":
        is_cut = "one.scrollHeight > one.clientHeight + 1 || one.scrollWidth > one.clientWidth + 1"
        assert count(page, ".scrolling, .sideways", is_cut) == 0


def test_a_phone_keeps_row_names_and_readable_plots_and_the_slider_stays_with_its_map(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert phone.faults(page) == []
    page.locator("#fields").evaluate("one => one.scrollIntoView()")
    assert page.locator(".slider").bounding_box()["y"] < -100


def test_the_counts_of_columns_add_up(page, card):
    columns, _, lines, aside, left = map(int, re.findall(r"\d+", page.inner_text("#counts")))
    assert (columns, lines) == (card.frame.shape[1] - 1, page.locator("#columns tbody tr").count())
    assert lines - aside == left == int(page.locator("#funnel .n").first.inner_text())


def test_a_long_tables_counts_do_not_widen_a_phones_page(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.eval_on_selector_all(
        "#fields td:nth-child(2)", "cells => cells.forEach(one => one.textContent = '12,345,678')"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_top_says_what_was_trained_and_the_tables_are_there(page, card):
    about = page.inner_text("#about")
    for words in ("t.parquet", "UTC", "y is '1'", "late (up)", "Passed"):
        assert words in about
    assert page.locator("#operations dd").count() == 4
    assert page.inner_text("#weak-spots").strip()
    assert page.locator("#cutoffs tbody tr").count() == 11
    assert "<i>south</i>" in page.locator("#segments td:first-child").all_inner_texts()
    assert page.locator(".pair-points").count() == len(card.model.interactions_) > 0


def test_a_field_shows_its_real_bins_and_their_points(page, card):
    late = page.locator("#fields figure", has=page.get_by_role("heading", name="late", exact=True))
    sheet = card.model.scorecard_.query("field == 'late' and field_2.isna()")
    assert (list(sheet.bin)[-1], list(sheet.rows)[-1]) == ("(missing)", 0)
    assert float(page.inner_text("#base b")) == card.model.scorecard_.points[0]
    assert late.locator("td:first-child").all_inner_texts() == list(sheet.bin)
    assert list(map(float, late.locator("td:nth-child(5)").all_inner_texts())) == list(sheet.points)
    jobs = " ".join(page.locator("#fields td:first-child").all_inner_texts())
    assert all(job in jobs for job in loans.JOBS)


def test_the_readout_follows_the_slider_also_after_back(page):
    page.locator("#genes path").first.hover()
    last = page.inner_text("#gene")
    page.fill("#step", "0")
    assert page.inner_text("#gene") != last
    page.fill("#search", " owns ")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("frame.textContent == 'DNA search, step 1'")
    assert page.input_value("#step") == "0"
    assert page.locator("#columns tbody tr:visible td:first-child").all_inner_texts() == ["owns"]
