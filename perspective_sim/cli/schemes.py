"""perspective schemes"""

import argparse
from collections.abc import Mapping

from perspective_sim.cli import arguments, output
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.promises import COUNTED_KINDS, Stopped
from perspective_sim.config.scheme_file import built_in_schemes, load_scheme
from perspective_sim.config.traits import Traits
from perspective_sim.results import promises
from perspective_sim.results.tables import render_table


def register(commands: arguments.Commands) -> None:
    summary = "List the defences by family, with what each stops and needs."
    add = arguments.add_command(commands, "schemes", schemes, summary).add_argument
    add(
        "names", nargs="*", metavar="SCHEME", help="only these names or files, and what each misses"
    )
    add("--all", action="store_true", help="also the controls and the single steps")


def _by_kind(stopped: Stopped | None) -> list[str]:
    def of_kind(kind: str) -> str:
        names = [name for name, case in load_cases().items() if case.kind == kind]
        return f"{len(set(names) - set(stopped.missed))}/{len(names)}" if stopped else "?"

    return [of_kind(kind) for kind in COUNTED_KINDS]


def _table(found: Mapping[str, Traits]) -> str:
    """A family's name stands above its schemes."""
    rows = []
    for family in dict.fromkeys(each.family for each in found.values()):
        rows += [[""], [family]]
        rows += [
            [f"  {name}", str(each.needs), *_by_kind(each.stopped), each.description]
            for name, each in found.items()
            if each.family == family
        ]
    headings = ["scheme", "needs", *COUNTED_KINDS, "what it is"]
    return render_table(promises.KEY, headings, rows[1:], text_columns=len(headings))


def _document(name: str, traits: Traits) -> dict[str, object]:
    stopped = traits.stopped
    return {
        "name": name,
        "family": traits.family,
        "description": traits.description,
        "needs": traits.needs,
        "listed": traits.listed,
        "attacks_stopped": stopped and stopped.count,
        "attacks_planted": stopped and stopped.total,
        "attacks_missed": stopped and stopped.missed,
    }


def schemes(args: argparse.Namespace) -> int:
    machine = load_machine()
    loaded = [load_scheme(name, args.kernel) for name in args.names or built_in_schemes()]
    loaded.sort(key=lambda scheme: (scheme.family.lower(), scheme.name))
    every = {each.name: Traits.of(each, each.machine(machine).hardware) for each in loaded}
    shown = {name: each for name, each in every.items() if each.listed or args.all or args.names}
    notes = [
        f"{name} does not stop: {', '.join(each.stopped.missed)}"
        for name, each in shown.items()
        if args.names and each.stopped and each.stopped.missed
    ]
    if left_out := len(every) - len(shown):
        notes.append(f"--all adds {left_out} controls and single steps.")
    data = [_document(name, each) for name, each in shown.items()]
    output.emit(args, data, "\n\n".join([_table(shown), *notes]))
    return 0
