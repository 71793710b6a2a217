"""perspective isv prune, and perspective isv export"""

import argparse
import json
from pathlib import Path

import isvgen
from isvgen import bpf
from isvgen.gadgets.reader import report_files
from perspective_sim.cli import arguments, isv_output, isv_shared
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis


def register(commands: arguments.Commands) -> None:
    summary = "Write a view without the code in which gadgets were found."
    parser = arguments.add_command(commands, "prune", prune, summary)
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
    about = "accept an audit that was interrupted, or of which a part failed"
    parser.add_argument("--allow-incomplete", action="store_true", help=about)
    about = "remove each finding's function, even where the report names its very load"
    parser.add_argument("--whole-functions", action="store_true", help=about)
    isv_shared.add_symbols_only(parser)
    isv_output.add(parser)

    summary = "Write the settings that bound syzkaller or Kasper to a view."
    parser = arguments.add_command(commands, "export", export, summary)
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
    isv_output.add(parser)


def prune(args: argparse.Namespace) -> int:
    isv_output.check(args, [file for path in args.gadgets for file in report_files(path)])
    isv = isvgen.load(args.file)
    try:
        reports = isvgen.read_reports(args.gadgets, allow_incomplete=args.allow_incomplete)
    except isvgen.IncompleteAuditError as error:
        raise InputError(f"{error}. Run it to its end, or give --allow-incomplete") from error
    kernel, gadgets = isv_shared.kernel_of_view(args, isv), sorted(reports.gadgets)
    origin = " and ".join(path.absolute().name for path in args.gadgets)
    origin += ", of an incomplete audit" if reports.gaps else ""
    origin += ", by symbols only" if args.symbols_only else ""
    with isv_shared.needing_inline_frames():
        found = isvgen.prune(
            isv,
            kernel,
            gadgets,
            origin,
            static_analysis.graph_cache(),
            symbols_only=args.symbols_only,
            whole_functions=args.whole_functions,
        )
    unlisted = reports.passed_over_count - len(reports.passed_over)
    if not args.json:
        counts = (len(gadgets), len(found.were_inside), len(found.were_outside))
        text = "findings   {:,}: {:,} were inside the view, {:,} outside".format(*counts)
        isv_output.emit(args, None, text)
    return isv_shared.save(
        args,
        found.view,
        removed=[
            *(member.label for member in found.removed),
            *bpf.symbols_of(isv.without(found.view).bpf_programs),
        ],
        without_their_gadgets_loads=[member.name for member in found.trimmed],
        matched_nothing=[gadget.label for gadget in found.unmatched],
        lines_passed_over=reports.passed_over + ([f"and {unlisted:,} more"] if unlisted else []),
        not_audited=reports.gaps,
    )


def export(args: argparse.Namespace) -> int:
    isv_output.check(args, [args.file])
    isv = isvgen.load(args.file)
    calls = static_analysis.calls_of_view(isv_shared.kernel_of_view(args, isv), isv)
    settings = isvgen.syzkaller_settings(isv, calls, kasper=args.tool == "kasper")
    isvgen.write_file(args.output, json.dumps(settings, indent=2) + "\n")
    enabled = settings["enable_syscalls"]
    lacking = sorted(set(calls) - set(enabled))
    text = f"Wrote {len(enabled)} system calls to {args.output}"
    text += f"\n{args.tool} does not fuzz {' '.join(lacking)}" if lacking else ""
    isv_output.emit(args, {"enabled": enabled, "undescribed": lacking}, text)
    return 0
