#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# usage: soak.sh SECONDS [pressure] [failures]
# Root keeps 8 containers alive, each replaced as soon as it ends, for SECONDS of the guest's clock.
# Under pressure or failures a container may die early. Each says "@perspective life STATUS".
# The engine models the hardware, which is slow, from the ready marker on: the last quarter second.
seconds=$1
SLOTS="0 1 2 3 4 5 6 7"

# On a distribution's kernel, root also does a host's work.
host() { [ ! -e host.sh ] || sh -e host.sh "$@"; }

# The containers share one image, as real ones do, or unpacking it would be most of their work.
share_image() {
    mkdir image links
    tar -xf root.tar -C image
    host start
    exec 8<image
    for folder in image/*; do
        ln -s "/proc/self/fd/8/${folder#*/}" links
    done
    tar -cf root.tar -C links .
}

# There is no swap, so this leaves the containers less than they want: the kernel reclaims and kills.
pressure() {
    mount -t tmpfs -o size=100% ballast /mnt
    free=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
    fallocate -l $((free - 80 * 1024))K /mnt/ballast
}

# Only in the tasks that ask for it: a container, from before its domain is made.
failures() {
    mount -t debugfs debug /sys/kernel/debug
    for kind in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do
        for setting in task-filter=1 ignore-gfp-wait=0 verbose=0 times=-1 interval=997 probability=20; do
            echo "${setting#*=}" >"$kind/${setting%=*}"
        done
    done
    echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
    echo 0 >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
}

live() {
    echo 0 >/proc/self/oom_score_adj
    [ ! -e /proc/self/make-it-fail ] || echo 1 >/proc/self/make-it-fail
    exec container --domain --isv view.isv "$@"
}

churn() {
    turn=$1
    trap 'touch "ended-$slot"' EXIT
    until [ -e over ]; do
        status=0
        (live "c$1" root.tar burst.sh "turn=$turn") || status=$?
        [ -e over ] || echo "@perspective life $status"
        while [ -d "/sys/fs/cgroup/c$1" ] && ! rmdir "/sys/fs/cgroup/c$1" 2>/dev/null; do
            echo 1 >"/sys/fs/cgroup/c$1/cgroup.kill"
            usleep 10000
        done
        turn=$((turn + 1))
    done
}

shift
share_image
for condition; do
    case $condition in
    pressure) pressure ;;
    failures) failures ;;
    esac
done
for slot in $SLOTS; do
    churn "$slot" &
done
for second in $(seq "$seconds"); do
    usleep 750000
    host disturb
    echo 1 >/proc/sys/vm/compact_memory
    [ "$second" != "$seconds" ] || guestctl ready
    usleep 250000
done
touch over
# Again and again, since a container may be starting just now.
for slot in $SLOTS; do
    until [ -e "ended-$slot" ]; do
        for container in /sys/fs/cgroup/c[0-7]; do
            echo 1 2>/dev/null >"$container/cgroup.kill" || true
        done
        usleep 20000
    done
done
wait
host report
sed -n 's/^\(oom_kill\|pgmigrate_success\|pgscan_direct\) /@perspective vmstat &/p' /proc/vmstat
