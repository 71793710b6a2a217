"""The page, in Debian's Chromium."""

import json
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.paths import ROOT
from perspective_sim.results import record
from perspective_sim.studies.profile.report import Profile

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
    assert links == [f"#{figure.get_dom_attribute('id')}" for figure in figures[1:]]
    assert figures[0].get_dom_attribute("id") == "comparison"


def test_a_figures_table_opens_and_has_the_papers_value(browser, reference):
    browser.get(reference)
    figure = browser.find_element(By.ID, "overhead")
    assert "(47.5)" not in figure.text
    figure.find_element(By.TAG_NAME, "summary").click()
    assert "(47.5)" in figure.text


def text_of(browser, name):
    return browser.find_element(By.ID, name).text


def press(browser, within, text):
    browser.find_element(By.XPATH, f"//*[@id='{within}']//button[text()='{text}']").click()


def test_it_fits_a_phone(browser, reference):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        browser.get(reference)
        browser.execute_script("document.querySelectorAll('details').forEach(d => d.open = true)")
        browser.execute_script("document.querySelector('#means td button').click()")
        assert "Its tests" in text_of(browser, "detail")
        assert browser.execute_script("return document.documentElement.scrollWidth") == 360
        assert browser.find_element(By.CSS_SELECTOR, "#comparison img").size["width"] < 360
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_reader_picks_and_goes_from_a_mean_to_its_causes(browser, save, tmp_path):
    def with_stacks(result):
        for name, run in result.schemes.items():
            stack = {"stack_commit": 50, "stack_held": 25 * (name == "fence")}
            run.tests["get"].counters |= stack | {"instructions": 100}

    save("paper", fence=125, dom=110, **{"control-open": 101}, edit=with_stacks)
    save("other", ["l2.ways=8"], fence=140)
    profile = Profile.load(ROOT / "tests/host/released")
    held = {"function": {"do_poll": {"other": profile.cycles // 5}}}
    own = {"workload": "nginx", "scheme": "fence", "held": held}
    own["machine"] = record.load(tmp_path / "paper").machine
    (tmp_path / "profile.json").write_text(json.dumps(profile.model_copy(update=own).document()))
    assert main(["report", str(tmp_path)]) == 0
    browser.get((tmp_path / "report.html").as_uri())

    assert "dom" in text_of(browser, "means")
    assert "control-open" not in text_of(browser, "means")
    browser.find_element(By.CSS_SELECTOR, "#explorer summary").click()
    for name in ("dom", "control-open"):
        browser.find_element(By.CSS_SELECTOR, f"input[value={name}]").click()
    assert "dom" not in text_of(browser, "means")
    assert "control-open" in text_of(browser, "means")

    press(browser, "means", "25.0")
    press(browser, "detail-tests", "get")
    assert "in get" in text_of(browser, "detail-stack")
    assert "held 0.000 0.250 total 0.500 0.750" in " ".join(
        text_of(browser, "detail-stack").split()
    )
    assert "do_poll 200.0" in " ".join(text_of(browser, "detail-profile").split())

    Select(browser.find_element(By.ID, "machine")).select_by_visible_text("l2.ways = 8")
    assert "40.0" in text_of(browser, "detail-tests")
    assert "There is none" in text_of(browser, "detail-profile")
    browser.find_element(By.CSS_SELECTOR, "#workloads input").click()
    assert "40.0" not in text_of(browser, "means")
    assert browser.get_log("browser") == []


def described(result, text):
    definition = load_scheme("fence").model_dump() | {"description": text, "family": text}
    result.schemes["fence"].definition = definition


def test_users_text_stays_text(browser, save, tmp_path):
    markup = "<b id=injected>bold"
    ending = f"</script>{markup}"
    save(markup, fence=markup, edit=lambda result: described(result, ending))
    assert main(["report", str(tmp_path)]) == 0
    browser.get((tmp_path / "report.html").as_uri())
    assert not browser.find_elements(By.ID, "injected")
    assert ending in browser.find_element(By.ID, "schemes").get_property("textContent")
    assert f"{markup}: fence failed: {markup}" in browser.find_element(By.TAG_NAME, "body").text
