"""The page, in Debian's Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from perspective_sim.cli.main import main
from perspective_sim.paths import ROOT

DRIVER = shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not DRIVER, reason="no chromedriver: ./perspective install ci")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    offline = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *offline):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as chromium:
        yield chromium


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """The report of results/, away from its figures' files."""
    out = tmp_path_factory.mktemp("report")
    assert main(["report", str(ROOT / "results"), "--out", str(out)]) == 0
    shutil.rmtree(out / "figures")
    return (out / "report.html").as_uri()


def test_the_page_shows_every_figure_by_itself(browser, reference):
    browser.get(reference)
    images = browser.find_elements(By.TAG_NAME, "img")
    assert len(images) >= 8
    assert all(image.get_property("naturalWidth") for image in images)
    assert browser.get_log("browser") == []
    links = [a.get_dom_attribute("href") for a in browser.find_elements(By.TAG_NAME, "a")]
    figures = browser.find_elements(By.TAG_NAME, "figure")
    assert links == [f"#{figure.get_dom_attribute('id')}" for figure in figures]


def test_a_figures_table_opens_and_has_the_papers_value(browser, reference):
    browser.get(reference)
    figure = browser.find_element(By.ID, "overhead")
    assert "(47.5)" not in figure.text
    figure.find_element(By.TAG_NAME, "summary").click()
    assert "(47.5)" in figure.text


def test_it_fits_a_narrow_window(browser, reference):
    browser.set_window_size(500, 800)
    browser.get(reference)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_users_text_stays_text(browser, save, tmp_path):
    markup = "<b id=injected>bold"
    save(markup, fence=markup)
    assert main(["report", str(tmp_path)]) == 0
    browser.get((tmp_path / "report.html").as_uri())
    assert not browser.find_elements(By.ID, "injected")
    assert f"{markup}: fence failed: {markup}" in browser.find_element(By.TAG_NAME, "body").text
