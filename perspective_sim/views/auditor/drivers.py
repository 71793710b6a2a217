"""What runs in the guest while it is audited."""

from collections.abc import Iterable
from dataclasses import dataclass

from isvgen import syscalls
from perspective_sim.config.workload import Size, Workload, load_workload
from perspective_sim.errors import InputError

SEEDS = (1, 2, 3, 4)
PROGRAMS = 40  # for each seed
# These would end a program early, or make more of it. The workloads use them.
NEVER_DRAWN = {"exit", "exit_group", "rt_sigreturn", "fork", "vfork", "clone", "clone3"}


@dataclass(frozen=True)
class Driver:
    name: str
    workload: Workload
    size: Size
    arguments: tuple[str, ...]  # with which `perspective audit` runs it again


def of_workload(name: str) -> Driver:
    workload = load_workload(name)
    return Driver(workload.name, workload, workload.size("quick"), ("--workload", name))


def of_seed(seed: int, calls: Iterable[str], programs: int = PROGRAMS) -> Driver:
    numbers = sorted(syscalls.NUMBERS[call] for call in set(calls) - NEVER_DRAWN)
    if not numbers:
        raise InputError("there is no system call left for the seeded programs to make")
    workload = load_workload("syscall-programs")
    drawn = {"arguments": [str(seed), ",".join(map(str, numbers))], "tests": {"programs": programs}}
    size = workload.size("quick").model_copy(update=drawn)
    return Driver(
        f"seed-{seed}", workload, size, ("--seed", str(seed), "--programs", str(programs))
    )
