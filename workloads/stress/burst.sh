#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# usage: burst.sh turn=N    Runs a set of stressors, chosen by N, for a fixed number of operations.
case $((${1#turn=} % 8)) in
0) set -- fork=10 pthread=20 vfork=30 ;;
1) set -- sock=1 udp=500 sockpair=20 ;;
2) set -- mmap=1 mremap=1 ;;
3) set -- dentry=20 open=20 rename=200 ;;
4) set -- pipe=1000 splice=300 vm-splice=500 ;;
5) set -- msg=600 shm-sysv=3 sigq=1000 ;;
6) set -- futex=100 eventfd=300 timerfd=100 ;;
7) set -- brk=1000 malloc=500 sendfile=10 ;;
esac
# On a host with a disk and a network: see host/host.sh.
if [ -d /shared ]; then
    host-work.sh || exit
fi
options=
for stressor; do
    options="$options --${stressor%=*} 1 --${stressor%=*}-ops ${stressor#*=}"
done
# shellcheck disable=SC2086 # a list of options
exec stress-ng --quiet --verify --timeout 2 $options --mmap-bytes 256K --mremap-bytes 256K \
    --shm-sysv-bytes 1M --malloc-bytes 8K --sendfile-size 256K
