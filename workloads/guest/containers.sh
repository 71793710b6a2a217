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

# usage: markers_of NAME
# It stands in for physical memory. A marker then marks nothing, but gives this file a page.
markers_of() { truncate -s 4G "$1.markers" && echo "$1.markers"; }

# usage: run_until_ready NAME [ITS_SERVER]
# It waits there for the others, so that it is under load all the while that they are measured.
run_until_ready() {
    for name; do kill -CONT "$(cat "$name.pid")" 2>/dev/null || true; done
    while state_of "$1" >/dev/null && [ "$(stat -c %b "$1.markers")" = 0 ]; do usleep 10000; done
    for name; do echo 1 >"$CGROUPS/$name/cgroup.freeze"; done
}

# usage: freeze_all 1|0
freeze_all() {
    for group in "$CGROUPS"/*/; do
        echo "$1" >"$group/cgroup.freeze"
    done
}

# Its process 1 is the other one in its cgroup, until it is started.
network_of() { echo "/proc/$(grep -vxf "$1.pid" "$CGROUPS/$1/cgroup.procs")/ns/net"; }

# usage: end_after SECONDS NAME
end_after() { (sleep "$1" && echo "$2 0" >&8) & }

# usage: after_rehearsal RUN
after_rehearsal() {
    if ! sh -e ./after-rehearsal.sh "$1"; then
        echo "rehearsal.after_each failed after run $1"
        exit 1
    fi
    echo >cue
}

# usage: run_until_the_end_of NAME
# Starts all that are set up. If another ends first, or that one fails, `failed` says which and how.
run_until_the_end_of() {
    freeze_all 0
    # shellcheck disable=SC2046 # a list of numbers
    kill -CONT $(cat ./*.pid) 2>/dev/null || true
    while read -r name status <&8 && [ "$name" = rehearsed ]; do after_rehearsal "$status"; done
    freeze_all 1
    if [ "$name $status" != "$1 0" ]; then
        echo "$name $status" >failed
        return 1
    fi
}
