"""What `perspective run` and `sweep` do, and their results, for a Python program."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

import isvgen
from perspective_sim import experiment
from perspective_sim.build import housekeeping
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.sweep import load_sweep
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.engines.choice import engine_named
from perspective_sim.errors import InputError, RunError
from perspective_sim.guest.own_image import image_workload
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


def _workload(name: NameOrPath | None, image: NameOrPath | None, command: str | None) -> Workload:
    if image is not None and name is None:
        return image_workload(Path(image), shlex.split(command or ""))
    if name is not None and image is None and command is None:
        return load_workload(_word(name))
    raise InputError("give either a workload, or an image and perhaps a command")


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
    size: str = "quick",
    tests: str | Sequence[str] = (),
    isv: NameOrPath | None = None,
    machine: NameOrPath = "paper",
    settings: Mapping[str, str | int | bool] | None = None,
    engine: str = "qemu",
    gem5: NameOrPath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    time_limit_seconds: float | None = None,
    out: NameOrPath | None = None,
) -> "pandas.DataFrame":
    """Measure a workload under these schemes and `unsafe`, and give its table, as `load` would.

    Raises RunError if a scheme failed, once the others are saved.
    """
    from perspective_sim.report import table

    changes = [f"{key}={json.dumps(value)}" for key, value in (settings or {}).items()]
    with _our_errors(), housekeeping.in_use():
        plan = experiment.Experiment(
            workload=_workload(workload, image, command),
            schemes=[load_scheme(name) for name in _each(schemes)],
            machine=load_machine(_word(machine), changes),
            size_name=size.lower(),
            tests=_each(tests),
            isv=isvgen.load(Path(isv)) if isv else None,
            time_limit_seconds=time_limit_seconds,
            seed=seed,
        )
        simulator = engine_named(engine, fspath(gem5) if gem5 else None)
        with claim(Path(out) if out else new_folder(plan.workload.name)) as folder:
            result = experiment.run(plan, simulator, folder.begin(), jobs)
            kept = folder.finish(failed=bool(result.failures))
    _raise_any([f"{scheme} failed: {error}" for scheme, error in result.failures.items()], kept)
    return table.tidy({".": result}, [])


def sweep(
    file: NameOrPath,
    *,
    executor: str = "local",
    gem5: NameOrPath | None = None,
    jobs: int | None = None,
    out: NameOrPath | None = None,
) -> "pandas.DataFrame":
    """Run or resume a sweep file, and give `load` of its folder.

    Raises RunError if a run or a study failed, once the others are saved.
    """
    with _our_errors(), housekeeping.in_use():
        plan = load_sweep(_word(file))
        folder = Path(out) if out else whole.usual_folder(plan)
        chosen = whole.points_of(plan, fspath(gem5) if gem5 else None)
        performer = whole.executor_named(executor, plan, folder, jobs, lambda name, status: None)
        swept = whole.carry_out(plan, chosen, performer, folder, jobs)
    _raise_any(swept.problems, folder)
    return load(folder)
