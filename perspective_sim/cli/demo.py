"""perspective demo"""

import argparse
from pathlib import Path

from perspective_sim.cli import arguments, output, run
from perspective_sim.config.goal import Goal
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.experiment import DEFAULT_SCHEMES, Experiment
from perspective_sim.results import tables
from perspective_sim.results.folder import claim, new_folder

GOAL = Goal(boots=3)  # a first look should be quick
TESTS = {
    "lebench": (
        "getpid",
        "context-switch",
        "fork-0",
        "send-1",
        "read-1",
        "mmap-1",
        "page-fault-10",
        "poll-10",
    ),
    "redis": ("set", "get"),
}


def register(commands: arguments.Commands) -> None:
    summary = "Build all that is needed, and measure part of LEBench and redis under four schemes."
    arguments.add_out(arguments.add_command(commands, "demo", demo, summary))


def demo(args: argparse.Namespace) -> int:
    out: Path = args.out or new_folder("demo")
    folders = {name: args.held.enter_context(claim(out / name)) for name in TESTS}
    schemes, engine = [load_scheme(name, args.kernel) for name in DEFAULT_SCHEMES], QemuEngine()
    results = []
    for name, tests in TESTS.items():
        plan = Experiment(load_workload(name), schemes, load_machine(), tests=tests, goal=GOAL)
        results.append(run.run_with_progress(plan, engine, folders[name]))
    text = "\n".join(tables.render(result, holds_by_test=False) for result in results)
    output.emit(args, [run.as_json(result) for result in results], text)
    return max(map(run.report_failures, results))
