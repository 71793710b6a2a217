"""perspective isv ..."""

from perspective_sim.cli import arguments, isv_dynamic, isv_gadgets, isv_static, isv_use, studies


def register(commands: arguments.Commands) -> None:
    summary = "Make and inspect instruction speculation views."
    subcommands = arguments.add_group(commands, "isv", summary)
    for module in (isv_static, isv_dynamic, isv_use, isv_gadgets):
        module.register(subcommands)
    studies.register(subcommands, "isv")
