"""The `perspective` command."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence

from isvgen import IsvError
from perspective_sim import __version__
from perspective_sim.cli import (
    audit,
    cacti,
    check,
    demo,
    doctor,
    isv,
    leak_test,
    output,
    report,
    run,
    sweep,
)
from perspective_sim.errors import InputError, PerspectiveError

INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="perspective",
        description="Measure speculation views, a kernel defence against transient execution.",
        epilog="Exit status: 0 for success, 1 for a failed run or check, 2 for wrong input.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, doctor, run, sweep, report, isv, audit, leak_test, check, cacti):
        module.register(commands)
    return parser


def _fail(args: argparse.Namespace, message: str, status: int) -> int:
    print(f"perspective: {message}", file=sys.stderr)
    if args.json:
        print(json.dumps({"error": message}))
    return status


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    output.show_notes()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in any locale
    try:
        status: int = args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except PerspectiveError as error:
        return _fail(args, str(error), error.exit_status)
    except IsvError as error:
        return _fail(args, str(error), InputError.exit_status)
    except OSError as error:
        return _fail(args, str(error), PerspectiveError.exit_status)
    except KeyboardInterrupt:
        return _fail(args, "interrupted", INTERRUPTED)
    return status
