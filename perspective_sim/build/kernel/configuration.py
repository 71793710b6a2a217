"""The guest kernel's configuration: our fragments, and then the user's own."""

import re
from pathlib import Path

from perspective_sim.build.kernel import distribution
from perspective_sim.config import reader
from perspective_sim.config.kernel import IMAGES, USUAL_LINUX, KernelSpec
from perspective_sim.errors import InputError
from perspective_sim.files import read_text
from perspective_sim.paths import LINUX_PATCHES

FRAGMENTS = LINUX_PATCHES / "config"
MAX_BYTES = 1 << 20
# Options that Kconfig accepts, and with which a port does not compile.
UNSUPPORTED = {"6.12": ("CONFIG_SLUB_STATS",)}
OPTION = re.compile(r"^(?:(CONFIG_\w+)=(.*)|# (CONFIG_\w+) is not set.*)$", re.MULTILINE)


def options(config: str) -> dict[str, str]:
    """Of two lines about an option, the later counts."""
    return {on or off: value if on else "n" for on, value, off in OPTION.findall(config)}


def unhonoured(wanted: str, actual: str) -> list[str]:
    """The options that Kconfig dropped or overrode, which it does without a word."""
    got = options(actual)
    dropped = (f"{k}={v}" for k, v in options(wanted).items() if got.get(k, "n") != v)
    return sorted(dropped)


def _read_own(path: Path) -> str:
    lines = []
    for number, line in enumerate(map(str.strip, read_text(path, MAX_BYTES).splitlines()), 1):
        if found := re.fullmatch(r"(?i)(CONFIG_\w+)\s*=\s*(.*)", line):
            name, value = found[1], found[2].lower() if len(found[2]) == 1 else found[2]
            lines.append(f"{name if name.startswith('CONFIG_') else name.upper()}={value}")
        elif found := re.fullmatch(r"(?i)#\s*(CONFIG_\w+)\s+is\s+not\s+set", line):
            lines.append(f"{found[1] if found[1].startswith('CONFIG_') else found[1].upper()}=n")
        elif found := re.fullmatch(r"(?i)#\s*make\s*:\s*(.*)", line):
            if not (setting := re.fullmatch(r"(\w[\w.-]*)\s*[+:]?=\s*(.*)", found[1])):
                raise InputError(f"{path}, line {number}: want # make: NAME=VALUE")
            lines.append(f"# make: {setting[1]}={setting[2]}")
        elif line and not line.startswith("#"):
            raise InputError(f"{path}, line {number}: want CONFIG_NAME=VALUE, not {line[:60]!r}")
    return "\n".join(lines) + "\n"


def _read(fragment: str) -> str:
    if Path(fragment).is_absolute():
        return _read_own(Path(fragment))
    ours = {path.stem: path for path in FRAGMENTS.glob("*.config")}
    return reader.locate("kernel config fragment", fragment, ours).read_text()


def fragments_of(spec: KernelSpec) -> tuple[str, ...]:
    """Debian's kernel runs users' images as it is."""
    return tuple(name for name in spec.fragments if not (spec.is_debians and name == IMAGES))


def _start(release: str, spec: KernelSpec) -> list[str]:
    if not spec.is_debians:
        of_port = (LINUX_PATCHES / release).glob("*.config")
        return [_read("base"), *(path.read_text() for path in of_port)]
    if release != USUAL_LINUX:
        raise InputError(f"--kernel-config debian needs Linux {USUAL_LINUX}, not {release}")
    # What that fragment switches off, it does only to keep a small kernel small.
    needed = (f"{name}={value}\n" for name, value in options(_read(IMAGES)).items() if value != "n")
    return [_read("debian"), "".join(needed)]


def defaults(spec: KernelSpec) -> str:
    """What lies below `combined`. Kconfig may drop these lines."""
    return distribution.cloud_config() if spec.is_debians else ""


def combined(release: str, spec: KernelSpec) -> str:
    parts = [*_start(release, spec), *map(_read, fragments_of(spec))]
    parts += [f"# make: KCFLAGS={flag}\n" for flag in spec.flags]
    if spec.last_fragment and not spec.is_debians:
        parts.append(_read_own(spec.last_fragment))
    config = "\n".join(parts)
    for name in UNSUPPORTED.get(release, ()):
        if options(config).get(name, "n") != "n":
            raise InputError(f"the port to Linux {release} cannot be built with {name}")
    return config
