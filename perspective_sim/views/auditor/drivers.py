"""What runs in the guest while it is audited."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from perspective_sim.config.workload import Size, Workload, load_workload
from perspective_sim.errors import InputError
from perspective_sim.views.auditor.programs import writing
from perspective_sim.views.auditor.programs.descriptions import NEVER_DRAWN
from perspective_sim.views.auditor.programs.feed import MAILBOX
from perspective_sim.views.auditor.programs.program import Program

SEEDS = (1,)
PROGRAMS = 40  # for each seed


@dataclass(frozen=True)
class Plan:
    """Programs to run as they are, and then so many that a seed draws."""

    given: tuple[Program, ...] = ()
    seed: int = 0
    count: int = 0
    wanted: tuple[str, ...] = ()  # system calls

    def identity(self) -> str:
        return repr(([*map(writing.lines_of, self.given)], self.seed, self.count, self.wanted))


@dataclass(frozen=True)
class Driver:
    name: str
    workload: Workload
    size: Size
    arguments: tuple[str, ...]  # with which `perspective audit` runs it again
    plan: Plan | None = None


def of_workload(name: str) -> Driver:
    workload = load_workload(name)
    return Driver(workload.name, workload, workload.size("quick"), ("--workload", name))


def _of_plan(name: str, plan: Plan, *arguments: str) -> Driver:
    workload = load_workload("syscall-programs")
    size = workload.size("quick").model_copy(update={"arguments": [str(MAILBOX)]})
    return Driver(name, workload, size, arguments, plan)


def of_corpus(programs: Sequence[Program]) -> Driver:
    return _of_plan("corpus", Plan(tuple(programs)))


def of_seed(
    seed: int, calls: Collection[str], programs: int = PROGRAMS, corpus: Sequence[Program] = ()
) -> Driver:
    if not (wanted := tuple(sorted(set(calls) - NEVER_DRAWN))):
        raise InputError("there is no system call left for the seeded programs to make")
    plan = Plan(tuple(corpus), seed, programs, wanted)
    return _of_plan(f"seed-{seed}", plan, "--seed", str(seed), "--programs", str(programs))
