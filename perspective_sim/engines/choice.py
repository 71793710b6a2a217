"""The engines, by the names that commands, sweep files and the API give them."""

from collections.abc import Callable

from perspective_sim.config import reader
from perspective_sim.engines.engine import Engine
from perspective_sim.engines.gem5 import binary
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.qemu.engine import QemuEngine

# Each is made from the user's gem5 binary, if one was named.
ENGINES: dict[str, Callable[[str | None], Engine]] = {
    "qemu": lambda _: QemuEngine(),
    "gem5": lambda gem5: Gem5Engine(binary.find(gem5)),
}


def engine_named(name: str, gem5: str | None = None) -> Engine:
    [make] = reader.pick("engine", [name], ENGINES).values()
    return make(gem5)
