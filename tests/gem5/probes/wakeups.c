// SPDX-License-Identifier: BSD-3-Clause
// Two tasks on two cores wake each other. Region 0 has each round trip. The pause before a wake-up
// grows a little each time, so that some arrive just as the other core halts.
#include <unistd.h>

#include "cores.h"
#include "marker.h"

enum { ROUNDS = 200, PAUSE_STEP = 12 };

int main(void) {
    const char *markers = markers_open();
    int ask[2];
    int answer[2];
    char byte = 0;
    TRY(pipe(ask));
    TRY(pipe(answer));
    if (TRY(fork()) == 0) {
        move_to(1);
        TRY(close(ask[1]));
        do {
            TRY(write(answer[1], &byte, 1));
        } while (TRY(read(ask[0], &byte, 1)));
        return 0;
    }
    move_to(0);
    TRY(read(answer[0], &byte, 1));
    mark_begin(markers, MARKER_READY);
    for (unsigned round = 0; round < ROUNDS; ++round) {
        for (unsigned i = 0; i < round * PAUSE_STEP; ++i) {
            __asm__ volatile("");
        }
        mark_begin(markers, 0);
        TRY(write(ask[1], &byte, 1));
        TRY(read(answer[0], &byte, 1));
        mark_end(markers, 0);
    }
    return 0;
}
