"""perspective isv ..."""

from perspective_sim.cli import isv_dynamic, isv_gadgets, isv_static, isv_survey, isv_use, options


def register(commands: options.Commands) -> None:
    summary = "Make and inspect instruction speculation views."
    group = commands.add_parser("isv", help=summary, description=summary)
    subcommands = group.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (isv_static, isv_dynamic, isv_use, isv_gadgets, isv_survey):
        module.register(subcommands)
