"""The `perspective` command."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from isvgen import IsvError
from perspective_sim.build import housekeeping
from perspective_sim.cli import (
    cache,
    completion,
    demo,
    doctor,
    endings,
    export,
    guest,
    isv,
    link_order,
    output,
    overview,
    report,
    reproduce,
    run,
    schemes,
    studies,
    sweep,
)
from perspective_sim.cli.parser import Parser
from perspective_sim.config.kernel import (
    CONFIG_VARIABLE,
    LINUX_VARIABLE,
    RELEASES_IN_WORDS,
    USUAL_LINUX,
    KernelChoice,
)
from perspective_sim.errors import InputError, PerspectiveError
from perspective_sim.version import __version__

SUMMARY = "Compare the kernel's defences against transient execution."
INTERRUPTED = 130
TRACEBACK = "PERSPECTIVE_TRACEBACK"
COMMANDS = (
    demo,
    schemes,
    doctor,
    run,
    reproduce,
    sweep,
    report,
    isv,
    studies,
    guest,
    export,
    link_order,
    cache,
    completion,
)


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="perspective",
        usage="%(prog)s [options] COMMAND ...",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Exit status: 0 for success, 1 for a failed run or check, 2 for wrong input.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument(
        "--linux",
        metavar="SOURCE",
        help=f"{RELEASES_IN_WORDS} for Debian's, or the folder of your own tree "
        f"(default: ${LINUX_VARIABLE}, or {USUAL_LINUX})",
    )
    parser.add_argument(
        "--kernel-config",
        metavar="FILE",
        help="a config fragment for every kernel, or debian for Debian's cloud configuration "
        f"(default: ${CONFIG_VARIABLE})",
    )
    commands = parser.add_subparsers(
        prog=parser.prog, metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for module in COMMANDS:
        module.register(commands)
    parser.description = f"{SUMMARY}\n\n{overview.of(commands.choices)}"
    return parser


def _fail(args: argparse.Namespace, message: str, status: int) -> int:
    with suppress(OSError):  # the terminal may be gone
        print(f"perspective: {message}", file=sys.stderr)
        if args.json:
            print(json.dumps({"error": message}))
    return status


def _carry_out(args: argparse.Namespace) -> int:
    with ExitStack() as args.held:  # until the command ends
        args.held.enter_context(endings.own_scratch_folder())
        if args.handler is not cache.clean:
            args.held.enter_context(housekeeping.in_use())
        status: int = args.handler(args)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser()
    completion.answer_the_shell(parser)
    args = parser.parse_args(argv)
    args.kernel = KernelChoice.of(args.linux, args.kernel_config)
    output.show_notes()
    endings.treat_signals_as_ctrl_c()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in any locale
    try:
        status = _carry_out(args)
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
    except Exception as error:
        if os.environ.get(TRACEBACK):
            raise
        message = f"internal error: {error!r}. Set {TRACEBACK}=1 to see where."
        return _fail(args, message, PerspectiveError.exit_status)
    return status
