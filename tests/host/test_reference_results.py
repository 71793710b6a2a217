"""Every file in results/ opens, and gives the tables that are stored beside it."""

import pytest

from perspective_sim.paths import ROOT
from perspective_sim.results import metrics, promises, record, tables
from perspective_sim.studies.registry import STUDIES

RESULTS = ROOT / "results"
REPORTS = {study.REPORT.FILE_NAME: study.REPORT for study in STUDIES.values()}
TIMINGS = sorted(RESULTS.rglob(record.FILE_NAME))
OTHERS = sorted(set(RESULTS.rglob("*.json")) - set(TIMINGS))
WITH_TABLES = [path for path in TIMINGS if path.with_name("results.csv").exists()]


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


@each_of(WITH_TABLES)
def test_a_timing_gives_its_stored_tables(path):
    result = record.load_file(path)

    def rows(text):
        return [row for row in text.splitlines() if ",attacks_" not in row]

    def figures(text):
        """Without what the schemes stop, which a stored table may lack, and the columns' widths."""
        lines = (line.split() for line in text.splitlines() if set(line) != {"-"})
        return [words for words in lines if not " ".join(words).lower().startswith("attacks")]

    assert rows(metrics.to_csv(result)) == rows(path.with_name("results.csv").read_text())
    assert figures(tables.render(result)) == figures(path.with_name("summary.txt").read_text())


@each_of(OTHERS)
def test_a_report_has_no_problem_and_gives_its_stored_table(path):
    report = REPORTS[path.name].load_file(path)
    assert not list(report.problems())
    assert report.render() == path.with_name("summary.txt").read_text()
