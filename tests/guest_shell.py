"""Shell scripts that run in the guest and `say` what they see."""

from perspective_sim.engines.qemu import vm
from perspective_sim.engines.supervisor import Watch
from perspective_sim.guest.job import script_guest

PRELUDE = r"""
cd /sys/fs/cgroup
say() { echo "@perspective seen $*"; }
complaint() { "$@" 2>&1 >/dev/null | sed 's/.*: //' | grep . || echo ok; }
try() { name=$1; shift; say "$name" "$(complaint "$@")"; }
put() { echo "$2" >"$1"; }
field() { sed -n "s/^$2 //p" "$1/perspective.stat"; }
load() { $2 dd if="/job/$1" of=a/perspective.isv bs=2M status=none; }
"""


def observe(built, options, script, files, folder):
    guest = script_guest(built, options, PRELUDE + script, files)
    console = vm.run_guest(guest, folder, Watch(600))
    return {name: " ".join(rest) for name, *rest in console.reports("seen")}
