"""perspective isv static"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import isvgen
from isvgen import layers
from isvgen.layers import looks_like_archive
from isvgen.mistaken import LOOKED_AT, what_it_is
from isvgen.seccomp import read_profile
from perspective_sim.build import radare2
from perspective_sim.cli import arguments, isv_output, isv_shared
from perspective_sim.config.kernel import IMAGES
from perspective_sim.config.workload import built_in_workloads, load_workload
from perspective_sim.errors import InputError
from perspective_sim.views import static_analysis


def register(commands: arguments.Commands) -> None:
    summary = "Find the system calls that programs can make, and write the view that those reach."
    parser = arguments.add_command(commands, "static", static, summary)
    add = parser.add_argument
    add("source", nargs="?", type=Path, help="a program, a root folder, an image, or a workload")
    isv_output.add(parser)
    add("--program", action="append", default=[], help="in the root (default: what it runs)")
    add("--module", action="append", default=[], help="a library that is opened with dlopen")
    for flag, metavar, about in (
        ("--seccomp", "PROFILE", "only the calls that it, or another one given, lets through"),
        ("--strace", "LOG", "only the calls in this log, or in another one given"),
    ):
        add(flag, type=Path, action="append", default=[], metavar=metavar, help=about)
    add("--cap-add", action="append", default=[], metavar="CAP", help="as in `docker run`")
    reach = parser.add_mutually_exclusive_group()
    for flag, about in (
        ("--direct", "all that direct calls reach, in place of the likely paths"),
        ("--indirect", "that, and all that the kernel calls through pointers"),
    ):
        reach.add_argument(flag, action="store_true", help=about)
    about = "a kernel module that the container uses: all that a pointer into it can reach"
    add("--through", action="append", default=[], metavar="MODULE", help=about)
    isv_shared.add_kernel(parser)


def _refuse_settings(source: Path) -> None:
    with source.open("rb") as file:
        start = file.read(LOOKED_AT)
    other = what_it_is(start.decode(errors="replace"))
    if other and not start.startswith(isv_output.PROGRAM_STARTS):
        raise InputError(f"{source} is no program, root folder or image{other}")


def _is_workload(source: Path) -> bool:
    is_named = not source.exists() and str(source).lower() in built_in_workloads()
    return is_named or source.suffix.lower() == ".toml"


def _is_program(source: Path) -> bool:
    return source.is_file() and not looks_like_archive(source)


def _analyse(args: argparse.Namespace, source: Path) -> isvgen.ProgramCalls:
    if _is_workload(source):
        workload = load_workload(str(source))
        isv_output.check(args, isv_output.files_of_workload(workload))
        return static_analysis.workload_calls(workload, args.program, args.module)
    if _is_program(source):
        _refuse_settings(source)
        host = isvgen.FolderRoot(Path("/"))
        host.name, host.working_folder = "this system", str(Path.cwd())
        programs = [str(source.absolute()), *args.program]
        return isvgen.reachable_calls(host, programs, args.module, radare2.get())
    with isvgen.open_root(source) as root:
        programs = args.program or isvgen.default_programs(root)
        return isvgen.reachable_calls(root, programs, args.module, radare2.get())


def static(args: argparse.Namespace) -> int:
    inputs = [path for path in (args.source, *args.seccomp, *args.strace) if path]
    if not inputs:
        raise InputError("give a program, a root folder or an image, or else --seccomp or --strace")
    if not args.source and (args.program or args.module):
        raise InputError("--program and --module need a root folder or an image to look in")
    isv_output.check(args, inputs)
    profiles = [read_profile(path) for path in args.seccomp]
    logged = frozenset(call for path in args.strace for call in isvgen.read_strace(path))
    limits = [logged] if args.strace else []
    report: dict[str, Sequence[str]] = {}
    is_image = False
    if args.source:
        with isvgen.as_file(args.source, layers.MAX_BYTES) as source:
            found = _analyse(args, source)
            is_image = not (_is_workload(source) or _is_program(source))
        limits.append(found.names)
        report = {
            "programs": found.programs,
            "modules": found.modules,
            "unresolved_commands": found.unresolved_commands,
            "unresolved_call_sites": found.unresolved,
            "users_of_dlopen": found.dlopen_users,
            "logged_but_not_reachable": sorted(logged - found.names),
        }
    # An image's view is for the kernel that `run --image` boots.
    kernel = isv_shared.kernel_of(args, *[IMAGES] * is_image, modules=args.through)
    if profiles:
        allowed = (profile.calls(args.cap_add, kernel.release) for profile in profiles)
        limits.append(frozenset[str]().union(*allowed))
        unknown = {name for profile in profiles for name in profile.unknown_calls()}
        report["unknown_system_calls"] = sorted(unknown)
    sources = " and ".join(path.absolute().name for path in inputs)
    if not (calls := sorted(frozenset.intersection(*limits))):
        raise InputError(f"no system call is left by {sources}")
    origin = f"{len(calls)} system calls of {sources}"
    origin += ", with indirect calls" * args.indirect + ", by direct calls" * args.direct
    origin += f", through {', '.join(args.through)}" if args.through else ""
    view = static_analysis.view_of_calls(
        kernel, calls, origin, direct=args.direct, indirect=args.indirect, modules=args.through
    )
    return isv_shared.save(args, view, system_calls=calls, **report)
