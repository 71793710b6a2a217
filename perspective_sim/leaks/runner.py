"""Running cases in gem5, each with two secrets from one checkpoint."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from perspective_sim.build.store import digest, file_hash
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import Scheme, with_baseline
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.gem5 import Gem5Engine
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.leaks import observation
from perspective_sim.leaks.cases import Case, expected_to_leak
from perspective_sim.leaks.matrix import SECRETS, Cell, Column, Matrix
from perspective_sim.leaks.stage import Play, guest_for
from perspective_sim.results.report import make_folder


def perform(
    engine: Gem5Engine, trial: Trial, plays: Mapping[str, str], watch: Watch
) -> dict[str, Cell]:
    """For each name's words, what two secrets made the hardware do differently."""
    folders = {name: [trial.out / f"{name}-{secret}" for secret in SECRETS] for name in plays}
    for name, words in plays.items():
        for folder, secret in zip(folders[name], SECRETS, strict=True):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            (folder / "mailbox").write_bytes(Play(words, secret).mailbox)
    (trial.out / "mailbox").write_bytes(Play("", 0).mailbox)

    engine.simulate(
        *(trial, trial.out, watch, "playing", "observe.py"),
        restore=engine.ready_checkpoint(trial, watch),
        policy=trial.policy,
        detailed=True,
        payload=trial.out / "mailbox",
        plays=[folder for pair in folders.values() for folder in pair],
    )
    cells = {}
    for name, pair in folders.items():
        recovered = [observation.recovered(folder) for folder in pair]
        cells[name] = Cell(differences=observation.differences(*pair), recovered=recovered)
    return cells


def run(
    engine: Gem5Engine,
    cases: Mapping[str, Case],
    schemes: Sequence[Scheme],
    machine: Machine,
    out: Path,
    pool: Pool,
    *,
    keep_traces: bool = False,
) -> Matrix:
    """A scheme that fails does not stop the others. It is in the matrix, with its error."""
    by_name = {scheme.name: scheme for scheme in with_baseline(schemes)}
    machines = {name: scheme.machine(machine) for name, scheme in by_name.items()}
    engine.require_support(machine)
    make_folder(out)
    trials = {
        name: Trial(guest_for(scheme), machines[name], scheme.policy, out.absolute() / name)
        for name, scheme in by_name.items()
    }

    def column(name: str, watch: Watch) -> Column:
        scheme, trial = by_name[name], trials[name]
        found = Column(
            definition=scheme.model_dump(),
            kernel=file_hash(trial.guest.kernel.vmlinux),
            job=digest([trial.guest.initramfs, trial.guest.payload]),
        )
        try:
            found.cells = perform(engine, trial, {n: case.play for n, case in cases.items()}, watch)
        except RunError as error:
            found.error = str(error)
        for case, cell in found.cells.items():
            cell.expected = expected_to_leak(cases[case], scheme, trial.machine.hardware)
        if not keep_traces:
            for case in found.cells:
                for secret in SECRETS:
                    shutil.rmtree(trial.out / f"{case}-{secret}")
        return found

    return Matrix(
        engine=engine.name,
        engine_version=engine.version,
        machine=machine.model_dump(),
        cases={name: case.model_dump() for name, case in cases.items()},
        schemes=pool.run(by_name, column, failed=lambda found: found.error),
    )
