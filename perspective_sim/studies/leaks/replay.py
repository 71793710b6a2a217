"""The matrix of cases that `leak-fuzz` has saved."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from perspective_sim.build import policies
from perspective_sim.build.store import digest, file_hash
from perspective_sim.config import reader
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import UNSAFE, Scheme, with_baselines
from perspective_sim.engines.engine import Engine
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError, RunError
from perspective_sim.studies.fuzz import sandbox, saved
from perspective_sim.studies.fuzz.program import Program
from perspective_sim.studies.fuzz.secrecy import promised
from perspective_sim.studies.leaks.matrix import Cell, Column, Matrix

MOST_FILES = 1000


def load_all(files: Sequence[str]) -> dict[str, Program]:
    """By the names of their files."""
    if len(files) > MOST_FILES:
        raise InputError(f"at most {MOST_FILES} saved cases can be replayed at once")
    programs: dict[str, Program] = {}
    for path in map(Path, files):
        name, program = reader.name_from(path.stem) or "case", saved.load(path)
        if programs.setdefault(name, program) != program:
            raise InputError(f"two different cases are named {name}: rename {path}")
    return programs


def run(
    engine: Engine,
    programs: Mapping[str, Program],
    schemes: Sequence[Scheme],
    machine: Machine,
    out: Path,
    pool: Pool,
) -> Matrix:
    """A case must leak under `unsafe`, and must not where all of its threats are promised."""
    by_name = {scheme.name: scheme for scheme in with_baselines(schemes)}
    policies.require_known(list(by_name.values()), machine)
    engine.require_support(machine)
    trials = {name: sandbox.trial_of(each, machine, out / name) for name, each in by_name.items()}

    def play(name: str, watch: Watch) -> Column:
        trial, guest = trials[name], trials[name].guest
        mapped = by_name[name].maps_its_dsv
        column = Column(
            definition=by_name[name].model_dump(),
            kernel=file_hash(guest.kernel.vmlinux),
            job=digest([guest.initramfs, guest.payload]),
        )
        try:
            with sandbox.opened(engine, trial, watch, mapped=mapped) as judge:
                found = judge(list(programs.values()))
        except RunError as error:
            return column.model_copy(update={"error": str(error)})
        promises = set(promised(by_name[name], trial.machine.hardware))
        for (case, program), seen in zip(programs.items(), found, strict=True):
            covered = promises >= {*program.threats} and (program.restricted or not mapped)
            expected = True if name == UNSAFE else False if covered else None
            column.cells[case] = Cell(differences=seen, recovered=[], expected=expected)
        return column

    return Matrix(
        engine=engine.name,
        engine_version=engine.version,
        machine=machine.model_dump(),
        cases={name: {"kind": "generated", **each.model_dump()} for name, each in programs.items()},
        schemes=pool.run(trials, play, failed=lambda column: column.error),
    )
