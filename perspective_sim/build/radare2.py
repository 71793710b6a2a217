"""radare2: the one on PATH, or else Debian unstable's, unpacked in the cache."""

from isvgen.radare2 import PROGRAM, Radare2
from perspective_sim.build import debian, tools

# The program opens its libraries by the names that only the -dev package has.
REQUEST = debian.Request(("radare2", "libradare2-dev"), debian.WITH_DEPENDENCIES, debian.UNSTABLE)


def on_path() -> Radare2 | None:
    program = tools.find(PROGRAM)
    return Radare2((program,)) if program else None


def packages() -> debian.Packages | None:
    """None if the one on PATH is used."""
    return None if on_path() and not debian.is_pinned(REQUEST) else debian.fetch(REQUEST)


def get() -> Radare2:
    if (debians := packages()) is None:
        return Radare2((str(tools.find(PROGRAM)),))
    usr = debians.root / "usr"
    words, environment = debian.starting(debians.root, usr / "bin" / PROGRAM)
    return Radare2(words, environment | {"R2_PREFIX": str(usr)})


def version() -> str:
    radare2 = get()
    return tools.run(*radare2.command, "-v", env=radare2.env)
