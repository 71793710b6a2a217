// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <stdint.h>

/* objects.c: descriptors from 3 up, and System V objects, for the calls to work on. */
void open_objects(void);

/* arguments.c: all that is drawn follows from the seed. */
void seed_draws(uint64_t seed);
uint64_t draw_below(uint64_t limit);
uint64_t draw_argument(void);
