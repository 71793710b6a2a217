// SPDX-License-Identifier: BSD-3-Clause
// A task wakes another on the second core, a little later each time, so that some wake-ups arrive
// just as that core halts. Region 0 is the time until the other task runs.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"

enum { ROUNDS = 60, WARM_UP = 2, PAUSE_STEP = 50, PAUSE_BEFORE_SLEEP = 1000 };

static void spin(unsigned steps) {
    for (unsigned i = 0; i < steps; ++i) {
        __asm__ volatile("");
    }
}

int main(void) {
    const char *markers = markers_open();
    volatile unsigned *awake = (unsigned *)TRY(
        mmap(NULL, sizeof(*awake), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    int bell[2];
    char byte = 0;
    TRY(pipe(bell));
    if (TRY(fork()) == 0) {
        move_to(1);
        TRY(close(bell[1]));
        do {
            *awake = 1;
            spin(PAUSE_BEFORE_SLEEP);
        } while (TRY(read(bell[0], &byte, 1)));
        return 0;
    }
    move_to(0);
    while (!*awake) {
        TRY(sched_yield());
    }
    mark_begin(markers, MARKER_READY);
    for (unsigned round = 0; round < ROUNDS; ++round) {
        const unsigned region = round < WARM_UP;
        *awake = 0;
        spin(round * PAUSE_STEP);
        mark_begin(markers, region);
        TRY(write(bell[1], &byte, 1));
        // A lost wake-up takes milliseconds, so it waits those out asleep.
        for (unsigned polls = 0; !*awake; ++polls) {
            if (polls > 10000) {
                TRY(usleep(1000));
            }
        }
        mark_end(markers, region);
    }
    TRY(close(bell[1]));
    TRY(wait(NULL));
    return 0;
}
