"""perspective isv ..."""

import argparse
from collections import Counter
from pathlib import Path

import isvgen
from isvgen.textfile import write_whole
from perspective_sim import tracing
from perspective_sim.build import kernel
from perspective_sim.cli import options, output
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.errors import InputError


def register(commands: options.Commands) -> None:
    summary = "Make and inspect instruction speculation views."
    group = commands.add_parser("isv", help=summary, description=summary)
    subcommands = group.add_subparsers(title="commands", metavar="COMMAND", required=True)

    parser = options.add_command(
        subcommands, "trace", trace, "Run a workload under ftrace in QEMU, and write its view."
    )
    options.add_workload(parser, default_size=tracing.TRACE_SIZE)
    options.add_time_limit(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--scheme", default="perspective", help="whose kernel to trace (default: %(default)s)"
    )
    parser.add_argument("--vmlinux", type=Path, help="refuse unless the traced kernel is this one")

    parser = options.add_command(subcommands, "show", show, "Say what is in a view.")
    _add_view(parser)
    parser.add_argument("--functions", action="store_true", help="print one name a line")

    parser = options.add_command(
        subcommands, "pack", pack, "Write a view in the form that a cgroup's perspective.isv takes."
    )
    _add_view(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="BLOB")

    parser = options.add_command(
        subcommands, "deny", deny, "Write functions in the form that perspective.deny takes."
    )
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="none lifts every denial")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="BLOB")
    parser.add_argument("--vmlinux", type=Path, help="default: the kernel built here")


def _add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an ISV file")
    parser.add_argument("--vmlinux", type=Path, help="refuse unless the view is for this kernel")


def _load(args: argparse.Namespace) -> isvgen.Isv:
    isv = isvgen.load(args.file)
    if args.vmlinux:
        isv.require_build(isvgen.KernelImage(args.vmlinux))
    return isv


def _summarise(args: argparse.Namespace, isv: isvgen.Isv) -> None:
    whole, count = isv.kernel, len(isv.functions)
    reasons = Counter(member.reason.partition(":")[0] for member in isv.functions)
    left_out = 100 * (1 - count / whole.functions)
    data = isv.model_dump(exclude={"functions"}) | {
        "functions": count,
        "text_bytes": isv.text_bytes,
        "functions_left_out_pct": left_out,
        "reasons": reasons,
    }
    lines = [
        f"view       {isv.kind}: {isv.origin}",
        f"kernel     {whole.release}, build {whole.build_id}",
        f"functions  {count:,} of {whole.functions:,} ({left_out:.1f}% left out)",
        *(f"           {number:,} {reason}" for reason, number in reasons.most_common()),
        f"code       {isv.text_bytes:,} bytes",
    ]
    output.emit(args, data, "\n".join(lines))


def trace(args: argparse.Namespace) -> int:
    workload, scheme = load_workload(args.workload), load_scheme(args.scheme)
    size = workload.size(args.size)
    if scheme.view is None:
        raise InputError(f"the scheme {scheme.name} uses no view")
    if not args.output.absolute().parent.is_dir():
        raise InputError(f"there is no folder {args.output.parent} to write {args.output.name} in")
    expected = isvgen.KernelImage(args.vmlinux) if args.vmlinux else None
    built = kernel.build(scheme.kernel_fragments)
    if expected and expected.build_id != isvgen.KernelImage(built.vmlinux).build_id:
        raise InputError(f"only the kernel built here can be traced, and {args.vmlinux} is another")
    with output.progress_lines() as progress:
        progress(workload.name, "tracing")
        isv = tracing.dynamic_isv(built, scheme.kernel_options, workload, size, args.time_limit)
    isvgen.save(isv, args.output)
    _summarise(args, isv)
    return 0


def show(args: argparse.Namespace) -> int:
    isv = _load(args)
    if args.functions:
        names = sorted(member.name for member in isv.functions)
        output.emit(args, names, "\n".join(names))
    else:
        _summarise(args, isv)
    return 0


def pack(args: argparse.Namespace) -> int:
    return _write_blob(args, _load(args))


def deny(args: argparse.Namespace) -> int:
    image = isvgen.KernelImage(args.vmlinux or kernel.build().vmlinux)
    return _write_blob(args, isvgen.named_view(image, args.functions))


def _write_blob(args: argparse.Namespace, isv: isvgen.Isv) -> int:
    blob = isvgen.pack(isv)
    write_whole(args.output, blob)
    output.emit(args, {"bytes": len(blob)}, f"Wrote {len(blob):,} bytes to {args.output}")
    return 0
