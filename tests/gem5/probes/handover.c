// SPDX-License-Identifier: BSD-3-Clause
// Checks that what it has before the READY marker is still there after it. Region 0 is a sleep.
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"

static long microseconds(void) {
    struct timespec now;
    TRY(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(void) {
    enum { SLEEP = 2000 };
    static _Thread_local volatile int own = 7;
    const char *markers = markers_open();
    move_to(0);
    double vector = 0.375;
    long double x87 = 1.5;
    const long before = microseconds();
    __asm__ volatile("movq (%2), %%rax; jmp 1f; 1:"
                     : "+x"(vector), "+t"(x87)
                     : "r"(markers + MARKER_BEGIN_OFFSET), "D"((long)MARKER_READY), "S"(0L)
                     : "rax", "memory");
    EXPECT(vector == 0.375 && x87 == 1.5 && own == 7);

    mark_begin(markers, 0);
    TRY(usleep(SLEEP));
    mark_end(markers, 0);
    move_to(1);
    const long passed = microseconds() - before;
    EXPECT(sched_getcpu() == 1 && passed >= SLEEP && passed < 2L * SLEEP);
    return 0;
}
