"""Running each case with two secrets, under each scheme."""

import itertools
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from perspective_sim.build import policies
from perspective_sim.build.store import digest, file_hash
from perspective_sim.config.cases import Case, expected_to_leak
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import Scheme, with_baseline
from perspective_sim.engines.engine import Engine, Trial, groups_of
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError, RunError
from perspective_sim.results.folder import ResultFolder
from perspective_sim.studies.leaks import on_gem5, on_qemu, progress
from perspective_sim.studies.leaks.matrix import SECRETS, Cell, Column, Matrix
from perspective_sim.studies.leaks.observation import differences
from perspective_sim.studies.leaks.stage import Play, guest_for

Cells = dict[str, Cell]


def _in_gem5(engine: Gem5Engine, trial: Trial, plays: Mapping[str, str], watch: Watch) -> Cells:
    folders = {
        name: {trial.out / f"{name}-{s}": Play(plays[name], s) for s in SECRETS} for name in plays
    }
    on_gem5.perform(
        engine, trial, {f: p for pair in folders.values() for f, p in pair.items()}, watch
    )
    return {
        name: Cell(
            differences=differences(*map(on_gem5.channels, pair)),
            recovered=list(map(on_gem5.recovered, pair)),
        )
        for name, pair in folders.items()
    }


def _in_qemu(trials: Sequence[Trial], plays: Mapping[str, str], watch: Watch) -> list[Cells]:
    engine, columns = QemuEngine(), [Cells() for _ in trials]
    for name, words in plays.items():
        runs = [on_qemu.observe(engine, trials, name, Play(words, s), watch) for s in SECRETS]
        for cells, first, second in zip(columns, *runs, strict=True):
            cells[name] = Cell(differences=differences(first, second), recovered=[])
    return columns


def perform(
    engine: Engine, trials: Sequence[Trial], plays: Mapping[str, str], watch: Watch
) -> list[Cells]:
    """For trials that run together: what two secrets made the hardware do differently, in each
    name's play."""
    if isinstance(engine, Gem5Engine):
        return [_in_gem5(engine, trial, plays, watch) for trial in trials]
    return _in_qemu(trials, plays, watch)


def _left_out(engine: Engine, cases: Mapping[str, Case]) -> dict[str, str]:
    reasons = {name: on_qemu.why_not(case.play) for name, case in cases.items()}
    left_out = {} if isinstance(engine, Gem5Engine) else {n: r for n, r in reasons.items() if r}
    if len(left_out) == len(cases):
        raise InputError(
            f"the {engine.name} engine executes no wrong path for {', '.join(cases)}, so a pass "
            f"would mean nothing ({'; '.join(left_out.values())}): use --engine gem5"
        )
    return left_out


def run(
    engine: Engine,
    cases: Mapping[str, Case],
    schemes: Sequence[Scheme],
    machine: Machine,
    out: Path,
    pool: Pool,
    *,
    home: ResultFolder,
    keep_traces: bool = False,
    resume: bool = False,
) -> Matrix:
    """A scheme that fails does not stop the others. It is in the matrix, with its error.

    The logs go to `out`, and each finished scheme to `home`. With `resume`, a scheme that `home`
    already holds, from the same inputs, does not run again.
    """
    by_name = {scheme.name: scheme for scheme in with_baseline(schemes)}
    for scheme in by_name.values():
        policies.require_known(scheme, machine)
    machines = {name: scheme.machine(machine) for name, scheme in by_name.items()}
    engine.require_support(machine)
    left_out = _left_out(engine, cases)
    plays = {name: case.play for name, case in cases.items() if name not in left_out}
    trials = {
        name: Trial(guest_for(scheme), machines[name], scheme.policy, out.absolute() / name)
        for name, scheme in by_name.items()
    }
    columns = {
        name: Column(
            definition=by_name[name].model_dump(),
            kernel=file_hash(trial.guest.kernel.vmlinux),
            job=digest([trial.guest.initramfs, trial.guest.payload]),
        )
        for name, trial in trials.items()
    }
    matrix = Matrix(
        engine=engine.name,
        engine_version=engine.version,
        machine=machine.model_dump(),
        cases={name: cases[name].model_dump() for name in plays},
        cannot_express=left_out,
        schemes=columns,
    )
    known = progress.finished(matrix, home.path) if resume else {}
    progress.keep_unless_known(home, known)
    groups = groups_of(engine, {name: trial for name, trial in trials.items() if name not in known})
    turn = threading.Lock()

    def judge(name: str, cells: Cells) -> None:
        for case, cell in cells.items():
            cell.expected = expected_to_leak(cases[case], by_name[name], machines[name].hardware)
        matrix.schemes[name].cells = cells

    def keep(name: str, cells: Cells) -> None:
        with turn:
            judge(name, cells)
            progress.save(matrix, home.path)
        for case, secret in () if keep_traces else itertools.product(cells, SECRETS):
            shutil.rmtree(trials[name].out / f"{case}-{secret}")

    def play(label: str, watch: Watch) -> str | None:
        names = groups[label]
        try:
            found = perform(engine, [trials[name] for name in names], plays, watch)
            for name, cells in zip(names, found, strict=True):
                keep(name, cells)
        except RunError as error:
            for name in names:
                matrix.schemes[name].error = str(error)
        return matrix.schemes[names[0]].error

    for name, column in known.items():
        judge(name, column.cells)
    pool.run(groups, play, failed=bool)
    return matrix
