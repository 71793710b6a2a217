# shellcheck shell=sh
# SPDX-License-Identifier: BSD-3-Clause
# What the scripts of the servers and of their clients share.

# shellcheck disable=SC2034 # they use it
PORT=8080

# The cause comes last, since an error shows only the end of the console.
fail() {
    cat "$2" >&2
    echo "$1" >&2
    exit 1
}

# usage: serve COMMAND...
serve() {
    mkdir -p /etc
    printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >/etc/passwd
    printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group
    exec taskset -c 0 "$@"
}

# usage: marked CORE CALL REGION WARM_UP REQUESTS COMMAND...
marked() (
    export MARK_CALL="$2" MARK_REGION="$3" MARK_WARM_UP="$4" MARK_REQUESTS="$5"
    core=$1
    shift 5
    taskset -c "$core" env LD_PRELOAD=/lib/request-markers.so "$@" >client.log 2>&1 ||
        fail "$1 failed" client.log
)
