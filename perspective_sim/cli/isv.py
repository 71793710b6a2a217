"""perspective isv ..."""

from perspective_sim.cli import isv_dynamic, isv_gadgets, isv_static, isv_survey, isv_use, options


def register(commands: options.Commands) -> None:
    summary = "Make and inspect instruction speculation views."
    subcommands = options.add_group(commands, "isv", summary)
    for module in (isv_static, isv_dynamic, isv_use, isv_gadgets, isv_survey):
        module.register(subcommands)
