#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What a container does with its host's disk and network: see host/host.sh.
set -e
cd /shared
name=$(hostname)

echo "$name" >requests
until grep -q '^eth0.00000000' /proc/net/route; do
    usleep 20000
done
wget -q -O "$name.new" http://10.1.0.1/page
cmp "$name.new" page

# The first change of a file copies it up from the lower layer.
cat page >>"logs/$name"
sync "$name.new"
mv "$name.new" "$name"
