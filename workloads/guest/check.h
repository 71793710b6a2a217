// SPDX-License-Identifier: BSD-3-Clause
// Guest programs stop at the first thing that goes wrong, and say what it was.
#pragma once

#include <err.h>
#include <stdlib.h>

/* For calls that return -1 and set errno. Gives the call's result. */
#define TRY(call) checked_call((long)(call), #call)

#define EXPECT(condition) checked_condition(condition, #condition, __func__)

static inline long checked_call(long result, const char *call) {
    if (result == -1) {
        err(EXIT_FAILURE, "%s", call);
    }
    return result;
}

static inline void checked_condition(int holds, const char *condition, const char *function) {
    if (!holds) {
        errx(EXIT_FAILURE, "%s: expected %s", function, condition);
    }
}
