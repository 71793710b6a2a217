import csv

import pytest

from perspective_sim.cli.main import main
from perspective_sim.report import layout, page, typesetting
from perspective_sim.report.chart import Chart
from perspective_sim.report.collection import collect

ROW = "nginx, qemu"


def test_seeds_make_an_interval_and_a_repeat_of_one_does_not_narrow_it(save, charts):
    for seed in (1, 2, 3):
        save(f"seed-{seed}", seed=seed, bookkeeping=100 + seed, perspective=110 + seed)
    save("again", seed=3, bookkeeping=103, perspective=113)
    found = charts()
    assert found["overhead"].text(ROW, "perspective") == "12.0 ± 2.5"
    assert found["software-and-hardware"].text(ROW, "hardware") == "10.0 ± 0.0"


def test_throughput_lost_is_not_extra_time(save, charts):
    save("run", fence=125)
    found = charts()
    assert [found[name].text(ROW, "fence") for name in ("overhead", "throughput")] == [
        "25.0",
        "20.0",
    ]
    assert found["throughput"].of_paper(ROW, "fence") == 5.7


def test_another_machine_is_an_axis_and_stays_out_of_the_main_figures(save, charts):
    save("paper", perspective=110)
    for entries in (1024, 64):
        save(str(entries), [f"hardware.isv_entries={entries}"], perspective=100 + 1024 / entries)
    found = charts()
    assert found["overhead"].text(ROW, "perspective") == "10.0"
    axis = found["overhead-pct-by-hardware-isv-entries"]
    assert [(row, axis.text(row, ROW)) for row in axis.rows] == [
        *[("64", "16.0"), ("128", "10.0"), ("1024", "1.0")]
    ]


def test_results_of_another_kernel_are_kept_apart(save, charts):
    save("a", kernel="other", fence=150)
    for seed in (0, 1):
        save(f"b-{seed}", seed=seed, fence=110)
    found = charts()
    assert found["overhead"].text(ROW, "fence") == "10.0 ± 0.0"
    assert found["every-run"].text(f"{ROW}, quick, get, kernel other", "fence") == "50.0"


def test_the_heaviest_load_leads_unless_a_lighter_one_has_more_seeds(save, charts):
    save("a", fence=110)
    save("b", times=16, fence=120)
    save("c", times=2, fence=130)
    found = charts()
    assert found["overhead"].text(ROW, "fence") == "20.0"
    assert found["load-nginx-qemu"].rows == ["quick", "quick-x2", "quick-x16"]
    save("d", times=2, seed=1, fence=130)
    assert charts()["overhead"].text(ROW, "fence") == "30.0 ± 0.0"


def test_the_full_load_stands_beside_a_size_with_more_seeds_and_only_once(save, charts):
    save("full", times=600, size="paper", fence=125)
    save("elsewhere", ["l2.ways=8"], times=600, size="paper", fence=150)
    assert charts()["overhead"].rows == [ROW]
    for seed in (0, 1):
        save(f"quick-{seed}", seed=seed, fence=110)
    found, full = charts(), f"{ROW}, full load"
    assert found["overhead"].rows == found["requests"].rows == [ROW, full]
    assert found["throughput"].text(full, "fence") == "20.0"
    assert found["throughput"].of_paper(full, "fence") == 5.7


def test_kernel_shares_are_in_order_of_load(save, charts):
    for times in (16, 1, 2):
        save(f"x{times}", times=times, fence=110)
    sizes = ("quick", "quick-x2", "quick-x16")
    assert charts()["kernel-share"].rows == [f"{ROW}, {size}" for size in sizes]


def test_doubling_shows_the_worst_seed_and_hides_no_failure(save, charts):
    for seed, doubled in enumerate((111, 108)):
        save(f"light-{seed}", seed=seed, fence=110, dom=105)
        save(f"heavy-{seed}", seed=seed, times=2, fence=doubled, dom="timed out" if seed else 105)
    save("not-twice", times=3, fence=150)
    moves, row = charts()["doubling"], f"{ROW}, quick to quick-x2"
    assert moves.rows == [row]
    assert [moves.text(row, scheme) for scheme in moves.columns] == ["-2.00", "failed"]


def test_a_scheme_has_one_colour_in_every_figure(save, charts):
    save("run", **{"fence": 130, "spot": 110, "mitigation-kpti": 105, "mitigation-none": 100})
    found = charts()
    study = found["mitigations"]
    assert study.look_of("spot") == found["overhead"].look_of("spot")
    assert len(set(map(study.look_of, study.columns))) == len(study.columns) == 3


def test_one_failed_seed_fails_the_figure(save, charts, tmp_path):
    save("a", seed=1, fence=110)
    save("b", seed=2, fence="the guest panicked")
    assert charts()["overhead"].text(ROW, "fence") == "failed"
    assert page.problems(collect([tmp_path])) == ["b: fence failed: the guest panicked"]


def test_each_figure_is_a_file_too_and_a_second_report_is_the_same(save, charts, tmp_path):
    save("run", fence=125)

    def files():
        assert main(["report", str(tmp_path)]) == 0
        return {
            p.name: p.read_bytes() for p in [tmp_path / "report.html", *tmp_path.glob("fig*/*")]
        }

    first = files()
    assert {bool(chart.drawing) for chart in charts().values()} == {True, False}
    assert all(first[f"{name}.pdf"].startswith(b"%PDF") for name in charts())
    assert f'"{ROW}",fence,25.0,,6.04' in first["overhead.csv"].decode()
    assert files() == first


def test_a_long_table_keeps_every_row_and_the_papers_figure_and_its_text():
    names = [rf"$\row{n}$" for n in range(layout.LINES_A_PAGE)]
    cells, paper = {name: {"cost": 1.25} for name in names}, {names[-1]: {"cost": 3.0}}
    chart = Chart("a", "Costs", "", "scheme", cells, style=".2f", paper=paper)
    first, second = ([line.split() for line in lines] for lines in typesetting.pages(chart))
    assert first[1] == second[1] == ["scheme", "cost"]
    assert first[3:] == [[name, "1.25"] for name in names[:-1]]
    assert second[3:] == [[names[-1], "1.25", "(3.00)"]]
    assert b"/Count 2" in typesetting.typeset(chart)


def test_text_is_no_formula_in_a_spreadsheet():
    chart = Chart("a", "", "", "@row", {"=1+1": {"+column": "-text", "number": -1.0}})
    assert list(csv.reader(chart.to_csv().splitlines()))[1:] == [
        ["'=1+1", "'+column", "'-text", "", ""],
        ["'=1+1", "number", "-1.0", "", ""],
    ]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "there is no result below"), ('{"format": ', "bad JSON")]
)
def test_a_folder_with_no_whole_result_is_refused(tmp_path, capsys, content, cause):
    if content:
        (tmp_path / "result.json").write_text(content)
    assert main(["report", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


def test_a_step_of_tuning_is_a_gain_and_stays_out_of_the_main_figures(save, charts):
    save("run", fence=125, **{"tuning-none": 110, "tuning-pool": 106, "mitigation-kpti": 130})
    found = charts()
    assert found["overhead"].columns == ["fence"]
    assert found["tuning"].text(ROW, "tuning-pool") == "4.0"
    assert found["mitigations"].text(ROW, "mitigation-kpti") == "30.0"
