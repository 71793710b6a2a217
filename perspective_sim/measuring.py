"""Carrying an experiment out: boot after boot, until its goal is met or its budget has ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from perspective_sim import provenance
from perspective_sim.config.goal import Goal
from perspective_sim.config.scheme import with_baselines
from perspective_sim.engines.engine import Engine, Measurement, Trial, groups_of
from perspective_sim.engines.parallel import Pool, Progress, silently
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.experiment import (
    Experiment,
    measure_together,
    prepare,
    timings,
    what_the_kernel_lacked,
)
from perspective_sim.files import write_whole
from perspective_sim.kernels import require_buildable
from perspective_sim.results import metrics, precision, record, tables
from perspective_sim.results.record import Result, SchemeResult
from perspective_sim.results.report import make_folder
from perspective_sim.version import __version__

# On the qemu engine. A slower one gets as many times more.
USUAL_BUDGET_SECONDS = 120


@dataclass
class Measuring:
    """An experiment under way. Its tables are by scheme."""

    experiment: Experiment
    engine: Engine
    first_boots: dict[str, Trial] = field(default_factory=dict)
    runs: dict[str, SchemeResult] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Now, so that a package that cannot be had costs no measurement.
        self.inputs = provenance.inputs_of(self.experiment)

    @property
    def goal(self) -> Goal:
        return self.experiment.goal.completed(USUAL_BUDGET_SECONDS * self.engine.slowdown)

    def _trial(self, scheme: str, boot: int) -> Trial:
        first = self.first_boots[scheme]
        if boot == 0:
            return first
        seed = first.guest.seed + boot
        return replace(first, guest=replace(first.guest, seed=seed), out=first.out / f"seed={seed}")

    def next_round(self) -> list[tuple[str, Trial]]:
        """The boots to add, in this order. None once the experiment is over."""
        return [
            (scheme, self._trial(scheme, boot))
            for boot in range(precision.boots_wanted(self.goal, self.runs))
            for scheme, run in self.runs.items()
            if boot >= run.boots and not run.error
        ]

    def add(self, scheme: str, trial: Trial, outcome: Measurement | str) -> None:
        """A boot's measurement, or its error. One boot that fails fails the scheme."""
        run = self.runs[scheme]
        if run.error:
            return
        if isinstance(outcome, str):
            which = f"with the seed {trial.guest.seed}: " if run.boots else ""
            run.error, run.tests, run.totals, run.output = which + outcome, {}, {}, None
            return
        found = timings(self.experiment, outcome, trial.console)
        run.tests = {t: run.tests[t].followed_by(found[t]) for t in run.tests} or found
        run.host_seconds = round(run.host_seconds + outcome.host_seconds, 1)
        run.start_up_seconds = round(run.start_up_seconds + outcome.start_up_seconds, 1)
        run.output = run.output if run.totals else outcome.output
        run.totals = run.totals or {
            "simulated_cycles": outcome.cycles,
            "simulated_instructions": outcome.instructions,
            **outcome.hardware,
            **{f"domain_{name}": int(value) for name, value in trial.console.reports("stat")},
        }

    def conclude(self, out: Path) -> Result:
        """Save the result in `out`. Its JSON file comes last, and so vouches for the others."""
        experiment = self.experiment
        result = Result(
            engine=self.engine.name,
            engine_version=self.engine.version,
            perspective_version=__version__,
            workload=experiment.workload.name,
            size=experiment.size_name,
            command=experiment.workload.command_line(experiment.size),
            neighbours=[each.name for each in experiment.neighbours],
            statistic=experiment.workload.statistic,
            seed=experiment.seed,
            goal=self.goal,
            machine=experiment.machine.model_dump(),
            schemes=self.runs,
            inputs=self.inputs,
        )
        metrics.save_csv(result, out)
        for scheme, run in self.runs.items():
            if run.output is not None:
                write_whole(out / scheme / "output.txt", run.output)
        write_whole(out / "summary.txt", tables.render(result))
        record.save(result, out)
        return result


def _shared_runs(
    engine: Engine, boots: list[tuple[str, Trial]]
) -> Iterator[tuple[str, dict[str, Trial]]]:
    """The trials that each run of a guest serves, after a label for that run."""
    for seed in dict.fromkeys(trial.guest.seed for _, trial in boots):
        trials = {scheme: trial for scheme, trial in boots if trial.guest.seed == seed}
        for label, schemes in groups_of(engine, trials).items():
            yield label + f" (seed {seed})" * bool(seed), {name: trials[name] for name in schemes}


def _run_round(measuring: Measuring, boots: list[tuple[str, Trial]], pool: Pool) -> None:
    shared = dict(_shared_runs(measuring.engine, boots))

    def measure(label: str, watch: Watch) -> list[Measurement] | str:
        trials = [(measuring.experiment, trial) for trial in shared[label].values()]
        try:
            return measure_together(measuring.engine, trials, watch)
        except RunError as error:
            return str(error)

    for label, found in pool.run(shared, measure, lambda each: isinstance(each, str)).items():
        for index, (scheme, trial) in enumerate(shared[label].items()):
            measuring.add(scheme, trial, found if isinstance(found, str) else found[index])


def run(
    experiment: Experiment,
    engine: Engine,
    out: Path,
    jobs: int | None = None,
    progress: Progress = silently,
) -> Result:
    """Run every scheme and its baseline, and save the result in `out`.

    A scheme that fails does not stop the others. It is in the result, with its error.
    """
    schemes = with_baselines(experiment.schemes)
    for scheme in schemes:
        engine.require_support(scheme.machine(experiment.machine))
        require_buildable(scheme)
    make_folder(out)

    measuring = Measuring(experiment, engine)
    for scheme in schemes:
        trial, hashes = prepare(experiment, scheme, out.absolute() / scheme.name)
        measuring.first_boots[scheme.name] = trial
        measuring.runs[scheme.name] = SchemeResult(definition=scheme.model_dump(), hashes=hashes)

    pool = Pool(experiment.time_limit, jobs, progress)
    while boots := measuring.next_round():
        _run_round(measuring, boots, pool)
    for scheme in schemes:
        if (failed := measuring.runs[scheme.name]).error:
            console = measuring.first_boots[scheme.name].console
            failed.error += what_the_kernel_lacked(experiment, scheme, console)
    return measuring.conclude(out)
