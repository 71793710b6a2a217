"""perspective isv prune, and perspective isv export"""

import argparse
import json
from pathlib import Path

import isvgen
from isvgen.source_lines import has_inline_frames
from isvgen.textfile import write_whole
from perspective_sim import static_views
from perspective_sim.cli import isv_shared, options, output


def register(commands: options.Commands) -> None:
    summary = "Write a view without the functions in which gadgets were found."
    parser = options.add_command(commands, "prune", prune, summary)
    isv_shared.add_view_and_kernel(parser)
    parser.add_argument(
        "--gadgets",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="REPORT",
        help="of `perspective audit`, Kasper, smatch or InSpectre Gadget, or a list of names",
    )
    isv_shared.add_output(parser)

    summary = "Write the settings that bound syzkaller or Kasper to a view."
    parser = options.add_command(commands, "export", export, summary)
    isv_shared.add_view_and_kernel(parser)
    tools = ["syzkaller", "kasper"]
    parser.add_argument(
        "--for",
        dest="tool",
        type=str.lower,
        choices=tools,
        default=tools[0],
        help="the tool that will read it",
    )
    isv_shared.add_output(parser)


def prune(args: argparse.Namespace) -> int:
    isv_shared.check_output(args, *args.gadgets, args.vmlinux)
    isv, gadgets = isvgen.load(args.file), isvgen.read_gadgets(args.gadgets)
    kernel = isv_shared.kernel_of_view(args, isv)
    if not has_inline_frames(kernel):
        output.stderr.print(f"{kernel.path} has no debug information: inlined copies are missed.")
    origin = " and ".join(path.absolute().name for path in args.gadgets)
    found = isvgen.prune(isv, kernel, gadgets, origin, static_views.graph_cache())
    if not args.json:
        counts = (len(gadgets), len(found.were_inside), len(found.were_outside))
        print("findings   {:,}: {:,} were inside the view, {:,} outside".format(*counts))
    return isv_shared.save(
        args,
        found.view,
        removed=[member.name for member in found.removed],
        matched_nothing=[gadget.label for gadget in found.unmatched],
    )


def export(args: argparse.Namespace) -> int:
    isv_shared.check_output(args, args.file, args.vmlinux)
    isv = isvgen.load(args.file)
    calls = static_views.calls_of_view(isv_shared.kernel_of_view(args, isv), isv)
    settings = isvgen.syzkaller_settings(isv, calls, kasper=args.tool == "kasper")
    write_whole(args.output, json.dumps(settings, indent=2) + "\n")
    enabled = settings["enable_syscalls"]
    lacking = sorted(set(calls) - set(enabled))
    text = f"Wrote {len(enabled)} system calls to {args.output}"
    text += f"\n{args.tool} does not describe {' '.join(lacking)}" if lacking else ""
    output.emit(args, {"enabled": enabled, "undescribed": lacking}, text)
    return 0
