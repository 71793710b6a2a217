"""A sweep from its file to its folder: the points, their tables, and then the studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from perspective_sim.config.sweep import Sweep
from perspective_sim.engines.choice import engine_named
from perspective_sim.engines.parallel import Progress
from perspective_sim.errors import InputError
from perspective_sim.results.folder import claim
from perspective_sim.sweeps import points, runner, studies, summary
from perspective_sim.sweeps.executors import Executor, LocalExecutor
from perspective_sim.sweeps.points import Point

EXECUTORS = ("local", "slurm")


@dataclass(frozen=True)
class Swept:
    outcomes: summary.Outcomes
    text: str
    problems: list[str]


def points_of(plan: Sweep) -> list[Point]:
    """Raises InputError unless each of them, and each study, can run."""
    studies.all_of(plan)
    return points.expand(plan, cache(lambda name: engine_named(name, plan.gem5)))


def usual_folder(plan: Sweep) -> Path:
    return Path("out", plan.name)


def executor_named(
    name: str, plan: Sweep, out: Path, jobs: int | None, progress: Progress
) -> Executor:
    if name == "slurm":
        from perspective_sim.sweeps.slurm import SlurmExecutor  # submitit is slow to import

        return SlurmExecutor(plan.slurm, out / "slurm-logs", jobs)
    if name != "local":
        raise InputError(f"unknown executor {name!r}; the choices are {', '.join(EXECUTORS)}")
    return LocalExecutor(jobs, progress)


def carry_out(
    plan: Sweep,
    chosen: Sequence[Point],
    executor: Executor,
    out: Path,
    jobs: int | None,
    progress: Progress,
) -> Swept:
    with claim(out, trees=map(Path, plan.parts)) as home:
        outcomes = list(zip(chosen, runner.run(chosen, executor, home), strict=True))
        home.write("results.csv", summary.to_csv(outcomes))
        home.write("summary.txt", text := summary.render(outcomes))
        problems = [
            f"{point.folder} {scheme} failed: {error}"
            for point, result in outcomes
            for scheme, error in result.failures.items()
        ]
        for folder, study in studies.all_of(plan, jobs).items():
            problems += studies.run(study, out / folder, plan.kernel, progress)
    return Swept(outcomes, text, problems)
