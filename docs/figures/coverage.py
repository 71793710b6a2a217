"""Which attacks the schemes stop, today and in the stored timings, and what that costs."""

from pathlib import Path

from perspective_sim.config import promises
from perspective_sim.config.machine import Hardware, load_machine
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.report.collection import collect
from perspective_sim.report.series import OVERHEAD
from perspective_sim.results import record
from perspective_sim.results.promises import settings_of
from perspective_sim.results.record import Result
from perspective_sim.results.repeats import Estimate

from . import stored
from .markdown import code, number, paragraph, table, workload_name

NEVER_HOLD = (UNSAFE, "bookkeeping")  # policies, for which the two settings mean nothing

Settings = tuple[Scheme, Hardware]


def today(name: str) -> Settings:
    scheme = load_scheme(name)
    return scheme, scheme.machine(load_machine()).hardware


def _as_run(result: Result, scheme: str) -> Settings:
    if not (settings := settings_of(result, scheme)):
        raise LookupError(f"the stored settings of {scheme} cannot be read")
    return settings


def as_stored(scheme: str) -> Settings:
    return _as_run(record.load(stored.RESULTS / stored.main_folder("lebench")), scheme)


def stopped(settings: Settings) -> promises.Stopped:
    if not (attacks := promises.stopped(*settings)):
        raise LookupError(f"{settings[0].name} promises nothing")
    return attacks


def _in_words(settings: Settings) -> str:
    _, hardware = settings
    return (
        f'`threat_model = "{hardware.threat_model}"` and `transmitters = "{hardware.transmitters}"`'
    )


def of_stored_timings(docs: str = "") -> str:
    """`docs` is the way from the page to the manual's folder."""
    then, now = as_stored("perspective"), today("perspective")
    link = f"{docs}hardware.md#coverage"
    if _in_words(then) == _in_words(now):
        return paragraph(
            f"""The stored timings of Perspective are of its [default settings]({link}),
            {_in_words(now)}, which stop {stopped(now)} planted attacks."""
        )
    return paragraph(
        f"""**The stored timings are not of Perspective's [default settings]({link}).** They have
        {_in_words(then)}, which stop {stopped(then)} planted attacks. The defaults are
        {_in_words(now)}, which stop {stopped(now).count}."""
    )


def costs(folder: str | Path = "coverage") -> str:
    """From the folder of one `run`, or from a sweep's with a folder for each workload."""
    found = collect([stored.RESULTS / folder])
    workloads = [workload_name(each.setting.workload) for each in found.series]
    if not workloads or len(set(workloads)) < len(workloads):
        raise LookupError(f"{stored.RESULTS / folder} must have one experiment for each workload")

    described: dict[str, list[str]] = {}
    for each in found.series:
        for result in (found.results[name] for name in each.folders):
            for name in result.schemes:
                scheme, hardware = _as_run(result, name)
                holds = scheme.policy not in NEVER_HOLD
                cells = [hardware.threat_model, hardware.transmitters]
                row = [*(code(cell) if holds else "" for cell in cells), each.stops_of(name)]
                if described.setdefault(name, row) != row:
                    raise LookupError(f"{name} ran with several settings in {folder}")

    def overheads(scheme: str) -> list[str]:
        figures = (each.get(scheme, OVERHEAD) for each in found.series)
        return [number(f) if isinstance(f, Estimate) else f or "" for f in figures]

    rows = ([code(s), *cells, *overheads(s)] for s, cells in described.items() if s != UNSAFE)
    headings = ["scheme", "threat model", "transmitters", "attacks stopped"]
    return table([*headings, *(f"{w}, overhead in %" for w in workloads)], rows, (0, 1, 2))
