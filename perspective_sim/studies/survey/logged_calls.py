"""The system calls that a workload's programs make at run time, by strace in the guest."""

import shlex
from collections import defaultdict
from pathlib import Path, PurePosixPath

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.config.workload import Debian, Size, Workload
from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.scene import for_all, workload_guest

STRACE = "/usr/bin/strace"

# Each program is started through a script of its name, and asked to end when the workload has.
# Its log goes by its number, since a name may have spaces.
SCRIPT = r"""
mkdir /tmp/wrappers
number=0
for path in {programs}; do
    cat >"/tmp/wrappers/${{path##*/}}" <<END
#!/bin/sh
preload=\$LD_PRELOAD
unset LD_PRELOAD
exec {strace} -f -A -e raw=all -E "LD_PRELOAD=\$preload" -o /proc/self/fd/6/$number '$path' "\$@"
END
    number=$((number + 1))
done
chmod +x /tmp/wrappers/*
PATH=/tmp/wrappers:$PATH "$@"
cd /tmp/wrappers
killall -q * || true
while pidof strace >/dev/null; do usleep 10000; done
"""
# The logs lie outside the containers, since a server's never ends.
OPEN_LOGS = "mkdir logs\nexec 6<logs\n"
REPORT = r"""
cd logs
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
    """By the program's path, with its threads and children."""
    programs = list({PurePosixPath(path).name: path for path in programs_of(workload)}.values())
    script = SCRIPT.format(programs=shlex.join(programs), strace=STRACE)
    debian = Debian(
        packages=[*workload.debian.packages, "strace"], programs=[*workload.debian.programs, STRACE]
    )
    wrapper, client = ["sh", "-ec", script, "sh"], workload.client
    client = client and client.model_copy(update={"command": [*wrapper, *client.command]})
    changes = {"debian": debian, "command": [*wrapper, *workload.command], "client": client}
    logged = workload.model_copy(update=changes)
    guest = workload_guest(
        kernel, options, logged, size, for_all(None), beforehand=OPEN_LOGS, afterwards=REPORT
    )
    console = vm.run_guest(guest, out, watch)
    calls = defaultdict(set)
    for number, call in console.reports("call"):
        calls[programs[int(number)]].add(call)
    if unseen := [PurePosixPath(path).name for path in programs if path not in calls]:
        raise console.failure(f"strace saw nothing of {unseen[0]}: start it by name, through PATH")
    return calls
