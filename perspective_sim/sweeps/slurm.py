"""Performing runs as Slurm jobs."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, UncompletedJobError

from perspective_sim.build import housekeeping, tools
from perspective_sim.config.sweep import Slurm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import BuildError, InputError, RunError
from perspective_sim.sweeps.executors import Ended
from perspective_sim.sweeps.runs import Run

ARRAY_SIZE = 1000  # Slurm's default limit
POLL_SECONDS = 5
PROCESSES_A_RUN = 3  # on gem5, each with the whole time limit
# Variables that would narrow a command to some of the user's jobs, or make it ask questions.
FILTERS = r"(SQUEUE|SCANCEL)_\w+"
# Variables that would override the job's script, or that describe a job in which the sweep runs.
OVERRIDES = (
    r"SBATCH_(ARRAY_INX|ERROR|EXPORT|MEM_PER_\w+|OUTPUT|SIGNAL|TIMELIMIT|WAIT)"
    r"|(SRUN|SLURM)_(?!CONF|CLUSTERS|JWT)\w+"
)


@contextmanager
def _without_variables(*patterns: str) -> Iterator[None]:
    names = [name for name in os.environ if re.fullmatch("|".join(patterns), name)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _ask_slurm(*command: str) -> str:
    """On the cluster that sbatch submits to."""
    cluster = os.environ.get("SBATCH_CLUSTERS")
    with _without_variables(FILTERS):
        return tools.run(*command, env={"SLURM_CLUSTERS": cluster} if cluster else None)


def _on_a_node(run: Run) -> str | None:
    with housekeeping.in_use():
        return run.perform(Watch(run.time_limit))


def _queued() -> set[str] | None:
    """None while Slurm does not answer. Unlike submitit's `sacct`, this needs no accounting."""
    ours = ("--me", "--all")  # in hidden partitions too
    try:
        return set(_ask_slurm("squeue", *ours, "--noheader", "--array", "--format=%i").split())
    except BuildError:
        return None


def _outcome(job: submitit.Job[str | None]) -> str | None:
    if not job.paths.result_pickle.exists():
        return f"Slurm's job {job.job_id} ended early; see {job.paths.stderr}"
    try:
        return job.result()
    except UncompletedJobError as error:
        return str(error)


@dataclass(frozen=True)
class SlurmExecutor:
    """The nodes must see this checkout, the cache and the sweep's folder under the same paths."""

    settings: Slurm
    logs: Path
    jobs: int | None = None

    def __post_init__(self) -> None:
        if not tools.find("sbatch"):
            raise InputError("--executor slurm needs sbatch on PATH")

    def _submit(self, runs: Sequence[Run]) -> list[submitit.Job[str | None]]:
        longest = PROCESSES_A_RUN * max(run.time_limit for run in runs)
        # submitit reads a % in the folder as a placeholder, and so does Slurm.
        if "%" in str(self.logs.absolute()):
            raise InputError(f"Slurm cannot write to {self.logs}, whose path has a %")
        slurm = submitit.SlurmExecutor(self.logs, max_num_timeout=0)
        slurm.update_parameters(
            job_name="perspective",
            partition=self.settings.partition,
            account=self.settings.account,
            cpus_per_task=1,
            mem=f"{self.settings.memory_gb}G",
            time=self.settings.minutes or math.ceil(longest / 60) + 5,
            array_parallelism=self.jobs or ARRAY_SIZE,
        )
        chosen = self.settings.model_dump(include={"partition", "account"}, exclude_none=True)
        try:
            with _without_variables(OVERRIDES, *(f"SBATCH_{key.upper()}" for key in chosen)):
                return slurm.map_array(_on_a_node, runs)
        except FailedJobError as error:
            raise RunError(f"Slurm refused the jobs: {error}") from error

    def perform(self, runs: Sequence[Run], ended: Ended) -> None:
        for first in range(0, len(runs), ARRAY_SIZE):
            array = runs[first : first + ARRAY_SIZE]
            waiting = dict(zip(self._submit(array), array, strict=True))
            try:
                while waiting:
                    time.sleep(POLL_SECONDS)
                    if (queued := _queued()) is not None:
                        for job in [job for job in waiting if job.job_id not in queued]:
                            ended(waiting.pop(job), _outcome(job))
            finally:
                if waiting:
                    _ask_slurm("scancel", *(job.job_id for job in waiting))
