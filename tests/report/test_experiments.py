"""Only seeds of one experiment are averaged, and no experiment takes another's place."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.studies.profile.report import Profile

ROW = "nginx, qemu"


def column(chart, scheme="perspective"):
    return {row: chart.text(row, scheme) for row in chart.rows}


def field(name, value):
    return lambda result: setattr(result, name, value)


def defined(scheme="perspective", **definition):
    return lambda result: result.schemes[scheme].definition.update(definition)


def built(*schemes, **hashes):
    def edit(result):
        for name in schemes or result.schemes:
            run = result.schemes[name]
            run.hashes = run.hashes.model_copy(update=hashes)

    return edit


def of_image(image, *command):
    def edit(result):
        result.workload, result.command = "image", [*command, *result.command]
        built(image=image)(result)

    return edit


DIFFERENCES = {
    "image": built(image="another"),
    "model": field("engine_version", "2"),
    "arguments": field("command", ["clients=8", "get=60"]),
    "statistic": field("statistic", "k-best"),
    "view": built("perspective", view="another"),
    "scheme's kernel": built("perspective", kernel="another"),
    "policy": defined(policy="fence"),
    "boot options": defined(boot_options=["pti=on"]),
    "scheme's hardware": defined(hardware={"isv_entries": 32}),
    "baseline": defined("unsafe", boot_options=["pti=on"]),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("difference", DIFFERENCES)
def test_another_experiment_is_neither_a_seed_nor_a_repeat(save, charts, difference, seed):
    save("a", perspective=110)
    save("b", seed=seed, perspective=150, edit=DIFFERENCES[difference])
    found = charts()
    assert column(found["overhead"]) == {f"{ROW}, in a": "10.0", f"{ROW}, in b": "50.0"}
    assert sorted(column(found["every-run"]).values()) == ["10.0", "50.0"]
    assert len(found["kernel-share"].rows) == 2


def test_a_new_description_or_a_pinned_baseline_makes_no_other_experiment(save, charts):
    save("a", perspective=110, edit=defined("unsafe", policy="unsafe"))

    def reworded(result):
        defined(description="in other words")(result)
        defined("unsafe", policy="unsafe", hardware={"isv_entries": 32})(result)

    save("b", seed=1, perspective=110, edit=reworded)
    assert column(charts()["overhead"]) == {ROW: "10.0 ± 0.0"}


def test_one_seed_with_two_outcomes_shows_both(save, charts):
    save("a", perspective=110)
    save("b", perspective=150)
    assert list(column(charts()["overhead"]).values()) == ["10.0", "50.0"]


def test_each_image_and_each_command_has_its_row_and_its_own_seeds(save, charts):
    for seed in (0, 1):
        save(f"one/{seed}", seed=seed, perspective=110, edit=of_image("1", "work"))
        save(f"two-{seed}", seed=seed, perspective=120, edit=of_image("2", "work"))
    save("three", perspective=130, edit=of_image("3", "work"))
    save("threads", size="paper", perspective=140, edit=of_image("1", "THREADS=4", "work"))
    rows = column(charts()["overhead"])
    assert sorted(rows.values()) == ["10.0 ± 0.0", "20.0 ± 0.0", "30.0", "40.0"]
    assert (rows["image, qemu, in one"], rows["image, qemu, in three"]) == ("10.0 ± 0.0", "30.0")


def test_runs_of_as_many_tests_keep_their_own_rows(save, charts):
    def with_tests(names):
        def edit(result):
            result.command = [f"{name}=1" for name in names]
            for run in result.schemes.values():
                run.tests = dict.fromkeys(names, run.tests["get"])

        return edit

    save("a", perspective=110, edit=with_tests("abcdefghi"))
    save("b", perspective=150, edit=with_tests("bcdefghij"))
    assert list(column(charts()["every-run"]).values()) == ["10.0", "50.0"]


@pytest.mark.parametrize("difference", ["image", "view", "policy", "baseline"])
def test_a_line_joins_no_other_experiment(save, charts, difference):
    other = DIFFERENCES[difference]
    for seed in (0, 1):
        save(f"main/{seed}", seed=seed, perspective=110, fence=120, dom=115)
    save("main/x2", times=2, perspective=111)
    save("main/64", ["hardware.isv_entries=64"], perspective=112)
    save("other/x4", times=4, perspective=150, edit=other)
    save("other/full", times=600, size="paper", perspective=150, edit=other)
    save("other/32", ["hardware.isv_entries=32"], perspective=150, edit=other)
    found = charts()
    assert next(c for name, c in found.items() if name.startswith("load-")).rows == [
        "quick",
        "quick-x2",
    ]
    assert found["overhead-pct-by-hardware-isv-entries"].rows == ["64", "128"]
    assert not any("full load" in row for row in found["overhead"].rows)


def test_each_size_has_its_own_line_along_an_axis(save, charts):
    for times in (1, 2):
        save(f"usual-{times}", times=times, perspective=100 + times, fence=120)
        save(f"small-{times}", ["hardware.isv_entries=64"], times=times, perspective=110 + times)
    axis = charts()["overhead-pct-by-hardware-isv-entries"]
    assert [list(column(axis, line).values()) for line in axis.columns] == [
        ["11.0", "1.0"],
        ["12.0", "2.0"],
    ]


def test_a_test_named_all_counts_like_any_other(save, charts):
    def with_all(result):
        result.command.append("all=60")
        for name, run in result.schemes.items():
            cycles = 100 if name == "unsafe" else 200
            times = {"cycles": cycles, "by_boot": [cycles]}
            run.tests["all"] = run.tests["get"].model_copy(update=times)

    save("run", fence=125, edit=with_all)
    found = charts()
    assert found["overhead"].text(ROW, "fence") == "62.5"
    assert found["throughput"].text(ROW, "fence") == "35.0"
    assert found["every-run"].rows == [f"{ROW}, quick, get all (test)"]


def test_two_profiles_of_one_workload_and_scheme_are_two_rows(charts, tmp_path):
    for folder, held in (("a", 10), ("b", 20)):
        (tmp_path / folder).mkdir()
        Profile(
            **{"engine": "qemu", "engine_version": "1", "machine": {}, "kernel": ""},
            **{"workload": "nginx", "command": [], "scheme": "fence", "rows_shown": 1},
            cycles=1000,
            held={"function": {"f": {"fence": held}}},
            bookkeeping={},
        ).save(tmp_path / folder)
    assert list(column(charts()["profiles"], "fence").values()) == ["10.0", "20.0"]


def test_any_folder_name_can_be_a_label(save, tmp_path):
    save("=$x$ <b>\udcff" + "n" * 230, fence=110)
    save("b", fence=150)
    assert main(["report", str(tmp_path)]) == 0
    assert "=$x$ &lt;b&gt;\\xff" in (tmp_path / "report.html").read_text()
