"""radare2: the one on PATH, or else Debian unstable's, unpacked in the cache."""

from isvgen.radare2 import PROGRAM, Radare2
from perspective_sim.build import debian, tools


def on_path() -> Radare2 | None:
    program = tools.find(PROGRAM)
    return Radare2((program,)) if program else None


def get() -> Radare2:
    if radare2 := on_path():
        return radare2
    # The program opens its libraries by the names that only the -dev package has.
    usr = debian.from_unstable("radare2", "libradare2-dev").root / "usr"
    libraries = usr / "lib/x86_64-linux-gnu"
    loader = (f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries))
    return Radare2((*loader, f"{usr}/bin/{PROGRAM}"), {"R2_PREFIX": str(usr)})


def version() -> str:
    radare2 = get()
    return tools.run(*radare2.command, "-v", env=radare2.env)
