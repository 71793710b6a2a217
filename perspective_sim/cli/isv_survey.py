"""perspective isv survey"""

import argparse

import isvgen
from perspective_sim.build import kernel
from perspective_sim.cli import options, output
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.parallel import Pool
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.studies.survey import measure
from perspective_sim.studies.survey.report import Survey
from perspective_sim.views import tracing


def register(commands: options.Commands) -> None:
    summary = "Make every kind of view for workloads, and hold them against what those really use."
    parser = options.add_command(commands, "survey", survey, summary)
    options.add_workloads(parser)
    options.add_running(parser)


def survey(args: argparse.Namespace) -> int:
    workloads = options.workloads(args.workloads or EVALUATED)
    sizes = [
        w.size(n) for w in workloads.values() for n in (tracing.TRACE_SIZE, measure.SECOND_RUN)
    ]
    time_limit = args.time_limit or 60 * max(size.time_limit_minutes for size in sizes)
    out = options.made_folder(args, "survey")
    built, boot, engine = kernel.build(), load_scheme("perspective").kernel_options, QemuEngine()
    with output.progress_lines() as progress:
        found = Pool(time_limit, args.jobs, progress).run(
            workloads,
            lambda n, watch: measure.survey(built, boot, workloads[n], out.absolute() / n, watch),
            failed=lambda outcome: outcome.error,
        )
    report = Survey(
        engine=engine.name,
        engine_version=engine.version,
        machine=load_machine().model_dump(),
        kernel=isvgen.KernelIdentity.of(isvgen.KernelImage(built.vmlinux)),
        workloads=found,
    )
    return output.conclude(args, report, out)
