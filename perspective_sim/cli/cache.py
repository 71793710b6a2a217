"""perspective cache"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict

from perspective_sim.build import housekeeping
from perspective_sim.build.housekeeping import KINDS, Holding
from perspective_sim.cli import arguments, output
from perspective_sim.config import reader
from perspective_sim.paths import cache_dir
from perspective_sim.results.tables import render_table


def register(commands: arguments.Commands) -> None:
    group = arguments.add_group(commands, "cache", "List or clean the cache of builds and runs.")
    arguments.add_command(group, "list", list_cache, "Say what the cache holds, by kind.")
    summary = "Remove what interrupted builds have left, or whole kinds."
    which = arguments.add_command(group, "clean", clean, summary).add_mutually_exclusive_group()
    which.add_argument("kinds", nargs="*", default=[], metavar="KIND", help="as `list` names them")
    which.add_argument("--all", action="store_true", help="every kind")


def _show(args: argparse.Namespace, title: str, found: Sequence[Holding]) -> None:
    rows = [[h.kind, KINDS[h.kind], f"{h.entries:,}", f"{h.bytes / 1e6:,.0f}"] for h in found]
    rows.append(["all", "", "", f"{sum(h.bytes for h in found) / 1e6:,.0f}"])
    text = render_table(title, ["kind", "holds", "entries", "MB"], rows, text_columns=2)
    output.emit(args, [asdict(holding) for holding in found], text)


def list_cache(args: argparse.Namespace) -> int:
    _show(args, f"In {cache_dir()}", list(housekeeping.holdings()))
    return 0


def clean(args: argparse.Namespace) -> int:
    kinds = reader.pick("kind", args.kinds or KINDS, KINDS)
    partly = not (args.kinds or args.all)
    if not partly:
        args.held.enter_context(housekeeping.unused())
    outcomes = [housekeeping.clean(kind, only_unfinished=partly) for kind in kinds]
    if busy := sum(count for _, count in outcomes):
        output.stderr.print(f"Another process is making {busy} entries, which stay.")
    _show(args, f"Removed from {cache_dir()}", [gone for gone, _ in outcomes if gone.entries])
    return 0
