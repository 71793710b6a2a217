# shellcheck shell=sh
# SPDX-License-Identifier: BSD-3-Clause
# For a job with several containers, or with an image. perspective_sim/guest/scene.py calls these.

CGROUPS=/sys/fs/cgroup
mkfifo ended
exec 8<>ended

# usage: attach_disk ADDRESS SIZE
# It becomes the next /dev/mtdblockN.
attach_disk() { echo "disk,$1,$2" >/sys/module/phram/parameters/phram; }

# usage: log_of NAME
# A container's user must be able to open it again, as /dev/stdout.
log_of() { touch "$1.log" && chmod 666 "$1.log" && echo "$1.log"; }

state_of() { sed -n 's/^State:.\(.\).*/\1/p' "/proc/$(cat "$1.pid")/status" 2>/dev/null; }

# usage: set_up NAME container --pause ...
set_up() {
    name=$1
    shift
    (
        "$@" 8>&- &
        echo $! >"$name.pid"
        status=0
        wait $! || status=$?
        echo "$name $status" >&8
    ) &
    until [ -s "$name.pid" ]; do usleep 1000; done
    while state=$(state_of "$name") && [ "$state" != T ]; do usleep 10000; done
}

# Its process 1 is the other one in its cgroup, until it is started.
network_of() { echo "/proc/$(grep -vxf "$1.pid" "$CGROUPS/$1/cgroup.procs")/ns/net"; }

# usage: run_until_the_end_of NAME
# Starts all that are set up. If another ends first, or that one fails, `failed` says which and how.
run_until_the_end_of() {
    # shellcheck disable=SC2046 # a list of numbers
    kill -CONT $(cat ./*.pid) 2>/dev/null || true
    read -r name status <&8
    for other in "$CGROUPS"/*/; do
        echo 1 >"$other/cgroup.freeze"
    done
    if [ "$name $status" != "$1 0" ]; then
        echo "$name $status" >failed
        return 1
    fi
}
