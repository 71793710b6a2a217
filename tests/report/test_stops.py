"""No cost is shown without what its scheme stops, under the settings that it ran with."""

import csv
import runpy
import sys
from itertools import chain

import pytest

from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.sweep import load_sweep
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.paths import ROOT
from perspective_sim.report import drawing, layout, page, typesetting
from perspective_sim.report.collection import collect
from perspective_sim.results import metrics, promises, record, tables
from perspective_sim.sweeps import points, summary

ROW = "nginx, qemu"
RELEASED = ROOT / "tests/host/released"


def as_defined(**otherwise):
    """Each scheme is today's of its name, or of the name given for it. `mine` is a user's."""

    def edit(result):
        for name, run in result.schemes.items():
            scheme = load_scheme(otherwise.get(name, "fence" if name == "mine" else name))
            own = {"policy": "mine", "stops": []} if name == "mine" else {}
            run.definition = scheme.model_dump() | own

    return edit


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_tables_of_a_run_have_it(save, tmp_path):
    save("run", fence=120, perspective=110, mine=105, edit=as_defined())
    result = record.load(tmp_path / "run")
    text = tables.render(result)
    assert "attacks stopped 0 of 27 25 of 27 27 of 27 unknown" in words(text)
    assert "run leak-test" in text
    rows = csv.DictReader(metrics.to_csv(result).splitlines())
    stopped = {row["scheme"]: row["value"] for row in rows if row["metric"] == "attacks_stopped"}
    assert stopped == {"unsafe": "0", "fence": "25", "perspective": "27"}


def test_a_released_result_has_what_its_scheme_stopped_then():
    stopped = promises.stopped(record.load(RELEASED), "perspective-static")
    assert set(stopped.missed) == {"store", "store-bypass"}


def test_a_sweeps_table_follows_an_axis_that_changes_it(save, tmp_path):
    (tmp_path / "mine.toml").write_text(
        'workloads = ["nginx"]\nschemes = ["spot", "perspective"]\n'
        'axes.hardware.transmitters = ["loads", "memory"]\n'
    )
    outcomes = []
    for point in points.expand(load_sweep(str(tmp_path / "mine.toml")), lambda _: QemuEngine()):
        value = point.settings["hardware.transmitters"]
        save(
            value, [f"hardware.transmitters={value}"], spot=105, perspective=110, edit=as_defined()
        )
        outcomes.append((point, record.load(tmp_path / value)))
    assert words(summary.render(outcomes))[3:6] == [
        "nginx loads +5.0 +10.0 (26 of 27)",
        "nginx memory +5.0 +10.0 (27 of 27)",
        "attacks stopped 5 of 27 in brackets",
    ]


def test_each_form_of_a_figure_has_it(save, charts, tmp_path):
    save("a", fence=120, perspective=110, mine=101, edit=as_defined())
    save("b", perspective=108, edit=as_defined(perspective="perspective-weak"))
    found = charts()
    chart = found["overhead"]
    rows = csv.DictReader(chart.to_csv().splitlines())
    assert [(row["series"], row["value"], row["attacks_stopped"]) for row in rows] == [
        ("fence", "20.0", "25 of 27"),
        ("perspective", "10.0", "27 of 27"),
        ("mine", "1.0", "unknown"),
        ("perspective", "8.0", "25 of 27"),
    ]
    svg = drawing.draw(chart)["svg"].decode()
    [part], [lines] = layout.parts(found["every-run"]), typesetting.pages(found["every-run"])
    table = [*chain(*part.rows[0]), *lines]
    html = page.write(collect([tmp_path]), tmp_path)[0].read_text()
    for text in (svg, " ".join(table), html):
        assert "fence (stops 25 of 27)" in text
        assert "mine (stops unknown)" in text
        assert "stops 27 of 27" in text
        assert "perspective (stops" not in text
        assert "leak-test" in text


def test_a_figure_of_one_scheme_says_it_once_or_at_each_point(save, charts):
    save("a", bookkeeping=101, perspective=110, edit=as_defined())
    save("b", ["hardware.threat_model=spectre"], perspective=108, edit=as_defined())
    found = charts()
    assert found["software-and-hardware"].note.startswith("perspective stops 27 of 27.")
    axis = found["overhead-pct-by-hardware-threat-model"]
    assert [axis.remark(row, ROW) for row in axis.rows] == ["stops 27 of 27", "stops 26 of 27"]
    assert "stops 26 of 27" in drawing.draw(axis)["svg"].decode()


def test_every_figure_of_a_schemes_cost_has_it():
    charts = [c for part in page.charts(collect([ROOT / "results"])).values() for c in part]
    of_the_baseline = ("requests", "kernel-share")
    of_studies = ("bookkeeping", "slabs", "area", "profiles", "attack-surface", "gadgets", "leaks")
    costs = [chart for chart in charts if not chart.name.startswith(of_the_baseline + of_studies)]
    assert len(costs) > 15
    assert all(promises.KEY in chart.note + chart.caption for chart in costs)


def test_the_engines_are_compared_only_under_one_setting(save, tmp_path, monkeypatch, capsys):
    def compare(folder):
        monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "gem5"), str(tmp_path / folder)])
        runpy.run_path(str(ROOT / "benchmarks/accuracy.py"), run_name="__main__")

    def on_gem5(result):
        as_defined()(result)
        result.engine = "gem5"

    save("gem5", perspective=110, edit=on_gem5)
    save("same", perspective=111, edit=as_defined())
    save("weak", perspective=108, edit=as_defined(perspective="perspective-weak"))
    compare("same")
    assert "attacks stopped 27 of 27" in words(capsys.readouterr().out)
    with pytest.raises(SystemExit):
        compare("weak")
    assert "other hardware settings" in capsys.readouterr().err
