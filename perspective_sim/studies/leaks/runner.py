"""Running each case with two secrets, under each scheme."""

import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from perspective_sim.build import policies
from perspective_sim.build.store import digest, file_hash
from perspective_sim.config.cases import Case
from perspective_sim.config.machine import Machine
from perspective_sim.config.promises import expected_to_leak
from perspective_sim.config.scheme import Scheme, with_baselines
from perspective_sim.engines.engine import Engine, Observations, Trial, groups_of, key_of
from perspective_sim.engines.observation import Play
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.resuming import Store, held_in
from perspective_sim.studies.leaks.differences import differences
from perspective_sim.studies.leaks.matrix import SECRETS, Cell, Column, Matrix
from perspective_sim.studies.leaks.stage import guest_for

COLUMNS = Store("leaks", Column)

Cells = dict[str, Cell]


def _cell(case: str, seen: Observations) -> Cell:
    pair = [seen[f"{case}-{secret}"] for secret in SECRETS]
    return Cell(
        differences=differences(pair[0].channels, pair[1].channels),
        recovered=[each.recovered for each in pair if each.recovered is not None],
    )


def perform(
    engine: Engine, trials: Sequence[Trial], words: Mapping[str, str], watch: Watch
) -> list[Cells]:
    """For trials that run together: what two secrets made the hardware do differently, in the play
    of each case."""
    plays = {f"{case}-{s}": Play(words[case], s) for case in words for s in SECRETS}
    observed = engine.observe_together(trials, plays, watch)
    return [{case: _cell(case, seen) for case in words} for seen in observed]


def _finished_in(file: Path) -> Iterator[tuple[str | None, Column]]:
    return ((each.key, each) for each in Matrix.load_file(file).schemes.values() if each.cells)


def _take_finished(columns: Mapping[str, Column], folder: Path) -> None:
    held = held_in([folder / Matrix.FILE_NAME], _finished_in)
    for column in columns.values():
        if column.key in held:
            column.cells = held[column.key].model_copy(deep=True).cells
        elif column.key and COLUMNS.has(column.key):
            column.cells = COLUMNS.restore(column.key).cells


def run(
    engine: Engine,
    cases: Mapping[str, Case],
    schemes: Sequence[Scheme],
    machine: Machine,
    out: Path,
    pool: Pool,
    *,
    keep_traces: bool = False,
    resume_from: Path | None = None,
) -> Matrix:
    """A scheme that fails does not stop the others. It is in the matrix, with its error.

    The logs go to `out`. With `resume_from`, a scheme does not run again if that folder or the
    cache has its column, from the same inputs.
    """
    by_name = {scheme.name: scheme for scheme in with_baselines(schemes)}
    policies.require_known(list(by_name.values()), machine)
    engine.require_support(machine)
    words = {name: case.play for name, case in cases.items()}
    trials = {
        name: Trial.under(scheme, guest_for(scheme), machine, out.absolute() / name)
        for name, scheme in by_name.items()
    }
    judging: list[str | Path] = [repr(words), Path(__file__).parent]
    keys = {name: digest([key_of(engine, trial), *judging]) for name, trial in trials.items()}
    columns = {
        name: Column(
            definition=by_name[name].model_dump(),
            kernel=file_hash(trial.guest.kernel.vmlinux),
            job=digest([trial.guest.initramfs, trial.guest.payload]),
            key=keys[name],
        )
        for name, trial in trials.items()
    }
    if resume_from:
        _take_finished(columns, resume_from)
    groups = groups_of(engine, {n: trial for n, trial in trials.items() if not columns[n].cells})

    def keep(name: str, cells: Cells) -> None:
        columns[name].cells = cells
        COLUMNS.keep(keys[name], columns[name])
        for case, secret in () if keep_traces else itertools.product(cells, SECRETS):
            shutil.rmtree(trials[name].out / f"{case}-{secret}")

    def play(label: str, watch: Watch) -> str | None:
        names = groups[label]
        try:
            found = perform(engine, [trials[n] for n in names], words, watch)
            for name, cells in zip(names, found, strict=True):
                keep(name, cells)
        except RunError as error:
            for name in names:
                columns[name].error = str(error)
        return columns[names[0]].error

    pool.run(groups, play, failed=bool)
    for name, column in columns.items():
        for case, cell in column.cells.items():
            cell.expected = expected_to_leak(case, by_name[name], trials[name].machine.hardware)
    return Matrix(
        engine=engine.name,
        engine_version=engine.version,
        machine=machine.model_dump(),
        cases={name: cases[name].model_dump() for name in words},
        schemes=columns,
    )
