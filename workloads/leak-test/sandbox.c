// SPDX-License-Identifier: BSD-3-Clause
// The guest's side of `leak-fuzz`. At READY, the host puts programs and their page tables where the
// job was.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "marker.h"
#include "stage.h"

void run_sandbox(long address) {
    const char *markers = markers_open();
    const int sandbox = TRY(open("/proc/perspective_sandbox", O_RDWR));
    usleep(30000); /* until the other core sleeps */
    mark_begin(markers, MARKER_READY);
    TRY(ioctl(sandbox, SANDBOX_ENTER, address + PAGE)); /* the first page has the entry point */
}
