"""Adding a command and its arguments to the parser, and reading them back."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from perspective_sim.results.folder import ResultFolder, claim, new_folder

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler = Callable[[argparse.Namespace], int]
Options = TypeVar("Options", bound="DataclassInstance")


def add_command(
    commands: Commands, name: str, handler: Handler, summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.set_defaults(handler=handler)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    group = commands.add_parser(name, help=summary, description=summary)
    return group.add_subparsers(title="commands", metavar="COMMAND", required=True)


def add_options(parser: argparse.ArgumentParser, kind: type[Options]) -> None:
    """One for each field that `options.option` made."""
    for field in fields(kind):
        name = field.name if "nargs" in field.metadata else f"--{field.name.replace('_', '-')}"
        how = dict(field.metadata)
        parser.add_argument(*filter(None, (how.pop("short", None), name)), **how)


def options_of(args: argparse.Namespace, kind: type[Options]) -> Options:
    given = {field.name: getattr(args, field.name) for field in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value not in (None, [])})


def add_gem5(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gem5", metavar="BINARY", help="your gem5 (default: $GEM5)")


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for results and logs (default: a new one in out/)"
    )


def claimed_folder(args: argparse.Namespace, name: str) -> ResultFolder:
    """--out, or a new one. It is this command's until that ends."""
    folder: ResultFolder = args.held.enter_context(claim(args.out or new_folder(name)))
    return folder
