"""perspective isv trace, and perspective isv import"""

import argparse
from pathlib import Path

import isvgen
from perspective_sim.build import kernel
from perspective_sim.cli import isv_output, isv_shared, options, output
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis, tracing


def register(commands: options.Commands) -> None:
    summary = "Run a workload under ftrace in QEMU, and write its view."
    parser = options.add_command(commands, "trace", trace, summary)
    options.add_workload(parser, default_size=tracing.TRACE_SIZE)
    options.add_time_limit(parser)
    isv_output.add(parser)
    add = parser.add_argument
    add("--exact", action="store_true", help="take the executed code from the qemu engine")
    add("--scheme", default="perspective", help="whose kernel to trace (default: %(default)s)")
    add("--vmlinux", type=Path, help="refuse unless the traced kernel is this one")

    summary = "Write the view for the text of ftrace or `trace-cmd report`."
    parser = options.add_command(commands, "import", import_trace, summary)
    add = parser.add_argument
    add("trace", type=Path, help="ftrace's or trace-cmd's text, or a table of counts")
    isv_output.add(parser)
    add("--task", action="append", default=[], help="only this task and its threads: name or pid")
    add("--allow-lost", action="store_true", help="accept a trace that lost events")
    isv_shared.add_kernel(parser)


def trace(args: argparse.Namespace) -> int:
    isv_output.check(args, [args.image, *isv_output.files_of_scheme(args.scheme)])
    scheme = options.scheme_with_view(args.scheme)
    workload = options.workload(args)
    isv_output.check(args, isv_output.files_of_workload(workload))
    size = workload.size(args.size)
    expected = isvgen.KernelImage(args.vmlinux) if args.vmlinux else None
    built = kernel.build(scheme.kernel_fragments)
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
