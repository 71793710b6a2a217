#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
set -e
mkdir -p "$REPORTS"
exec "$@"
