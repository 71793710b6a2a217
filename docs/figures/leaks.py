"""Leak matrices as one compact table, and the tallies of searches for leaks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from perspective_sim.studies.fuzz.report import Fuzzing
from perspective_sim.studies.leaks.matrix import Matrix

from .markdown import code, table
from .stored import RESULTS

LEAKS = "leaks"
STOPPED = "\N{EN DASH}"
NOT_RUN = ""

Verdicts = dict[str, dict[str, str]]  # by scheme and case


def _merged(matrices: Sequence[Matrix]) -> Verdicts:
    verdicts: Verdicts = defaultdict(dict)
    for each in matrices:
        for scheme, column in each.schemes.items():
            if column.error:
                raise LookupError(f"{scheme} failed on {each.engine}: {column.error}")
            for case, cell in column.cells.items():
                verdict = LEAKS if cell.leaks else STOPPED
                if verdicts[scheme].setdefault(case, verdict) != verdict:
                    raise LookupError(f"the folders disagree about {case} under {scheme}")
    return dict(verdicts)


def _each(cases: Sequence[str]) -> str:
    return ", ".join(map(code, cases))


def _counted(cases: Sequence[str], of_their_kind: int) -> str:
    if len(cases) == of_their_kind > 1:
        return f"all {len(cases)}"
    return f"the other {len(cases)}" if 2 * len(cases) > of_their_kind > 5 else _each(cases)


def matrix(*folders: str | Path, schemes: str = "", brief: bool = False) -> str:
    """The union of these folders of results/, which must agree wherever they overlap.

    Schemes with the same verdicts share a column, and cases of one kind likewise share a row.
    `schemes` chooses some, with spaces between them.
    """
    matrices = [Matrix.load(RESULTS / folder) for folder in folders]
    every = _merged(matrices)
    verdicts = {name: every[name] for name in schemes.split() or every}
    kinds = {name: case["kind"] for each in matrices for name, case in each.cases.items()}

    columns = defaultdict[tuple[str, ...], list[str]](list)
    for scheme, by_case in verdicts.items():
        columns[tuple(by_case.get(case, NOT_RUN) for case in kinds)].append(scheme)

    by_kind = {kind: defaultdict[tuple[str, ...], list[str]](list) for kind in kinds.values()}
    for index, (case, kind) in enumerate(kinds.items()):
        by_kind[kind][tuple(column[index] for column in columns)].append(case)

    headings = ["kind", "cases", *(", ".join(map(code, names)) for names in columns.values())]
    rows = (
        [kind, _counted(cases, sum(map(len, groups.values()))) if brief else _each(cases), *cells]
        for kind, groups in by_kind.items()
        for cells, cases in groups.items()
    )
    return table(headings, rows, text_columns=range(len(headings)))


def of_defence(schemes: str) -> str:
    return matrix("paper/leak-test", schemes=schemes, brief=True)


def fuzzed(*folders: str | Path) -> str:
    def row(report: Fuzzing) -> list[str]:
        ours, control = (report.schemes[name].tally for name in (report.scheme, report.control))
        counts = (f"{tally.leaks:,} of {tally.cases:,}" for tally in (ours, control))
        return [report.engine, code(report.scheme), *counts]

    headings = ["engine", "scheme", "cases that leak", "under the control"]
    return table(headings, (row(Fuzzing.load(RESULTS / folder)) for folder in folders), (0, 1))
