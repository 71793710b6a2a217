// SPDX-License-Identifier: BSD-3-Clause
// Preloaded into redis-benchmark, whose own clock counts only milliseconds. A test's clients are
// connected when it first waits for events, and it closes one when the last reply is in.
#include <sched.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "marker.h"
#include "ticks.h"

static const char *markers;
static unsigned region;
static bool measuring;
static bool yields;

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout) {
    if (markers == NULL) {
        /* It spins for its last replies, so on the server's core it must give way. Among
         * neighbours, the idle policy would starve it. */
        yields = getenv("HAS_NEIGHBOURS") != NULL;
        if (!yields) {
            TRY(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}));
        }
        markers = markers_open();
        wait_for_tick_phase();
        mark_begin(markers, MARKER_READY);
    }
    if (!measuring) {
        measuring = true;
        mark_begin(markers, region);
    }
    if (yields) {
        sched_yield();
    }
    return (int)syscall(SYS_epoll_wait, epfd, events, maxevents, timeout);
}

int close(int fd) {
    if (measuring) {
        measuring = false;
        mark_end(markers, region++);
    }
    return (int)syscall(SYS_close, fd);
}

__attribute__((destructor)) static void finish(void) {
    if (markers != NULL) {
        mark_begin(markers, MARKER_UNTIMED);
    }
}
