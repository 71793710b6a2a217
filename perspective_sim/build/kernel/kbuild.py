"""Running Kbuild in a folder of objects that is kept, so that a change rebuilds little."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from perspective_sim.build import llvm, tools
from perspective_sim.build.kernel import file_times
from perspective_sim.build.kernel.configuration import options, unhonoured
from perspective_sim.build.store import files_below
from perspective_sim.config.kernel import LLVM
from perspective_sim.errors import BuildError

MAKE_VARIABLE = re.compile(r"^# make: (\w[\w.-]*=.*)$", re.MULTILINE)  # in a fragment
OBJTOOL = Path("tools/objtool/objtool")
WANTED, UNFINISHED = "wanted.config", ".unfinished"  # in a build's folder
CHANGES_EVERY_OBJECT = ("CONFIG_MODULES", "CONFIG_KASAN", "CONFIG_LTO_CLANG_FULL", "KCFLAGS")

# The same sources and compiler give the same build id, so ISV files carry over.
REPRODUCIBLE = {
    "KBUILD_BUILD_HOST": "perspective",
    "KBUILD_BUILD_TIMESTAMP": "Mon Jan  1 00:00:00 UTC 2024",
    "KBUILD_BUILD_USER": "build",
    "KBUILD_BUILD_VERSION": "1",
}
# Source lines and inline frames, but no types. No code changes.
SOURCE_LINES = {"KCFLAGS": "-g1", "KAFLAGS": "-g1"}
HIDING_THE_FOLDER = "env PWD=/proc/self/cwd"
# The programs that run on the host are still gcc's.
LLVM_TOOLS = {
    "CC": f"{HIDING_THE_FOLDER} clang",
    "LD": "ld.lld",
    **{n.upper(): f"llvm-{n}" for n in ("ar", "nm", "objcopy", "objdump", "readelf", "strip")},
}
# Others, such as ARCH or LLVM, would change the kernel and not its place in the cache.
INHERITED = ("PATH", "HOME", "TMPDIR")


def _nearest_build(tree: Path, config: str) -> Path | None:
    """The finished build whose configuration and sources are most like the tree's."""

    def distance(objects: Path) -> tuple[bool, int]:
        theirs = (objects / WANTED).read_text()
        differing = options(config).items() ^ options(theirs).items()
        variables = {*MAKE_VARIABLE.findall(config)} ^ {*MAKE_VARIABLE.findall(theirs)}
        names = [name for name, _ in differing] + [each.split("=")[0] for each in variables]
        headers = [name for name in file_times.changed_for(objects) if name.endswith(".h")]
        return any(name in CHANGES_EVERY_OBJECT for name in names), len(names) + len(headers)

    builds = (path.parent for path in sorted(tree.glob(f".build-????????/{WANTED}")))
    finished = [b for b in builds if (b / OBJTOOL).exists() and not (b / UNFINISHED).exists()]
    return min(finished, key=distance, default=None)


def _drop_half_written(objects: Path) -> None:
    """`make` would trust an output that was cut short. Kbuild notes each one that it finishes."""
    for note in objects.rglob(".*.cmd"):
        output = note.with_name(note.name[1:].removesuffix(".cmd"))
        if output.is_file() and output.stat().st_mtime_ns > note.stat().st_mtime_ns:
            output.unlink()


def variables(config: str, compiler: str) -> list[str]:
    """Those for `make`. A fragment's flags add to ours."""
    chosen = SOURCE_LINES | {"CC": f"{HIDING_THE_FOLDER} {compiler}"}
    chosen |= LLVM_TOOLS if compiler == LLVM else {}
    for name, value in (setting.split("=", 1) for setting in MAKE_VARIABLE.findall(config)):
        adds = name in chosen and name.endswith("FLAGS")
        chosen[name] = f"{chosen[name]} {value}" if adds else value
    return [f"{name}={value}" for name, value in chosen.items()]


def _make(objects: Path, config: str, compiler: str, *targets: str) -> None:
    environment = {n: os.environ[n] for n in INHERITED if n in os.environ} | REPRODUCIBLE
    if compiler == LLVM:
        environment["PATH"] = f"{llvm.programs()}:{environment.get('PATH', os.defpath)}"
    isolated = (
        "env",
        "-i",
        "LC_ALL=C",
        *(f"{name}={value}" for name, value in environment.items()),
    )
    settings = (f"-j{tools.cores()}", f"O={objects}", *variables(config, compiler))
    tools.run(*isolated, "make", "-s", *settings, *targets, cwd=objects.parent)


def _over(defaults: str, config: str) -> str:
    chosen = options(config)
    kept = (f"{name}={value}\n" for name, value in options(defaults).items() if name not in chosen)
    return "".join(kept) + config


def is_built_in(objects: Path, module: str) -> bool:
    return f"kernel/{module}" in (objects / "modules.builtin").read_text().split()


def compile_in(
    objects: Path, config: str, compiler: str, defaults: str = "", modules: Sequence[str] = ()
) -> None:
    """`objects` is at the top of a tree whose lock the caller holds. `modules` are paths of .ko
    files, which are made too."""
    tree, wanted = objects.parent, _over(defaults, config)
    make = partial(_make, objects, config, compiler)
    if seed := None if objects.exists() else _nearest_build(tree, wanted):
        # Most variants differ in a few files, and `make` finds out which.
        draft = objects.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(seed, draft, symlinks=True).rename(objects)
    objects.mkdir(exist_ok=True)
    if (objects / UNFINISHED).exists():
        _drop_half_written(objects)
    (objects / UNFINISHED).touch()
    (objects / WANTED).write_text(wanted)
    file_times.set_for(objects)
    make(f"KCONFIG_ALLCONFIG={WANTED}", "alldefconfig")
    if dropped := unhonoured(config, (objects / ".config").read_text()):
        raise BuildError(f"Kconfig did not honour {', '.join(dropped)}")
    if seed:
        # objtool is remade in each new folder, and being newer it would outdate every object.
        make(str(OBJTOOL.parent))
        made = (seed / OBJTOOL).stat().st_mtime_ns
        for path in files_below(objects / OBJTOOL.parent):
            os.utime(path, ns=(made, made))
    make("bzImage")
    if loadable := [path for path in modules if not is_built_in(objects, path)]:
        make(*loadable)
    (objects / UNFINISHED).unlink()
