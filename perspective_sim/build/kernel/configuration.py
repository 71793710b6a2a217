"""The guest kernel's configuration: our fragments, and then the user's own."""

import re
from pathlib import Path

from perspective_sim.config import reader
from perspective_sim.config.kernel import KernelSpec
from perspective_sim.errors import InputError
from perspective_sim.files import read_text
from perspective_sim.paths import LINUX_PATCHES

FRAGMENTS = LINUX_PATCHES / "config"
MAX_BYTES = 1 << 20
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


def combined(release: str, spec: KernelSpec) -> str:
    backport = [path.read_text() for path in (LINUX_PATCHES / release).glob("*.config")]
    parts = [_read("base"), *backport, *map(_read, spec.fragments)]
    parts += [f"# make: KCFLAGS={flag}\n" for flag in spec.flags]
    if spec.last_fragment:
        parts.append(_read_own(spec.last_fragment))
    return "\n".join(parts)
