// SPDX-License-Identifier: BSD-3-Clause
// Each test checks what the kernel returned.
#pragma once

#include "check.h"
#include "marker.h"

struct run {
    const char *markers;
    unsigned id;
    unsigned long samples;
};

/* filters.c: getppid under no seccomp filter, or under 17. Linux caches the verdict of those that
 * look only at a call's number, and runs the others each time. */
void test_unfiltered(const struct run *run);
void test_number_filters(const struct run *run);
void test_argument_filters(const struct run *run);

/* polling.c: poll on 100 descriptors of one kind, with 20 ms from each sample to the next. */
void test_pipes(const struct run *run);
void test_eventfds(const struct run *run);
