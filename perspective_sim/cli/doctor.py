"""perspective doctor"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from perspective_sim.build import debian, host, kernel, qemu, radare2, tools
from perspective_sim.build.debian import suites
from perspective_sim.build.kernel.source import OwnTree, source_of
from perspective_sim.cli import arguments, output
from perspective_sim.config.kernel import USUAL_LINUX
from perspective_sim.engines.gem5 import binary, calibration
from perspective_sim.errors import PerspectiveError
from perspective_sim.paths import GEM5_EXT, cache_dir

Finding = tuple[str, str]  # the status and the detail of a Check


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # "ok", "absent" for what is optional, or "problem"
    detail: str


def register(commands: arguments.Commands) -> None:
    summary = "Say what is installed, what is not, and what to do."
    arguments.add_gem5(arguments.add_command(commands, "doctor", doctor, summary))


def _build_tools() -> Finding:
    if missing := tools.missing_packages():
        return "problem", f"run: {tools.install_advice(missing)}"
    root = host.private_root()
    return "ok", tools.compiler_version() + f", in {root}" * bool(root)


def _debian() -> Finding:
    places = ", ".join(suites.places(security=False))
    return "ok", f"Linux and the guest's programs come from the first of {places}"


def _qemu() -> Finding:
    note = ""
    if own := qemu.on_path():
        if not (objection := own.objection()):
            return "ok", f"{own.version()} at {own.program}, and our plugin loads in it"
        note = f". {own.program} is not used: {objection}"
    if not debian.is_cached(*qemu.REQUESTS):
        return "ok", f"from Debian, unpacked in the cache when needed{note}"
    ours = qemu.unpacked(debian.fetch(*qemu.REQUESTS).root)
    if objection := ours.objection():
        advice = "run: perspective cache clean debian"
        return "problem", f"Debian's, in the cache: {objection}; {advice}{note}"
    return "ok", f"{ours.version()} from Debian, and our plugin loads in it{note}"


def _gem5(name: str | None) -> Finding:
    theirs = binary.find(name)
    kinds = ("ruby", "classic") if theirs.identity.mesi_two_level else ("classic",)
    for caches in kinds:
        calibration.require_right_machine(theirs, caches)
    measured = f"its {' and '.join(kinds)} caches measure as the machine file says"
    return "ok", f"{theirs.identity.version} at {theirs.path}, and {measured}"


def _checks(gem5: str | None, linux: str) -> Iterator[Check]:
    for name, check in {"build tools": _build_tools, "Debian 12": _debian, "QEMU": _qemu}.items():
        try:
            yield Check(name, *check())
        except (PerspectiveError, OSError) as error:
            yield Check(name, "problem", str(error))

    if analyser := radare2.on_path():
        yield Check("radare2", "ok", analyser.command[0])
    else:
        yield Check("radare2", "ok", f"from {debian.UNSTABLE}, unpacked in the cache when needed")

    try:
        yield Check("gem5", *_gem5(gem5))
    except (PerspectiveError, OSError) as error:
        yield Check("gem5", "problem" if gem5 or os.environ.get("GEM5") else "absent", str(error))

    yield Check("gem5-ext", "ok", str(GEM5_EXT))

    try:
        kernel.require_usable_cache()
        source = source_of(linux)
        origin = source.folder if isinstance(source, OwnTree) else "Debian"
        yield Check("Linux", "ok", f"{source.release} from {origin}")
    except PerspectiveError as error:
        yield Check("Linux", "problem", str(error))

    cache = cache_dir()
    nearest = next(folder for folder in (cache, *cache.parents) if folder.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Check("cache", "ok", str(cache))
    else:
        yield Check("cache", "problem", f"cannot write to {cache}; set PERSPECTIVE_CACHE")


def doctor(args: argparse.Namespace) -> int:
    checks = list(_checks(args.gem5, args.kernel.linux or USUAL_LINUX))
    lines = (f"{check.status:8} {check.name:12} {check.detail}" for check in checks)
    output.emit(args, [asdict(check) for check in checks], "\n".join(lines))
    return 1 if any(check.status == "problem" for check in checks) else 0
