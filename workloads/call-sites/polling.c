// SPDX-License-Identifier: BSD-3-Clause
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests.h"

enum { DESCRIPTORS = 100, WARM_UP = 4, PAUSE_MICROSECONDS = 20000 };

/* The descriptor is ready for writing. */
static void test_poll(const struct run *run, int fd) {
    struct pollfd polled[DESCRIPTORS];
    for (int i = 0; i < DESCRIPTORS; ++i) {
        polled[i] = (struct pollfd){.fd = fd, .events = POLLOUT};
    }
    for (unsigned long sample = 0; sample < run->samples; ++sample) {
        for (int i = 0; i < WARM_UP; ++i) {
            TRY(poll(polled, DESCRIPTORS, 0));
        }
        mark_begin(run->markers, run->id);
        const int ready = poll(polled, DESCRIPTORS, 0);
        mark_end(run->markers, run->id);
        EXPECT(ready == DESCRIPTORS);
        usleep(PAUSE_MICROSECONDS);
    }
}

void test_pipes(const struct run *run) {
    int ends[2];
    TRY(pipe(ends));
    test_poll(run, ends[1]);
}

void test_eventfds(const struct run *run) { test_poll(run, TRY(eventfd(0, 0))); }
