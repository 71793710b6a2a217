"""perspective report"""

import argparse
from pathlib import Path

from perspective_sim.cli import arguments, output
from perspective_sim.report.collection import collect


def register(commands: arguments.Commands) -> None:
    summary = "Make one HTML page of all the results below some folders, and its figures as files."
    add = arguments.add_command(commands, "report", report, summary).add_argument
    add("folders", type=Path, nargs="+", metavar="DIR", help="as written by a sweep or a command")
    add("--out", type=Path, metavar="DIR", help="default: the first of those")


def report(args: argparse.Namespace) -> int:
    found = collect(args.folders)
    from perspective_sim.report import page

    html, *figures = page.write(found, args.out or args.folders[0])
    problems = page.problems(found)
    text = f"{html}\nIts figures are in {html.with_name(page.FIGURES)}"
    text += f"\nIt lists {len(problems)} failed runs or checks." if problems else ""
    data = {"page": str(html), "figures": list(map(str, figures)), "problems": problems}
    output.emit(args, data, text)
    return 0
