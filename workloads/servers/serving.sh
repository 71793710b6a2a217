# shellcheck shell=sh
# SPDX-License-Identifier: BSD-3-Clause
# What the scripts of nginx, httpd and memcached share.

PORT=8080

# The cause comes last, since an error shows only the end of the console.
fail() {
    cat "$2" >&2
    echo "$1" >&2
    exit 1
}

# usage: start_server COMMAND...
start_server() {
    mkdir -p /etc
    printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >/etc/passwd
    printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group
    taskset -c 0 "$@" >server.log 2>&1 &
    until grep -q ":$(printf %04X $PORT) 00000000:0000 0A" /proc/net/tcp; do
        kill -0 $! 2>/dev/null || fail "$1 did not start" server.log
        usleep 5000
    done
}

# usage: marked CORE CALL REGION WARM_UP REQUESTS COMMAND...
marked() (
    export MARK_CALL="$2" MARK_REGION="$3" MARK_WARM_UP="$4" MARK_REQUESTS="$5"
    core=$1
    shift 5
    taskset -c "$core" env LD_PRELOAD=/lib/request-markers.so "$@" >client.log 2>&1 ||
        fail "$1 failed" client.log
)

# usage: fetch_pages CLIENTS CLIENT_CORE PAGE_BYTES get=REQUESTS
fetch_pages() {
    requests=${4#get=}
    warm_up=$((2 * $1))
    head -c "$3" /dev/zero >/tmp/page
    marked "$2" close 0 "$warm_up" "$requests" \
        ab -q -d -S -c "$1" -n $((warm_up + requests)) "http://127.0.0.1:$PORT/page"
    awk -v requests=$((warm_up + requests)) -v bytes="$3" '
        /^Complete requests/ && $3 == requests || /^Failed requests/ && $3 == 0 { ++good }
        /^Document Length/ && $3 == bytes { ++good }
        /^Non-2xx/ { --good }
        END { exit good != 3 }
    ' client.log || fail "the server did not serve every page whole" client.log
    echo "@perspective region 0 get $requests"
}
