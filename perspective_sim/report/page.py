"""report.html, and each of its figures as files."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from perspective_sim.files import write_whole
from perspective_sim.report import (
    comparison,
    cost_charts,
    drawing,
    explorer,
    labels,
    latex,
    load_charts,
    security_charts,
    study_charts,
    style,
    view_charts,
)
from perspective_sim.report.chart import Chart
from perspective_sim.report.collection import Collection
from perspective_sim.report.typesetting import typeset
from perspective_sim.results.metrics import other_baselines
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import CONFIDENCE
from perspective_sim.results.report import Report, make_folder
from perspective_sim.version import __version__

FILE_NAME = "report.html"
FIGURES = "figures"
LONGEST_NAME = 100  # of a figure's files, which may have a folder's in it
HERE = Path(__file__).parent
LEADING = "Comparison"
SECTIONS: dict[str, Sequence[Callable[[Collection], Iterator[Chart]]]] = {
    LEADING: (comparison.leading,),
    "Cost": (
        cost_charts.overhead,
        cost_charts.lebench,
        cost_charts.servers,
        cost_charts.software_and_hardware,
        cost_charts.unknown_memory,
        comparison.further,
    ),
    "Causes": (
        view_charts.holds,
        view_charts.hit_rates,
        view_charts.sensitivity,
        view_charts.bookkeeping,
        view_charts.slabs,
        view_charts.area,
    ),
    "Studies": (
        study_charts.processors,
        study_charts.mitigations,
        study_charts.tuning,
        study_charts.profiles,
    ),
    "Security": (security_charts.attack_surface, security_charts.gadgets, security_charts.leaks),
    "Runs": (load_charts.doubling, load_charts.overhead_by_load, cost_charts.every_run),
}


def charts(found: Collection) -> dict[str, list[Chart]]:
    """By section, those that have data, each with a name of its own that suits a file."""
    sections, taken = dict[str, list[Chart]](), set[str]()
    schemes = list(dict.fromkeys(name for series in found.main() for name in series.defences))
    keyed = schemes[: style.DISTINCT_LOOKS]
    for section, makers in SECTIONS.items():
        for chart in (chart for make in makers for chart in make(found) if chart.rows):
            stem = re.sub(r"[^a-z0-9]+", "-", chart.name.lower())[:LONGEST_NAME]
            numbered = (f"{stem}-{number}" for number in count(2))
            name = next(each for each in chain([stem], numbered) if each not in taken)
            taken.add(name)
            sections.setdefault(section, []).append(replace(chart, name=name, keyed=keyed))
    return sections


def problems(found: Collection) -> list[str]:
    results, reports = found.results.items(), found.reports
    failed = [f"{n}: {s} failed: {e}" for n, each in results for s, e in each.failures.items()]
    return failed + [f"{name}: {text}" for name, each in reports for text in each.problems()]


def _sources(found: Collection) -> list[tuple[str, str, Result | Report]]:
    """Each file, after its folder and what the page calls it."""
    names = {folder: each.name for each in found.series for folder in each.folders}
    results = [(folder, names[folder], each) for folder, each in found.results.items()]
    return [*results, *((folder, each.FORMAT, each) for folder, each in found.reports)]


def _files_of(chart: Chart) -> dict[str, bytes]:
    """By their suffix."""
    drawn = drawing.draw(chart) if chart.drawing else {"pdf": typeset(chart)}
    texts = {"csv": chart.to_csv(), "tex": latex.source(chart, FIGURES)}
    return drawn | {kind: text.encode() for kind, text in texts.items()}


def _render(found: Collection, sections: dict[str, list[Chart]], svgs: dict[str, bytes]) -> str:
    script = (HERE / "explorer.js").read_text(encoding="utf-8")
    drawn = (chart for section in sections.values() for chart in section if chart.drawing)
    templates = Environment(
        loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html.jinja").render(
        leading=sections.get(LEADING, []),
        sections={name: section for name, section in sections.items() if name != LEADING},
        images={name: base64.b64encode(svg).decode() for name, svg in svgs.items()},
        for_a_phone={
            chart.name: base64.b64encode(drawing.for_a_phone(chart)).decode()
            for chart in sections.get(LEADING, [])
            if chart.drawing
        },
        narrow={chart.name for chart in drawn if drawing.width_of(chart) == style.COLUMN_INCHES},
        explored=explorer.data_of(found) if found.series else None,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        problems=problems(found),
        sources=_sources(found),
        baselines=other_baselines(found.results.values()),
        machine=labels.machine_name(found.main_changes()),
        confidence=f"{CONFIDENCE:.0%}",
        version=__version__,
    )


def write(found: Collection, out: Path) -> list[Path]:
    """Gives the files, the page first."""
    sections = charts(found)
    made = {chart.name: _files_of(chart) for section in sections.values() for chart in section}
    svgs = {name: kinds["svg"] for name, kinds in made.items() if "svg" in kinds}
    files = {FILE_NAME: _render(found, sections, svgs).encode(errors="replace")} | {
        f"{FIGURES}/{name}.{kind}": content
        for name, kinds in made.items()
        for kind, content in kinds.items()
    }
    make_folder(out / FIGURES)
    for name, content in files.items():
        write_whole(out / name, content)
    return [out / name for name in files]
