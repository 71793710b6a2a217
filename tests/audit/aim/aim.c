// SPDX-License-Identifier: BSD-3-Clause
#include <fcntl.h>
#include <linux/perspective_test.h>
#include <sys/ioctl.h>

#include "marker.h"

int main(void) {
    const int gadgets = TRY(open("/proc/perspective_gadgets", O_RDWR));
    mark_begin(markers_open(), MARKER_READY);
    TRY(ioctl(gadgets, GADGET_AIM, 4096UL));
    return 0;
}
