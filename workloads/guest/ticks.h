// SPDX-License-Identifier: BSD-3-Clause
// Where the timer's ticks fall in a run. One tick more or less is 2% of a short one, since it also
// frees what RCU has deferred. So all schemes start at the same phase, which the seed chooses.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"

enum { TICK_NANOSECONDS = 10000000, NANOSECONDS = 1000000000 };

/* For this process and those that it starts. Otherwise the phase is 0. */
static inline void set_tick_phase(unsigned long nanoseconds) {
    char text[24];
    snprintf(text, sizeof(text), "%lu", nanoseconds);
    TRY(setenv("TICK_PHASE", text, 1));
}

/* It lets a few ticks pass first, which finish the work that set-up has deferred. */
static inline void wait_for_tick_phase(void) {
    enum { TICKS = 3 };
    const char *phase = getenv("TICK_PHASE");
    struct timespec now;
    TRY(clock_gettime(CLOCK_MONOTONIC, &now));
    const long tick = now.tv_nsec / TICK_NANOSECONDS + TICKS;
    const long then = tick * TICK_NANOSECONDS + (phase == NULL ? 0 : strtol(phase, NULL, 10));
    const struct timespec until = {now.tv_sec + then / NANOSECONDS, then % NANOSECONDS};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}
