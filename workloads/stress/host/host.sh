#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# usage: host.sh start|disturb|report
# Root's part in the soak on a distribution's kernel. The containers' image is on overlayfs over
# ext4. Each gets a veth pair, and reaches root's web server through netfilter's NAT.

load_modules() {
    read -r files <modules || true
    for file in $files; do
        insmod "$file"
    done
}

mount_image() {
    mkdir -p disk image/shared/logs
    truncate -s 64M disk.img
    /sbin/mke2fs -q -O has_journal,extent,dir_index -b 4096 disk.img
    mount -t ext4 -o loop disk.img disk
    head -c 50000 /dev/urandom >page
    cp page image/shared
    for slot in 0 1 2 3 4 5 6 7; do
        cp page "image/shared/logs/c$slot"
    done
    mv image disk/lower
    mkdir image disk/upper disk/work
    mount -t overlay -o lowerdir=disk/lower,upperdir=disk/upper,workdir=disk/work image image
    mkfifo image/shared/requests
}

serve() {
    ip link set lo up
    ip address add 10.1.0.1/32 dev lo
    /usr/sbin/nft -f - <<'RULES'
table ip soak {
    chain before {
        type nat hook prerouting priority dstnat
        tcp dport 80 redirect to 8080
    }
    chain in {
        type filter hook input priority filter; policy drop
        ct state established counter accept
        tcp dport 8080 accept
    }
}
RULES
    httpd -p 8080 -h "$PWD"
}

# A pair goes with its container's namespace, some time after that has ended. So each has a new name.
connect() {
    while read -r task; do
        [ "$(readlink "/proc/$task/ns/net")" = "$own_network" ] || break
    done <"/sys/fs/cgroup/$1/cgroup.procs"
    net=10.2.$(($2 % 256))
    /job/tools/bin/ip -batch - <<COMMANDS
link add v$2 up type veth peer name eth0 netns $task
address add $net.1/24 dev v$2
COMMANDS
    nsenter -t "$task" -n /job/tools/bin/ip -batch - <<COMMANDS
address add $net.2/24 dev eth0
link set eth0 up
route add default via $net.1
COMMANDS
}

# A container may be killed at any point of this.
connect_all() {
    pairs=0
    own_network=$(readlink /proc/self/ns/net)
    while read -r container; do
        pairs=$((pairs + 1))
        connect "$container" "$pairs" 2>/dev/null &
    done
}

case $1 in
start)
    mkdir tools
    tar -xf host.tar -C tools
    ln -s /job/tools/lib /job/tools/lib64 /job/tools/sbin /job/tools/usr /
    load_modules
    mount_image
    serve
    connect_all <>image/shared/requests &
    ;;
disturb)
    echo 1 >/proc/sys/vm/drop_caches
    if [ -d /sys/module/dummy ]; then rmmod dummy; else insmod dummy.ko; fi
    echo >>module-changes
    ;;
report)
    say() { echo "@perspective checked $*"; }
    say module-loads-and-unloads "$(wc -l <module-changes)"
    say overlayfs-copies-up "$(find disk/upper/shared/logs -type f | wc -l)"
    say ext4-transactions "$(sed -n 's/ transactions.*//p' /proc/fs/jbd2/*/info)"
    say netfilter-packets "$(/usr/sbin/nft list ruleset | sed -n 's/.*packets \([0-9]*\).*/\1/p')"
    ;;
esac
