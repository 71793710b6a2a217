"""perspective isv static"""

import argparse
from pathlib import Path

import isvgen
from isvgen.layers import looks_like_archive
from perspective_sim import static_views
from perspective_sim.build import radare2
from perspective_sim.cli import isv_shared, options
from perspective_sim.config.workload import built_in_workloads, load_workload
from perspective_sim.errors import InputError


def register(commands: options.Commands) -> None:
    summary = "Find the system calls that programs can make, and write the view that those reach."
    parser = options.add_command(commands, "static", static, summary)
    add = parser.add_argument
    add("source", nargs="?", type=Path, help="a program, a root folder, an image, or a workload")
    isv_shared.add_output(parser)
    add("--program", action="append", default=[], help="in the root (default: what it runs)")
    add("--module", action="append", default=[], help="a library that is opened with dlopen")
    add("--seccomp", type=Path, metavar="PROFILE", help="only the calls that it lets through")
    add("--cap-add", action="append", default=[], metavar="CAP", help="as in `docker run`")
    add("--strace", type=Path, metavar="LOG", help="only the calls in this log")
    add("--indirect", action="store_true", help="add what the kernel calls through pointers")
    isv_shared.add_kernel(parser)


def _analyse(args: argparse.Namespace) -> isvgen.ProgramCalls:
    source: Path = args.source
    is_named = not source.exists() and str(source).lower() in built_in_workloads()
    if is_named or source.suffix.lower() == ".toml":
        return static_views.workload_calls(load_workload(str(source)), args.program, args.module)
    if source.is_file() and not looks_like_archive(source):
        host = isvgen.FolderRoot(Path("/"))
        host.name, host.working_folder = "this system", str(Path.cwd())
        programs = [str(source.absolute()), *args.program]
        return isvgen.reachable_calls(host, programs, args.module, radare2.get())
    with isvgen.open_root(source) as root:
        programs = args.program or isvgen.default_programs(root)
        return isvgen.reachable_calls(root, programs, args.module, radare2.get())


def static(args: argparse.Namespace) -> int:
    inputs = [path for path in (args.source, args.seccomp, args.strace) if path]
    if not inputs:
        raise InputError("give a program, a root folder or an image, or else --seccomp or --strace")
    if not args.source and (args.program or args.module):
        raise InputError("--program and --module need a root folder or an image to look in")
    isv_shared.check_output(args, *inputs, args.vmlinux)
    limits = [isvgen.read_seccomp(args.seccomp, args.cap_add)] if args.seccomp else []
    limits += [logged := isvgen.read_strace(args.strace)] if args.strace else []
    report = {}
    if args.source:
        found = _analyse(args)
        limits.append(found.names)
        report = {
            "programs": found.programs,
            "unresolved_call_sites": found.unresolved,
            "users_of_dlopen": found.dlopen_users,
            "logged_but_not_reachable": tuple(sorted(logged - found.names) if args.strace else ()),
        }
    calls = sorted(frozenset.intersection(*limits))
    origin = f"{len(calls)} system calls of {' and '.join(p.absolute().name for p in inputs)}"
    origin += ", with indirect calls" if args.indirect else ""
    kernel = isv_shared.kernel_of(args)
    view = static_views.view_of_calls(kernel, calls, origin, indirect=args.indirect)
    return isv_shared.save(args, view, system_calls=calls, **report)
