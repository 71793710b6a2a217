// SPDX-License-Identifier: BSD-3-Clause
// How programs get from the host to the guest. perspective_sim/views/auditor/programs/encoding.py
// writes them, and qemu-ext/tasks/audit/feed.hh passes them on.
#pragma once

/* The ids of the markers that begin. A call's ends too, with its errno for an id. */
enum {
    FEED_NEXT = 0, /* on return, the mailbox has a program's size in a word, and the program */
    FEED_FIRST_CALL = 1, /* and so on */
};

enum {
    FEED_MAILBOX_BYTES = 1 << 20,
    FEED_DATA_ADDRESS = 0x20000000, /* where a program's pointers point */
    FEED_DATA_BYTES = 16 << 20,
    FEED_MOST_CALLS = 1024,
    FEED_MOST_RESULTS = 4096,
};

/* A program is words. Each step is one of these, and then its fields. */
enum {
    STEP_COPY = 1, /* address, size, zeros to follow, the bytes padded to a word */
    STEP_PUT = 2,  /* address, size, result */
    STEP_CALL = 3, /* number, result, a bit for each argument that is a result, six arguments */
    STEP_GET = 4,  /* address, size, result */
};
