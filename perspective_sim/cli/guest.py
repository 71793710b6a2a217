"""perspective guest"""

import argparse
import re
from pathlib import Path

from perspective_sim.cli import arguments, output
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError
from perspective_sim.files import read_text
from perspective_sim.guest import image
from perspective_sim.guest.job import PAYLOAD_LIMIT, script_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.options import Limited

MAX_SCRIPT_BYTES = 1 << 20
TIME_LIMIT_SECONDS = 600
STARTED = "@perspective script started\n"


def register(commands: arguments.Commands) -> None:
    summary = "Boot the guest in QEMU, with no timing model, and run a shell script as its root."
    parser = arguments.add_command(commands, "guest", guest, summary)
    add = parser.add_argument
    add("script", type=Path, help="for busybox's `sh -e`")
    add("files", type=Path, nargs="*", metavar="FILE", help="to put in the script's folder")
    add("--workload", help="also put its container's files there, as root.tar")
    add("--scheme", default="perspective", help="whose kernel to boot (default: %(default)s)")
    arguments.add_options(parser, Limited)
    arguments.add_out(parser)


def _read(paths: list[Path], taken: set[str]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in paths:
        if not re.fullmatch(r"[!-~]+", path.name):
            raise InputError(f"{path}: a name in the guest is ASCII, with no space")
        if path.name in files.keys() | taken:
            raise InputError(f"{path}: the guest's folder already has a {path.name}")
        if not path.is_file() or path.stat().st_size > PAYLOAD_LIMIT:
            raise InputError(f"{path} is no file of at most {PAYLOAD_LIMIT:,} bytes")
        files[path.name] = path.read_bytes()
    return files


def guest(args: argparse.Namespace) -> int:
    script, scheme = read_text(args.script, MAX_SCRIPT_BYTES), load_scheme(args.scheme, args.kernel)
    files = _read(args.files, {"job.sh", "root.tar"} if args.workload else {"job.sh"})
    folder = arguments.claimed_folder(args, "guest")
    if args.workload:
        files["root.tar"] = image.root_archive(load_workload(args.workload)).read_bytes()
    built = kernel_of(scheme)
    job = script_guest(built, scheme.kernel_options, f"echo {STARTED}{script}\n", files)
    console = vm.run_guest(job, folder.begin(), Watch(args.time_limit or TIME_LIMIT_SECONDS))
    printed = console.text().partition(STARTED)[2].rpartition("\n@perspective exit")[0]
    output.say_where(folder.finish())
    output.emit(args, {"output": printed}, printed)
    return 0
