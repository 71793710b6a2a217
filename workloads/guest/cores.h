// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <sched.h>

#include "check.h"

static inline void move_to(int core) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    TRY(sched_setaffinity(0, sizeof(one), &one));
}
