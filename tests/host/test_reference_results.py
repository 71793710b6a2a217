"""Every file in results/ opens, and gives the tables that are stored beside it."""

import pytest

from perspective_sim.paths import ROOT
from perspective_sim.results import metrics, promises, record
from perspective_sim.studies.registry import STUDIES

RESULTS = ROOT / "results"
REPORTS = {study.REPORT.FILE_NAME: study.REPORT for study in STUDIES.values()}
TIMINGS = sorted(RESULTS.rglob(record.FILE_NAME))
OTHERS = sorted(set(RESULTS.rglob("*.json")) - set(TIMINGS))


def each_of(paths):
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RESULTS)))


@each_of(TIMINGS)
def test_a_timing_has_every_overhead_and_says_what_each_scheme_stops(path):
    result = record.load_file(path)
    tests = result.schemes["unsafe"].tests.keys()
    assert tests
    for scheme in result.schemes:
        figures = metrics.of_scheme(result, scheme)
        assert {test for test in figures if "overhead_pct" in figures[test]} == {*tests, "all"}
        assert promises.stopped(result, scheme), scheme


@pytest.mark.parametrize("sweep", ["paper", "paper-gem5", "containers"])
def test_the_timings_of_a_sweep_are_of_one_version_of_everything(sweep):
    results = [record.load_file(path) for path in (RESULTS / sweep).rglob(record.FILE_NAME)]
    assert len({(each.engine, each.engine_version) for each in results}) == 1
    assert len({each.schemes["unsafe"].hashes.kernel for each in results}) == 1
    images = {(e.workload, *e.neighbours, e.schemes["unsafe"].hashes.image) for e in results}
    assert len(images) == len({(each.workload, *each.neighbours) for each in results})


@each_of(OTHERS)
def test_a_report_has_no_problem_and_gives_its_stored_table(path):
    report = REPORTS[path.name].load_file(path)
    assert not list(report.problems())
    assert report.render() == path.with_name("summary.txt").read_text()
