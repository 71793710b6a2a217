import pytest

from perspective_sim.cli.main import main
from perspective_sim.studies.area.report import AreaReport


def estimates(out, *arguments):
    assert main(["cacti", *arguments, "--out", str(out)]) == 0
    return {(each.cache, each.source): each for each in AreaReport.load(out).estimates}


def test_entries_have_the_bits_that_the_hardware_counts(tmp_path):
    found = estimates(tmp_path, "--set", "hardware.isv_entry_reach=128")
    # Valid, view id, tag, LRU and data.
    assert found["isv", "configured"].array.entry_bits == 1 + 12 + (30 - 7 - 5) + 2 + 128
    assert found["dsv", "configured"].array.entry_bits == 1 + 12 + (35 - 3 - 5) + 2 + 8
    assert found["isv", "paper-geometry"].array.entry_bits == 57


def test_the_usual_entries_have_the_papers_bits_between_them(tmp_path):
    found = estimates(tmp_path)
    assert [found[cache, "configured"].array.entry_bits for cache in ("isv", "dsv")] == [60, 50]


@pytest.mark.parametrize("change", ["--set=hardware.dsv_entries=1024", "--node=45"])
def test_more_entries_or_an_older_process_cost_more(tmp_path, change):
    usual, changed = (estimates(tmp_path, *a)["dsv", "configured"].cost for a in ([], [change]))
    assert changed.area_mm2 > 2 * usual.area_mm2
    assert changed.read_pj > usual.read_pj


def test_published_figures_stand_only_beside_their_own_process(tmp_path):
    assert ("isv", "paper-published") in estimates(tmp_path)
    assert ("isv", "paper-published") not in estimates(tmp_path, "--node=32")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("isv_ways=128", "Number of sets is too small"),
        ("isv_entries=16", "no valid data array"),
        ("dsv_entries=4", "Cache size must >=64"),
    ],
)
def test_what_cacti_cannot_build_is_refused_in_its_words(tmp_path, capsys, setting, cause):
    assert main(["cacti", "--set", f"hardware.{setting}", "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
