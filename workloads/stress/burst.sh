#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# usage: burst.sh turn=N    Runs a set of stressors, chosen by N, for a fixed number of operations.
case $((${1#turn=} % 8)) in
0) set -- fork=60 pthread=100 vfork=60 ;;
1) set -- sock=2 udp=2000 sockpair=2000 ;;
2) set -- mmap=8 mremap=8 fault=500 ;;
3) set -- dentry=1000 open=1000 rename=1000 ;;
4) set -- pipe=3000 splice=1000 vm-splice=1000 ;;
5) set -- msg=3000 shm-sysv=2 sigq=3000 ;;
6) set -- epoll=100 eventfd=2000 timerfd=1000 ;;
7) set -- brk=4000 malloc=2000 sendfile=20 ;;
esac
options=
for stressor; do
    options="$options --${stressor%=*} 1 --${stressor%=*}-ops ${stressor#*=}"
done
# shellcheck disable=SC2086 # a list of options
exec stress-ng --quiet --verify --timeout 1 $options --mmap-bytes 1M --mremap-bytes 1M \
    --shm-sysv-bytes 1M --malloc-bytes 8K --sendfile-size 256K
