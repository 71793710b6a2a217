"""The system calls that a workload's programs make at run time, by strace in the guest."""

import shlex
from collections import defaultdict
from pathlib import Path, PurePosixPath

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.config.workload import Debian, Size, Workload
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.scene import workload_guest

STRACE = "/usr/bin/strace"

# Each program is started through a script of its name, and asked to end when the workload has.
# Its log goes by its number, since a name may have spaces.
SCRIPT = r"""
mkdir /tmp/wrappers /tmp/logs
number=0
for path in {programs}; do
    cat >"/tmp/wrappers/${{path##*/}}" <<END
#!/bin/sh
preload=\$LD_PRELOAD
unset LD_PRELOAD
exec {strace} -f -A -e raw=all -E "LD_PRELOAD=\$preload" -o /tmp/logs/$number '$path' "\$@"
END
    number=$((number + 1))
done
chmod +x /tmp/wrappers/*
PATH=/tmp/wrappers:$PATH "$@"
cd /tmp/wrappers
killall -q * || true
cd /tmp/logs
while pidof strace >/dev/null; do usleep 10000; done
for log in *; do
    sed -n "s/^[0-9]* *\([a-z0-9_]*\)(.*/@perspective call $log \1/p" "$log" | sort -u
done
"""


def programs_of(workload: Workload) -> list[str]:
    return [path for path in workload.binaries() if not isvgen.is_library_name(path)]


def logged_calls(
    kernel: Kernel,
    options: tuple[str, ...],
    workload: Workload,
    size: Size,
    out: Path,
    watch: Watch,
) -> dict[str, set[str]]:
    """By the program's path, from its start to its end, with its threads and children."""
    programs = list({PurePosixPath(path).name: path for path in programs_of(workload)}.values())
    script = SCRIPT.format(programs=shlex.join(programs), strace=STRACE)
    debian = Debian(
        packages=[*workload.debian.packages, "strace"], programs=[*workload.debian.programs, STRACE]
    )
    command = ["sh", "-ec", script, "sh", *workload.command]
    logged = workload.model_copy(update={"debian": debian, "command": command})
    console = vm.run_guest(workload_guest(kernel, options, logged, size, None), out, watch)
    calls = defaultdict(set)
    for number, call in console.reports("call"):
        calls[programs[int(number)]].add(call)
    if unseen := [PurePosixPath(path).name for path in programs if path not in calls]:
        raise console.failure(f"strace saw nothing of {unseen[0]}: start it by name, through PATH")
    return calls
