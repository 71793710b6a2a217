// SPDX-License-Identifier: BSD-3-Clause
// The numbers that the guest and both engines agree on. See marker.h.
#pragma once

/* Ids below these are the workload's own regions. The host's Python reads this list. */
enum {
    MARKER_BOOTED = 1000001,  /* the kernel is up, and the job is not yet read */
    MARKER_READY = 1000002,   /* set-up is over: simulate in detail from here */
    MARKER_DONE = 1000003,    /* the job has ended and the console has all of its output */
    MARKER_UNTIMED = 1000004, /* nothing is timed before the next READY, so it may be skipped */
};

#define MARKER_BASE 0xffff0000 /* physical */
enum { MARKER_SPAN = 0x10000, MARKER_BEGIN_OFFSET = 0x5a00, MARKER_END_OFFSET = 0x5b00 };
