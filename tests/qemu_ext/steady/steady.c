// SPDX-License-Identifier: BSD-3-Clause
// usage: steady [moving] calls=N
// If it is moving, it goes to the other core now and then.
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cores.h"
#include "marker.h"

int main(int argc, char **argv) {
    enum { STAY = 25000 };
    EXPECT(argc >= 2 && strchr(argv[argc - 1], '=') != NULL);
    const long calls = strtol(strchr(argv[argc - 1], '=') + 1, NULL, 10);
    const char *markers = markers_open();
    mark_begin(markers, MARKER_READY);
    mark_begin(markers, 0);
    for (long i = 0; i < calls; ++i) {
        if (argc > 2 && i % STAY == 0) {
            move_to((int)(i / STAY % 2));
        }
        syscall(SYS_getppid);
    }
    mark_end(markers, 0);
    printf("@perspective region 0 calls %ld\n", calls);
    return 0;
}
