"""The leading figure, the breakdown of Linux's defaults, and the forms that a paper needs."""

import itertools
import re
import shutil
import subprocess

import pytest
from matplotlib.text import Text

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.paths import ROOT
from perspective_sim.report import latex, layout, page, scatter, style
from perspective_sim.report.chart import Chart
from perspective_sim.report.collection import collect


def as_defined(result):
    for name, run in result.schemes.items():
        run.definition = load_scheme(name).model_dump()


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    page.write(collect([ROOT / "results"]), out)
    return out


def test_the_frontier_has_the_schemes_that_none_beats(save, charts):
    costs = {"spot": 117, "spot-nopti": 102, "fence": 130, "stt": 103, "perspective": 105}
    save("run", **costs, **{"control-open": 100.5, "dom": "it hung"}, edit=as_defined)
    chart = charts()["comparison"]
    frontier = {point.name: point.on_frontier for point in chart.points}
    assert frontier == dict.fromkeys(("unsafe", "spot-nopti", "stt", "perspective"), True) | {
        "spot": False,
        "fence": False,
    }
    assert [chart.text(name, "needs") for name in ("spot", "stt")] == ["nothing", "new hardware"]
    assert chart.text("dom", "overhead, %") == "failed"
    assert "promising nothing: dom." in chart.caption


def test_no_name_in_the_reference_comparison_covers_another():
    [chart] = page.charts(collect([ROOT / "results"]))[page.LEADING]
    with style.settings():
        figure = scatter.figure_of(chart)
        figure.draw_without_rendering()
        boxes = [Text.get_window_extent(name) for name in figure.axes[0].texts]  # less the lines
    assert len(boxes) == len(chart.points) > 8
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_each_mitigation_costs_what_taking_it_away_gains(save, charts):
    def on_broadwell(result):
        as_defined(result)
        result.machine = load_machine("broadwell").model_dump()

    costs = {"linux-broadwell": 150, "linux-broadwell-nopti": 138, "mitigation-swapgs": 101}
    save("part", **costs, edit=on_broadwell)
    row = "broadwell, nginx, qemu"
    assert charts()["processors"].cells[row].keys() == {"page-table isolation", "the rest"}
    save("rest", **{"linux-broadwell-nopti-noverw": 108}, edit=on_broadwell)
    chart = charts()["processors"]
    assert {column: chart.text(row, column) for column in chart.columns} == {
        "page-table isolation": "12.0",
        "verw": "30.0",
        "retpolines": "7.0",
        "barriers after swapgs": "1.0",
    }


def test_no_two_looks_differ_by_colour_alone():
    for a, b in itertools.combinations(map(style.look, range(style.DISTINCT_LOOKS)), 2):
        assert a.hatch != b.hatch
        assert (a.marker, a.dashes) != (b.marker, b.dashes)


def test_every_pdf_is_as_wide_as_one_column_or_two(reference):
    names = {path.stem for path in (reference / "figures").iterdir()}
    assert len(names) > 20
    for name in names:
        pdf, csv, tex = (reference / "figures" / f"{name}.{k}" for k in ("pdf", "csv", "tex"))
        assert csv.stat().st_size and tex.stat().st_size
        for width, height in re.findall(rb"MediaBox \[ 0 0 (\S+) (\S+) \]", pdf.read_bytes()):
            assert round(float(width) / 72, 2) in (style.COLUMN_INCHES, style.PAGE_INCHES), name
            assert float(height) / 72 < 9, name


def test_a_wide_table_is_cut_and_loses_no_cell():
    cells = {f"row{r}": {f"column{c}": 100.0 * r + c for c in range(40)} for r in range(70)}
    parts = list(layout.parts(Chart("a", "", "", "name", cells, style=".0f")))
    found = {
        (row[0][0], heading[0]): cell[0]
        for part in parts
        for row in part.rows[1:]
        for heading, cell in zip(part.rows[0][1:], row[1:], strict=True)
    }
    assert found == {(r, c): f"{n:.0f}" for r, row in cells.items() for c, n in row.items()}
    assert max(sum(part.widths) for part in parts) < layout.PAGE_CHARACTERS


AWKWARD = r"[50% \input{x} a_b & $c^2$ #1 ~ 表"


def test_users_text_is_no_command_in_latex():
    text = latex.source(Chart("a", "", "", "name", {AWKWARD: {"cost": 1.0}}), "figures")
    assert r"{[50\% \textbackslash{}input\{x\} a\_b \& \$c\textasciicircum{}2\$ \#1" in text
    assert text.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_a_two_column_paper_takes_every_figure(reference):
    awkward = Chart("awkward", AWKWARD, "", "name", {AWKWARD: {AWKWARD: 1.0}, "*": {AWKWARD: 2.0}})
    (reference / "awkward.tex").write_text(latex.source(awkward, "figures"))
    inputs = (rf"\input{{{p.relative_to(reference)}}}\clearpage" for p in reference.rglob("*.tex"))
    (reference / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{graphicx,booktabs}"
        r"\setlength{\textwidth}{7in}\setlength{\textheight}{9in}\setlength{\columnsep}{0.33in}"
        r"\begin{document}" + "\n".join(inputs) + r"\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    ran = subprocess.run(command, cwd=reference, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0, ran.stdout[-2000:]
    assert "Overfull" not in ran.stdout
    assert "too large" not in ran.stdout
