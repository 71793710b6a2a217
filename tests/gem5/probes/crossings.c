// SPDX-License-Identifier: BSD-3-Clause
// Loops of what Linux's mitigations make slow: system calls, lfence, and changes of process.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"
#include "ticks.h"

enum { ROUNDS = 20, PAGE = 4096, PAGES = 16 };

static volatile char pages[PAGES * PAGE];
static int there[2];
static int back[2];

/* Each page needs its entry in the TLB again, unless that outlasts the call. */
static void system_call(void) {
    syscall(SYS_getppid);
    for (size_t page = 0; page < PAGES; ++page) {
        pages[page * PAGE] = 1;
    }
}

static void fence(void) { __asm__ volatile("lfence; lfence; lfence; lfence; lfence"); }

static void round_trip(void) {
    char byte = 0;
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) {
        exit(1);
    }
}

int main(void) {
    void (*const loops[])(void) = {system_call, fence, round_trip};
    const char *markers = markers_open();
    move_to(1);
    if (pipe(there) != 0 || pipe(back) != 0) {
        return 1;
    }
    if (fork() == 0) {
        char byte = 0;
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
        }
        return 0;
    }
    wait_for_tick_phase();
    mark_begin(markers, MARKER_READY);
    for (unsigned id = 0; id < sizeof(loops) / sizeof(*loops); ++id) {
        for (unsigned round = 0; round < 2 * ROUNDS; ++round) {
            if (round == ROUNDS) {
                mark_begin(markers, id);
            }
            loops[id]();
        }
        mark_end(markers, id);
    }
    return 0;
}
