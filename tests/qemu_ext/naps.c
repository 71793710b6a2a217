// SPDX-License-Identifier: BSD-3-Clause
// Go idle thousands of times, and print a hash of the times of waking.
#include <stdio.h>
#include <sys/prctl.h>

#include "shuffle.h"
#include "ticks.h"

int main(void) {
    enum { NAPS = 10000, MOST_STEPS = 8000, MICROSECONDS = 10 };
    uint64_t chance = 1;
    uint64_t hash = 0;
    TRY(prctl(PR_SET_TIMERSLACK, 1));
    for (int nap = 0; nap < NAPS; ++nap) {
        for (volatile uint64_t step = draw(&chance, MOST_STEPS); step > 0; --step) {
        }
        usleep(MICROSECONDS);
        struct timespec now;
        TRY(clock_gettime(CLOCK_MONOTONIC, &now));
        hash = 31 * hash + now.tv_nsec;
    }
    printf("@perspective clock %lx\n", hash);
    return 0;
}
