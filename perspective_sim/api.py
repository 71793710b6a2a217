"""What `perspective run` and `sweep` do, and their results, for a Python program."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

import isvgen
from perspective_sim import experiment, measuring
from perspective_sim.build import housekeeping
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.sweep import load_sweep
from perspective_sim.engines.choice import engine_named
from perspective_sim.engines.parallel import silently
from perspective_sim.errors import InputError, RunError
from perspective_sim.options import OfExperiment, Precise
from perspective_sim.report import collection
from perspective_sim.results.folder import claim, new_folder
from perspective_sim.sweeps import whole

if TYPE_CHECKING:
    import pandas

# A string is one of our names, unless it has a slash or ends in .toml. A path is always a file.
NameOrPath = str | PathLike[str]


def _word(given: NameOrPath) -> str:
    return given if isinstance(given, str) else str(Path(given).absolute())


def _each(given: NameOrPath | Sequence[NameOrPath]) -> list[str]:
    return [_word(given)] if isinstance(given, str | PathLike) else [_word(each) for each in given]


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except isvgen.IsvError as error:
        raise InputError(str(error)) from error


def _choice(linux: NameOrPath | None, config: NameOrPath | None) -> KernelChoice:
    return KernelChoice.of(_word(linux) if linux else None, _word(config) if config else None)


def _raise_any(problems: Sequence[str], out: Path) -> None:
    if problems:
        raise RunError("\n".join([*problems, f"What did finish is in {out}"]))


def load(folder: NameOrPath, *more: NameOrPath) -> "pandas.DataFrame":
    """Every result below these folders, with one figure on each row.

    The columns are those of results.csv, `folder`, `seed`, and each setting that varies.
    """
    from perspective_sim.report import table  # pandas is slow to import, and no command needs it

    with _our_errors():
        return table.tidy(*collection.read_below([Path(each) for each in (folder, *more)]))


def run(
    workload: NameOrPath | None = None,
    schemes: NameOrPath | Sequence[NameOrPath] = experiment.DEFAULT_SCHEMES,
    *,
    image: NameOrPath | None = None,
    command: str | None = None,
    entrypoint: str | None = None,
    user: str | None = None,
    env: Mapping[str, str] | None = None,
    volumes: str | Sequence[str] = (),
    seccomp: NameOrPath | None = None,
    client: str | None = None,
    client_image: NameOrPath | None = None,
    ready: str | None = None,
    neighbours: NameOrPath | Sequence[NameOrPath] = (),
    size: str | None = None,
    tests: str | Sequence[str] = (),
    isv: NameOrPath | None = None,
    machine: NameOrPath = "paper",
    settings: Mapping[str, str | int | bool] | None = None,
    engine: str = "qemu",
    gem5: NameOrPath | None = None,
    linux: NameOrPath | None = None,
    kernel_config: NameOrPath | None = None,
    precision: float | None = None,
    budget: float | None = None,
    boots: int | None = None,
    whole: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    time_limit_seconds: float | None = None,
    out: NameOrPath | None = None,
) -> "pandas.DataFrame":
    """Measure a workload under these schemes and their baselines. Gives what `load` would.

    Raises RunError if a scheme failed, once the others are saved.
    """
    from perspective_sim.report import table

    changes = [f"{key}={json.dumps(value)}" for key, value in (settings or {}).items()]
    with _our_errors(), housekeeping.in_use():
        chosen = OfExperiment(
            workload=_word(workload) if workload else None,
            image=Path(image) if image else None,
            command=shlex.split(command or ""),
            entrypoint=entrypoint,
            user=user,
            env=[f"{name}={value}" for name, value in (env or {}).items()],
            volume=_each(volumes),
            seccomp=Path(seccomp) if seccomp else None,
            client=shlex.split(client or ""),
            client_image=Path(client_image) if client_image else None,
            ready=shlex.split(ready or ""),
            neighbour=_each(neighbours),
            size=(size or "").lower(),
            test=_each(tests),
            isv=Path(isv) if isv else None,
            machine=_word(machine),
            set=changes,
            time_limit=time_limit_seconds,
            precision=precision,
            budget=budget,
            boots=boots,
            whole=whole,
        )
        choice = _choice(linux, kernel_config)
        plan = chosen.experiment([load_scheme(name, choice) for name in _each(schemes)], seed)
        simulator = engine_named(engine, fspath(gem5) if gem5 else None)
        with claim(Path(out) if out else new_folder(plan.workload.name)) as folder:
            result = measuring.run(plan, simulator, folder.begin(), jobs)
            kept = folder.finish(failed=bool(result.failures))
    _raise_any([f"{scheme} failed: {error}" for scheme, error in result.failures.items()], kept)
    return table.tidy({".": result}, [])


def sweep(
    file: NameOrPath,
    *,
    precision: float | None = None,
    budget: float | None = None,
    boots: int | None = None,
    executor: str = "local",
    gem5: NameOrPath | None = None,
    linux: NameOrPath | None = None,
    kernel_config: NameOrPath | None = None,
    jobs: int | None = None,
    out: NameOrPath | None = None,
) -> "pandas.DataFrame":
    """Run or resume a sweep file, and give `load` of its folder.

    Raises RunError if a run or a study failed, once the others are saved.
    """
    with _our_errors(), housekeeping.in_use():
        plan = load_sweep(
            _word(file), _choice(linux, kernel_config), fspath(gem5) if gem5 else None
        )
        plan = plan.aiming_at(Precise(precision=precision, budget=budget, boots=boots).goal())
        folder = Path(out) if out else whole.usual_folder(plan)
        chosen = whole.points_of(plan)
        performer = whole.executor_named(executor, plan, folder, jobs, silently)
        swept = whole.carry_out(plan, chosen, performer, folder, jobs, silently)
    _raise_any(swept.problems, folder)
    return load(folder)
