// SPDX-License-Identifier: BSD-3-Clause
// On two cores, work and go idle by turns, and print a hash of the times of waking.
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cores.h"
#include "shuffle.h"
#include "ticks.h"

enum { NAPS = 2000, MOST_STEPS = 8000, MOST_MICROSECONDS = 200 };

static void nap_on(int cpu) {
    move_to(cpu);
    TRY(prctl(PR_SET_TIMERSLACK, 1));
    uint64_t chance = 1 + cpu;
    uint64_t hash = 0;
    for (int nap = 0; nap < NAPS; ++nap) {
        for (volatile uint64_t step = draw(&chance, MOST_STEPS); step > 0; --step) {
        }
        usleep(1 + draw(&chance, MOST_MICROSECONDS));
        struct timespec now;
        TRY(clock_gettime(CLOCK_MONOTONIC, &now));
        hash = 31 * hash + now.tv_nsec;
    }
    printf("@perspective clock %lx\n", hash);
}

int main(void) {
    const bool is_child = TRY(fork()) == 0;
    nap_on(is_child);
    if (!is_child) {
        TRY(wait(NULL));
    }
    return 0;
}
