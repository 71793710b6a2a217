"""perspective isv trace, and perspective isv import"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import isvgen
from perspective_sim.cli import arguments, isv_output, isv_shared, output
from perspective_sim.config.scheme_file import files_of_scheme, load_scheme_with_view
from perspective_sim.config.workload import kernel_fragments
from perspective_sim.errors import InputError
from perspective_sim.kernels import kernel_of
from perspective_sim.options import OfWorkload, size_option
from perspective_sim.views import static_analysis, tracing


@dataclass(frozen=True, kw_only=True)
class Traced(OfWorkload):
    size: str = size_option(tracing.TRACE_SIZE)


def register(commands: arguments.Commands) -> None:
    summary = "Run a workload under ftrace in QEMU, and write its view."
    parser = arguments.add_command(commands, "trace", trace, summary)
    arguments.add_options(parser, Traced)
    isv_output.add(parser)
    add = parser.add_argument
    add("--exact", action="store_true", help="take the executed code from the qemu engine")
    add("--scheme", default="perspective", help="whose kernel to trace (default: %(default)s)")
    add("--vmlinux", type=Path, help="refuse unless the traced kernel is this one")

    summary = "Write the view for the text of ftrace or `trace-cmd report`."
    parser = arguments.add_command(commands, "import", import_trace, summary)
    add = parser.add_argument
    add("trace", type=Path, help="ftrace's or trace-cmd's text, or a table of counts")
    isv_output.add(parser)
    add("--task", action="append", default=[], help="only this task and its threads: name or pid")
    add("--allow-lost", action="store_true", help="accept a trace that lost events")
    isv_shared.add_kernel(parser)


def trace(args: argparse.Namespace) -> int:
    isv_output.check(
        args, [args.image, args.client_image, args.seccomp, *files_of_scheme(args.scheme)]
    )
    scheme = load_scheme_with_view(args.scheme, args.kernel)
    traced = arguments.options_of(args, Traced)
    workload = traced.load_workload()
    isv_output.check(args, isv_output.files_of_workload(workload))
    size = workload.size(traced.size)
    expected = isvgen.KernelImage(args.vmlinux) if args.vmlinux else None
    built = kernel_of(scheme, *kernel_fragments(workload))
    if expected and expected.build_id != isvgen.KernelImage(built.vmlinux).build_id:
        raise InputError(f"only the kernel built here can be traced, and {args.vmlinux} is another")
    make = tracing.exact_isv if args.exact else tracing.dynamic_isv
    with output.progress_lines() as progress:
        progress(workload.name, "tracing")
        isv = make(built, scheme.kernel_options, workload, size, args.time_limit)
    return isv_shared.save(args, isv)


def import_trace(args: argparse.Namespace) -> int:
    isv_output.check(args, [args.trace])
    try:
        seen = isvgen.read_ftrace(args.trace, args.task, allow_lost=args.allow_lost)
    except isvgen.LostEventsError as error:
        raise InputError(f"{error}. Use a larger buffer, or --allow-lost") from error
    origin = f"ftrace in {args.trace.name}" + (f", of {', '.join(args.task)}" if args.task else "")
    origin += ", which lost events" if seen.losses else ""
    image, cache = isv_shared.kernel_of(args), static_analysis.graph_cache()
    isv, unmatched = isvgen.from_names(image, seen.functions, origin, cache)
    if seen.possible_threads:
        output.stderr.print(
            "The trace has no TGID column, so threads cannot be told from other processes. "
            "Give --task for each thread, or record with options/record-tgid."
        )
    return isv_shared.save(
        args,
        isv,
        not_in_this_kernel=unmatched,
        losses=seen.losses,
        calls_without_a_name=seen.unread,
        tasks_left_out=seen.possible_threads,
    )
