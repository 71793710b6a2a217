// SPDX-License-Identifier: BSD-3-Clause
// A program of an image, which knows nothing of our markers.
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "check.h"

static long nanoseconds(void) {
    struct timespec now;
    TRY(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Prints some work's cycles and nanoseconds, and the nanoseconds of a sleep of 20 ms. */
static void time_itself(void) {
    enum { CALLS = 15000, FILES = 10 };
    struct pollfd files[FILES] = {0};
    const long start = nanoseconds();
    const unsigned long long first_stamp = __rdtsc();
    for (int call = 0; call < CALLS; ++call) {
        TRY(poll(files, FILES, 0));
    }
    const unsigned long long stamps = __rdtsc() - first_stamp;
    const long worked = nanoseconds();
    usleep(20000);
    printf("%llu %ld %ld\n", stamps, worked - start, nanoseconds() - worked);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    if (strcmp(argv[1], "time") == 0) {
        time_itself();
    } else if (strcmp(argv[1], "io_uring") == 0) {
        TRY(syscall(SYS_io_uring_setup, 1, NULL));
    } else {
        TRY(syscall(SYS_getpriority, PRIO_PROCESS, strcmp(argv[1], "priority-of-init") == 0));
    }
    return 0;
}
