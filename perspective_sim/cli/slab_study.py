"""perspective slab-study"""

import argparse

from perspective_sim.build import qemu
from perspective_sim.cli import options, output
from perspective_sim.config.machine import load_machine
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.parallel import Pool
from perspective_sim.studies.slabs.measure import measure
from perspective_sim.studies.slabs.report import SlabStudy


def register(commands: options.Commands) -> None:
    summary = "Measure the memory that the secure slab wastes, and how often slabs change owner."
    parser = options.add_command(commands, "slab-study", slab_study, summary)
    options.add_workloads(parser)
    options.add_size(parser, "trace")
    options.add_running(parser)


def slab_study(args: argparse.Namespace) -> int:
    workloads = options.workloads(args.workloads or EVALUATED)
    minutes = max(workload.size(args.size).time_limit_minutes for workload in workloads.values())
    out = options.made_folder(args, "slab-study")
    with output.progress_lines() as progress:
        found = Pool(args.time_limit or 60 * minutes, args.jobs, progress).run(
            workloads,
            lambda name, watch: measure(workloads[name], args.size, out.absolute() / name, watch),
            failed=lambda outcome: outcome.error,
        )
    report = SlabStudy(
        engine="qemu",
        engine_version=qemu.get().version(),
        machine=load_machine().model_dump(),
        size=args.size,
        workloads=found,
    )
    return output.conclude(args, report, out)
