"""The `isv` commands that read, combine and pack views."""

import argparse
from pathlib import Path

import isvgen
from isvgen.textfile import write_whole
from isvgen.view import as_text
from perspective_sim.build import kernel
from perspective_sim.cli import isv_shared, options, output


def register(commands: options.Commands) -> None:
    def command(name: str, handler: options.Handler, summary: str) -> argparse.ArgumentParser:
        parser = options.add_command(commands, name, handler, summary)
        parser.add_argument("file", type=Path, help="an ISV file")
        parser.add_argument("--vmlinux", type=Path, help="refuse a view for another kernel")
        return parser

    parser = command("show", show, "Say what is in a view.")
    parser.add_argument("--functions", action="store_true", help="print one name a line")

    parser = command("why", why, "Say why a function is in a view. If it is not, exit with 1.")
    parser.add_argument("function", help="its name in the kernel")

    parser = command("diff", diff, "List the functions that only one of two views has.")
    parser.add_argument("other", type=Path, help="the second ISV file")

    parser = command("merge", merge, "Write the union of views.")
    parser.add_argument("others", type=Path, nargs="+", metavar="other", help="more ISV files")
    isv_shared.add_output(parser)

    summary = "Carry a view over to another build of the kernel, by the names of its functions."
    parser = options.add_command(commands, "port", port, summary)
    parser.add_argument("file", type=Path, help="an ISV file")
    isv_shared.add_output(parser)
    isv_shared.add_kernel(parser)

    parser = command(
        "pack", pack, "Write a view in the form that a cgroup's perspective.isv takes."
    )
    isv_shared.add_output(parser, "BLOB")

    summary = "Write functions in the form that perspective.deny takes."
    parser = options.add_command(commands, "deny", deny, summary)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="none lifts every denial")
    isv_shared.add_output(parser, "BLOB")
    isv_shared.add_kernel(parser)


def _load(args: argparse.Namespace, *others: Path) -> list[isvgen.Isv]:
    views = [isvgen.load(path) for path in (args.file, *others)]
    if args.vmlinux:
        image = isvgen.KernelImage(args.vmlinux)
        for view in views:
            view.require_build(image)
    return views


def show(args: argparse.Namespace) -> int:
    [isv] = _load(args)
    if args.functions:
        names = sorted(member.name for member in isv.functions)
        output.emit(args, names, "\n".join(names))
        return 0
    image = isvgen.KernelImage(args.vmlinux) if args.vmlinux else kernel.built(isv.kernel.build_id)
    if image is None:
        output.stderr.print("For the count by subsystem, give this view's kernel as --vmlinux.")
    return isv_shared.summarise(args, isv, isvgen.by_subsystem(isv, image) if image else None)


def why(args: argparse.Namespace) -> int:
    [isv] = _load(args)
    paths = isvgen.why(isv, args.function)
    lines = [] if paths else [f"{as_text(args.function)} is not in the view"]
    for first, *called in paths:
        lines += [f"{first.name} ({first.reason})", *(f"  calls {each.name}" for each in called)]
    data = {"origin": isv.origin, "paths": [[each.model_dump() for each in p] for p in paths]}
    output.emit(args, data, "\n".join([f"{isv.kind} view: {isv.origin}", *lines]))
    return 0 if paths else 1


def diff(args: argparse.Namespace) -> int:
    found = isvgen.diff(*_load(args, args.other))
    first, second = (sorted(m.name for m in only) for only in (found.only_first, found.only_second))
    lines = [*(f"- {name}" for name in first), *(f"+ {name}" for name in second)]
    counts = f"{len(first):,} only in the first, {len(second):,} only in the second"
    lines.append(f"{counts}, {found.common:,} in both")
    data = {"only_first": first, "only_second": second, "common": found.common}
    output.emit(args, data, "\n".join(lines))
    return 0


def merge(args: argparse.Namespace) -> int:
    return isv_shared.save(args, isvgen.merge(_load(args, *args.others)))


def port(args: argparse.Namespace) -> int:
    isv_shared.check_output(args, args.file, args.vmlinux)
    isv, unmatched = isvgen.port(isvgen.load(args.file), isv_shared.kernel_of(args))
    return isv_shared.save(args, isv, not_in_this_kernel=unmatched)


def pack(args: argparse.Namespace) -> int:
    isv_shared.check_output(args, args.file, args.vmlinux)
    return _write_blob(args, *_load(args))


def deny(args: argparse.Namespace) -> int:
    return _write_blob(args, isvgen.named_view(isv_shared.kernel_of(args), args.functions))


def _write_blob(args: argparse.Namespace, isv: isvgen.Isv) -> int:
    blob = isvgen.pack(isv)
    write_whole(args.output, blob)
    output.emit(args, {"bytes": len(blob)}, f"Wrote {len(blob):,} bytes to {args.output}")
    return 0
