// SPDX-License-Identifier: BSD-3-Clause
// A parent and its child do the same work, and only where and when they do it differs.
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"

enum { ROUNDS = 4, STEPS = 1000000 };

static void work(void) {
    for (unsigned step = 0; step < STEPS; ++step) {
        __asm__ volatile("");
    }
}

static void round_with_child_on(int core, bool at_once) {
    int moved[2];
    TRY(pipe(moved));
    if (TRY(fork()) == 0) {
        move_to(core);
        TRY(close(moved[1]));
        work();
        _exit(0);
    }
    char nothing = 0;
    TRY(close(moved[1]));
    TRY(read(moved[0], &nothing, 1));
    TRY(close(moved[0]));
    if (at_once) {
        work();
    }
    TRY(wait(NULL));
    if (!at_once) {
        work();
    }
}

static void measure(const char *markers, unsigned id, const char *name, int core, bool at_once) {
    mark_begin(markers, id);
    for (unsigned round = 0; round < ROUNDS; ++round) {
        round_with_child_on(core, at_once);
    }
    mark_end(markers, id);
    printf("@perspective region %u %s 1\n", id, name);
}

int main(void) {
    const char *markers = markers_open();
    move_to(0);
    mark_begin(markers, MARKER_READY);
    measure(markers, 0, "one-core", 0, false);
    measure(markers, 1, "in-turn", 1, false);
    measure(markers, 2, "at-once", 1, true);
    return 0;
}
