"""How soon `leak-fuzz` finds each rule of broken_rules.toml, and each gap of `dom` and `stt`.

./perspective tool python benchmarks/broken_rules.py [NAME...]

It exits with 1 if one is missed. A broken rule is built into a plugin of its own, with less
optimisation than the real one, so its cases run more slowly.
"""

import sys
import tempfile
import tomllib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from perspective_sim.build import plugin, tools
from perspective_sim.build.store import Input, cached
from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.paths import HW, QEMU_EXT, ROOT
from perspective_sim.studies.fuzz import sandbox
from perspective_sim.studies.fuzz.program import Threat
from perspective_sim.studies.fuzz.report import Tally
from perspective_sim.studies.fuzz.search import Fuzzer
from perspective_sim.studies.fuzz.secrecy import promised

SOURCES = ("qemu-ext/plugin.cc", "qemu-ext/*/**/*.cc", "hw/**/*.cc")
FLAGS = ("-std=c++17", "-O1", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}")
BATCH_ENDS = (200, 1000, *range(2000, 10_001, 2000))


@dataclass(frozen=True)
class BrokenRule:
    rule: str
    file: str
    old: str
    new: str

    def source(self) -> str:
        text = (ROOT / self.file).read_text()
        if text.count(self.old) != 1:
            raise ValueError(f"{self.file} must have this exactly once: {self.old}")
        return text.replace(self.old, self.new)


RULES = {
    name: BrokenRule(**fields)
    for name, fields in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items()
}
# A scheme, and the one threat that is added to those of which it has no gap.
SAFE: tuple[Threat, ...] = ("active", "passive", "trusted")
GAPS: dict[str, tuple[str, Threat]] = {
    "dom-store": ("dom", "store"),
    "dom-bypass": ("dom", "bypass"),
    "dom-branch": ("dom", "branch"),
    "stt-store": ("stt", "store"),
    "stt-bypass": ("stt", "bypass"),
    "stt-register": ("stt", "register"),
}


def _object(source: str) -> Path:
    needs = plugin.dependencies()

    def make(out: Path) -> None:
        (out / "source.cc").write_text(source)
        tools.run("g++", *FLAGS, *needs.compile_flags, "-c", "source.cc", cwd=out)

    headers = sorted(path for top in (HW, QEMU_EXT) for path in top.rglob("*.h*"))
    inputs: list[Input] = [tools.toolchain("g++"), needs.versions, source, *headers]
    return cached("broken-rules", inputs, make, "") / "source.o"


def _with_broken(rule: BrokenRule, scratch: Path) -> AbstractContextManager[object]:
    sources = {path: path.read_text() for pattern in SOURCES for path in ROOT.glob(pattern)}
    sources[ROOT / rule.file] = rule.source()
    library, link_flags = scratch / plugin.LIBRARY, plugin.dependencies().link_flags
    tools.run("g++", "-shared", *map(_object, sources.values()), *link_flags, "-o", library)
    return mock.patch.object(plugin, "build", return_value=library)


def _until_a_leak(name: str, threats: Sequence[Threat], out: Path) -> Tally:
    scheme, engine, tally = load_scheme(name), QemuEngine(), Tally()
    trial = sandbox.trial_of(scheme, load_machine("paper-classic"), out)
    fuzzer = Fuzzer(name, engine, trial, 0, threats or promised(scheme, trial.machine.hardware))
    with sandbox.opened(engine, trial, Watch(600)) as judge:
        for end in BATCH_ENDS:
            if not tally.leaks:
                tally += fuzzer.run_batch(range(tally.cases, end), judge)
    return tally


def hunt(name: str) -> Tally:
    with tempfile.TemporaryDirectory() as scratch:
        if name in GAPS:
            scheme, threat = GAPS[name]
            return _until_a_leak(scheme, [*SAFE, threat], Path(scratch))
        with _with_broken(RULES[name], Path(scratch)):
            return _until_a_leak("perspective", [], Path(scratch))


def main() -> int:
    choices = dict.fromkeys([*RULES, *GAPS])
    missed = 0
    print(f"{'':20} {'first case':>10} {'seconds':>8}  leaking cases")
    for name in reader.pick("rule", sys.argv[1:] or choices, choices):
        tally = hunt(name)
        first = tally.numbers[0] + 1 if tally.leaks else "missed"
        print(
            f"{name:20} {first:>10} {tally.seconds:8.1f}  {tally.leaks} of {tally.cases}",
            flush=True,
        )
        missed += not tally.leaks
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
