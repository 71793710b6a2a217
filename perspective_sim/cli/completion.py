"""perspective completion, and the names that the shell is offered."""

import argparse
from collections.abc import Callable, Iterable

import argcomplete
from argcomplete.completers import FilesCompleter

from perspective_sim.build.housekeeping import KINDS
from perspective_sim.cli import arguments, output
from perspective_sim.config import reader
from perspective_sim.config.cases import load_cases
from perspective_sim.config.kernel import RELEASES
from perspective_sim.config.scheme_file import built_in_schemes
from perspective_sim.config.workload import built_in_workloads
from perspective_sim.paths import CONFIGS

# By an argument's destination.
NAMES: dict[str, Callable[[], Iterable[str]]] = {
    "case": load_cases,
    "kinds": lambda: KINDS,
    "linux": lambda: RELEASES,
    "machine": lambda: reader.files_in(CONFIGS / "machines"),
    "scheme": built_in_schemes,
    "workload": built_in_workloads,
    "workloads": built_in_workloads,
}


def register(commands: arguments.Commands) -> None:
    summary = 'Print the shell\'s code for completion. Use it as: eval "$(perspective completion)"'
    parser = arguments.add_command(commands, "completion", completion, summary)
    shells = ["bash", "zsh", "fish"]
    parser.add_argument("shell", nargs="?", choices=shells, default="bash", help="default: bash")


def completion(args: argparse.Namespace) -> int:
    code = argcomplete.shellcode(["perspective", "./perspective"], shell=args.shell)
    output.emit(args, {"code": code}, code)
    return 0


def _candidates(
    prefix: str, action: argparse.Action, parser: argparse.ArgumentParser, **_: object
) -> list[str]:
    names = NAMES.get(action.dest, list)()
    if action.dest == "file" and parser.prog.endswith("sweep"):
        names = reader.files_in(CONFIGS / "sweeps")
    earlier = prefix[: prefix.rfind(",") + 1]
    offered = [earlier + name for name in names if (earlier + name).startswith(prefix)]
    return offered or FilesCompleter()(prefix)


def answer_the_shell(parser: argparse.ArgumentParser) -> None:
    """If it is the shell that asks for completions, this answers and exits."""
    argcomplete.autocomplete(parser, default_completer=_candidates)  # type: ignore[arg-type]
