"""The `isv` commands that read, combine and pack views."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import isvgen
from isvgen import bpf
from isvgen.names import inlined_into
from isvgen.source_lines import has_inline_frames, source_name
from isvgen.view import as_text
from perspective_sim.cli import arguments, isv_output, isv_shared, output
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis


def register(commands: arguments.Commands) -> None:
    def command(name: str, handler: arguments.Handler, summary: str) -> argparse.ArgumentParser:
        parser = arguments.add_command(commands, name, handler, summary)
        parser.add_argument("file", type=Path, help="an ISV file")
        isv_shared.add_kernel(parser, "a view for another kernel is refused")
        return parser

    parser = command("show", show, "Say what is in a view.")
    parser.add_argument("--functions", action="store_true", help="print one name a line")

    parser = command("why", why, "Say why a function is in a view. If it is not, exit with 1.")
    parser.add_argument("function", help="its name in the kernel")
    isv_shared.add_symbols_only(parser)

    parser = command("diff", diff, "List the functions that only one of two views has.")
    parser.add_argument("other", type=Path, help="the second ISV file")

    parser = command("merge", merge, "Write the union of views.")
    parser.add_argument("others", type=Path, nargs="+", metavar="other", help="more ISV files")
    isv_output.add(parser)

    summary = "Carry a view over to another build of the kernel, by the names of its functions."
    parser = arguments.add_command(commands, "port", port, summary)
    parser.add_argument("file", type=Path, help="an ISV file")
    isv_output.add(parser)
    isv_shared.add_kernel(parser)

    parser = command(
        "pack", pack, "Write a view in the form that a cgroup's perspective.isv takes."
    )
    isv_output.add(parser, "BLOB")

    summary = "Write functions in the form that perspective.deny takes."
    parser = arguments.add_command(commands, "deny", deny, summary)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help="none lifts every denial")
    isv_shared.add_symbols_only(parser)
    isv_output.add(parser, "BLOB")
    isv_shared.add_kernel(parser)


def _load(args: argparse.Namespace, *others: Path) -> list[isvgen.Isv]:
    views = [isvgen.load(path) for path in (args.file, *others)]
    if args.vmlinux:
        image = isv_shared.given_kernel(args)
        for view in views:
            view.require_build(image)
    return views


def _labels(members: Iterable[isvgen.Member], bpf_programs: Iterable[str]) -> list[str]:
    return sorted([*(member.label for member in members), *bpf.symbols_of(bpf_programs)])


def show(args: argparse.Namespace) -> int:
    isv = isvgen.load(args.file)
    image = isv_shared.kernel_at_hand(args, isv) if args.vmlinux or not args.functions else None
    if args.functions:
        names = _labels(isv.functions, isv.bpf_programs)
        output.emit(args, names, "\n".join(names))
        return 0
    if image is None:
        output.stderr.print("For the count by subsystem, give this view's kernel as --vmlinux.")
    return isv_shared.summarise(args, isv, isvgen.by_subsystem(isv, image) if image else None)


def _paths(args: argparse.Namespace, isv: isvgen.Isv) -> list[list[isvgen.Member]]:
    """The view's own names can show that it has a function, but not that it lacks one."""
    image, by_name = isv_shared.kernel_at_hand(args, isv), isvgen.why(isv, args.function)
    if image and (has_inline_frames(image) or not by_name):
        with isv_shared.needing_inline_frames():
            return isvgen.why(isv, args.function, isv_shared.resolver(args, image))
    if by_name or args.symbols_only:
        return by_name
    raise InputError(
        f"the view has no function named {args.function!r}, but may have it inlined in another. "
        "Give this view's kernel as --vmlinux, or --symbols-only"
    )


def _why_program(args: argparse.Namespace, isv: isvgen.Isv, is_named: bool) -> int:
    verdict = f"{args.function} is {'named by' if is_named else 'not in'} the view"
    data = {"origin": isv.origin, "paths": [[{"name": args.function}]] if is_named else []}
    output.emit(args, data, f"{isv.kind} view: {isv.origin}\n{verdict}")
    return 0 if is_named else 1


def why(args: argparse.Namespace) -> int:
    isv = isvgen.load(args.file)
    if tag := bpf.tag_of(args.function):
        return _why_program(args, isv, tag in isv.bpf_programs)
    paths, name = _paths(args, isv), as_text(args.function)
    lines = [] if paths else [f"{name} is not in the view"]
    for path in paths:
        first, *called = path
        lines += [f"{first.label} ({first.reason})", *(f"  calls {each.label}" for each in called)]
        if source_name(path[-1].name).lower() != source_name(name).lower():
            lines.append(f"  has the code of {name}")
        lines += (f"  but not its bytes {start:#x} to {end:#x}" for start, end in path[-1].holes)
    data = {"origin": isv.origin, "paths": [[each.model_dump() for each in p] for p in paths]}
    output.emit(args, data, "\n".join([f"{isv.kind} view: {isv.origin}", *lines]))
    return 0 if paths else 1


def diff(args: argparse.Namespace) -> int:
    one, other = _load(args, args.other)
    found = isvgen.diff(one, other)
    first = _labels(found.only_first, one.without(other).bpf_programs)
    second = _labels(found.only_second, other.without(one).bpf_programs)
    lines = [*(f"- {name}" for name in first), *(f"+ {name}" for name in second)]
    counts = f"{len(first):,} only in the first, {len(second):,} only in the second"
    lines.append(f"{counts}, {found.common:,} in both")
    data = {"only_first": first, "only_second": second, "common": found.common}
    output.emit(args, data, "\n".join(lines))
    return 0


def merge(args: argparse.Namespace) -> int:
    isv_output.check(args)  # a view may be merged into
    return isv_shared.save(args, isvgen.merge(_load(args, *args.others)))


def port(args: argparse.Namespace) -> int:
    isv_output.check(args, [args.file])
    old, image = isvgen.load(args.file), isv_shared.kernel_of(args)
    isv, unmatched = isvgen.port(old, image)
    # Their hosts are not added: the old view may have been pruned of them.
    inlined = inlined_into(image, unmatched, static_analysis.graph_cache(), isv.modules_used)
    absent = [name for name in unmatched if name not in inlined]
    trimmed = [m.name for m in old.functions if m.holes and isv is not old]
    return isv_shared.save(
        args,
        isv,
        not_in_this_kernel=absent,
        inlined_in_this_kernel=[*inlined],
        left_out_for_their_gadgets=trimmed,
    )


def pack(args: argparse.Namespace) -> int:
    isv_output.check(args, [args.file])
    isv = isvgen.load(args.file)
    if image := isv_shared.kernel_at_hand(args, isv):
        isv = isvgen.with_padding(isv, image)
    else:
        output.stderr.print("To pad the view, which makes it faster, give its kernel as --vmlinux.")
    size = _write_blob(args, isv)
    isv_output.emit(args, {"bytes": size}, f"Wrote {size:,} bytes to {args.output}")
    return 0


def deny(args: argparse.Namespace) -> int:
    isv_output.check(args)
    with isv_shared.needing_inline_frames():
        denied = isv_shared.resolver(args, isv_shared.kernel_of(args)).view_of(args.functions)
    size, names = _write_blob(args, denied), _labels(denied.functions, denied.bpf_programs)
    lines = [f"Wrote {size:,} bytes to {args.output}", *isv_shared.listing("denied", names)]
    isv_output.emit(args, {"bytes": size, "denied": names}, "\n".join(lines))
    return 0


def _write_blob(args: argparse.Namespace, isv: isvgen.Isv) -> int:
    blob = isvgen.pack(isv)
    isvgen.write_file(args.output, blob)
    return len(blob)
