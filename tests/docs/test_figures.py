"""The manual's figures are those of results/."""

import subprocess
import sys

import pytest

from docs.figures import coverage, leaks, stored
from docs.figures.__main__ import COMMAND
from perspective_sim.paths import ROOT
from perspective_sim.studies.leaks.matrix import Matrix

LEBENCH = stored.main_folder("lebench")
GEM5_LEAKS = "paper-gem5/leak-test"


def refresh(*arguments):
    command = [sys.executable, "-m", "docs.figures", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def rows_of(table):
    headings, _, *rows = ([c.strip() for c in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_no_page_is_stale():
    check = refresh("--check")
    assert check.returncode == 0, f"Run {COMMAND}\n{check.stdout}{check.stderr}"


def test_a_changed_figure_fails_the_check_until_the_page_is_refreshed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- [[[cog cog.outl(overhead.controls()) ]]] -->\n<!-- [[[end]]] -->\n")
    assert refresh(page).returncode == 0
    fresh = page.read_text()
    figure = f"| {stored.mean(LEBENCH, 'control-empty'):.1f} |"
    page.write_text(stale := fresh.replace(figure, "| 999.9 |"))
    assert stale != fresh

    check = refresh("--check", page)
    assert check.returncode != 0
    assert COMMAND in check.stdout + check.stderr
    assert page.read_text() == stale
    assert refresh(page).returncode == 0
    assert page.read_text() == fresh


def test_the_manual_has_the_command():
    assert COMMAND in (ROOT / "docs/results.md").read_text()


def test_a_figure_that_was_not_measured_is_an_error():
    with pytest.raises(LookupError, match="not run"):
        stored.mean(LEBENCH, "no-such-scheme")


@pytest.mark.parametrize("folders", [[GEM5_LEAKS], ["paper/leak-test", GEM5_LEAKS]])
def test_the_leak_table_has_every_verdict_and_repeats_no_row_or_column(folders):
    expected = {
        (case, scheme): leaks.LEAKS if cell.leaks else leaks.STOPPED
        for folder in folders
        for scheme, column in Matrix.load(stored.RESULTS / folder).schemes.items()
        for case, cell in column.cells.items()
    }
    rows = rows_of(leaks.matrix(*folders))
    columns = [heading for heading in rows[0] if heading not in ("kind", "cases")]
    shown = {
        (case.strip("`"), scheme.strip("`")): row[column]
        for row in rows
        for case in row["cases"].split(", ")
        for column in columns
        for scheme in column.split(", ")
        if row[column]
    }
    assert shown == expected
    assert len({tuple(row[c] for c in ["kind", *columns]) for row in rows}) == len(rows)
    assert len({tuple(row[c] for row in rows) for c in columns}) == len(columns)


def test_leak_matrices_that_disagree_are_refused(tmp_path):
    matrix = Matrix.load(stored.RESULTS / GEM5_LEAKS)
    matrix.schemes["unsafe"].cells["bounds-slab"].differences = {}
    matrix.save(tmp_path)
    with pytest.raises(LookupError, match="bounds-slab under unsafe"):
        leaks.matrix(GEM5_LEAKS, tmp_path)


def test_the_coverage_table_has_each_schemes_settings_and_cost():
    fence, weak = rows_of(coverage.costs("fence", "perspective-weak"))
    assert fence == {
        "scheme": "`fence`",
        "threat model": "`spectre`",
        "transmitters": "`loads`",
        "attacks stopped": str(coverage.stopped(coverage.today("fence"))),
        "overhead in %": f"{stored.estimate(LEBENCH, 'fence'):.1f}",
    }
    assert weak["transmitters"] == "`loads`"
