// SPDX-License-Identifier: BSD-3-Clause
// usage: steady calls=N
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "marker.h"

int main(int argc, char **argv) {
    EXPECT(argc == 2 && strchr(argv[1], '=') != NULL);
    const long calls = strtol(strchr(argv[1], '=') + 1, NULL, 10);
    const char *markers = markers_open();
    mark_begin(markers, MARKER_READY);
    mark_begin(markers, 0);
    for (long i = 0; i < calls; ++i) {
        syscall(SYS_getppid);
    }
    mark_end(markers, 0);
    printf("@perspective region 0 calls %ld\n", calls);
    return 0;
}
