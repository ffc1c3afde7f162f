"""The pages as a browser shows them."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import likely as lk
from likely.plots.report.audit_page import write_audit_page

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")

NAME = '"><img id="planted" src="planted.png">'
LABEL = "</title><script>document.title='planted'</script>"
TITLE = "<i id='planted'>{{ 1 + 1 }}</i> &amp; 日本語"
LONG = "long" * 40


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


def write_report(path, data):
    lk.fit(data, lk.normal(), by=LONG).report(path, data, title=TITLE)


def write_comparison(path, data):
    lk.compare(data | {LONG: ["plain"] * 60}, data).report(path, title=TITLE)


def write_history(path, data):
    later = {NAME: data[NAME] + 9, LONG: ["plain"] * 60}
    both = {name: [*later[name], *data[name]] for name in data}
    lk.compare(both | {"day": [1] * 60 + [2] * 60}, over="day").report(path, title=TITLE)


@pytest.mark.parametrize("write", [write_report, write_comparison, write_history])
def test_a_page_asks_for_nothing_shows_markup_as_text_and_fits_a_phone(browser, tmp_path, write):
    path = tmp_path / "page.html"
    write(path, {NAME: np.sin(np.arange(60)), LONG: [LABEL, "日本語"] * 30})
    # Without the page's own policy, so that it hides nothing that the page attempts.
    context = browser.new_context(viewport={"width": 360, "height": 700}, bypass_csp=True)
    page, requests = context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.route("**/*", lambda r: r.continue_() if r.request.url == path.as_uri() else r.abort())
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.locator("#planted, script").count() == 0
    assert page.title() == page.inner_text("h1") == TITLE
    assert NAME in page.inner_text("body")
    assert LABEL in page.inner_text("body")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert min(widths) > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_audit_sorts_and_filters_under_its_own_policy_on_a_phone(browser, tmp_path):
    x = np.sin(np.arange(30))
    model = lk.fit({NAME: x, LONG: ["plain", "日本語"] * 15})
    x[[4, 9, 12]] = 300, 2000, 40
    data = {NAME: x, LONG: [LABEL, "日本語"] + ["plain", "日本語"] * 14}
    write_audit_page(model._audit(data, 0.01, {}), tmp_path / "page.html", TITLE)
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "page.html").as_uri())

    def rows():
        return page.locator("tbody tr:visible td:first-child").all_text_contents()

    assert (page.locator("#planted").count(), page.locator("script").count()) == (0, 1)
    assert page.title() == TITLE
    assert LABEL in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.select_option("#column", NAME)
    page.select_option("#order", "value")
    assert rows() == ["12", "4", "9"]
    page.set_viewport_size({"width": 1000, "height": 700})
    for order in ["4", "9", "12"], ["12", "9", "4"]:
        page.click("details:visible th:first-child")
        assert rows() == order
    page.select_option("#column", "")
    page.fill("#text", "<SCRIPT>")
    assert rows() == ["0"]
