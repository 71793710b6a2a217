// SPDX-License-Identifier: BSD-3-Clause
// Arguments of no particular type: numbers near bounds, flags, paths, and buffers of more of them.
#include <stddef.h>
#include <sys/socket.h>

#include "programs.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum { BUFFERS = 32, BUFFER_WORDS = 16, PAGE = 4096 };

static const char *const Paths[] = {
    "file", "other",     "folder",    "folder/file",     ".",
    "",     "user.name", "/dev/null", "/proc/self/stat", "/proc/self/fd/3"};
static const uint64_t Extremes[] = {-1ULL,
                                    -100ULL,
                                    0x7fffffff,
                                    0x80000000,
                                    0xffffffff,
                                    0x7fffffffffffffff,
                                    0xffff888000100000,
                                    0xffffffff81000000};

static uint64_t state;
static _Alignas(PAGE) uint64_t buffers[BUFFERS][PAGE / sizeof(uint64_t)];

void seed_draws(uint64_t seed) { state = seed; }

uint64_t draw_below(uint64_t limit) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 32) % limit;
}

static uint64_t draw_number(void) {
    switch (draw_below(10)) {
    case 0:
    case 1:
    case 2:
        return 0;
    case 3:
        return draw_below(4);
    case 4:
    case 5:
    case 6:
        return draw_below(22); /* the open descriptors, and most commands */
    case 7:
        return draw_below(1 << draw_below(16));
    case 8:
        return 1ULL << draw_below(32);
    default:
        return Extremes[draw_below(COUNT(Extremes))];
    }
}

static uint64_t draw_buffer(void) {
    uint64_t *words = buffers[draw_below(BUFFERS)];
    const uint64_t used = draw_below(BUFFER_WORDS);
    for (size_t i = 0; i < BUFFER_WORDS; ++i) {
        const uint64_t form = draw_below(4);
        words[i] = i > used    ? 0
                   : form == 0 ? (uintptr_t)buffers[draw_below(BUFFERS)]
                   : form == 1 ? (uint32_t)draw_number() | draw_number() << 32
                               : draw_number();
    }
    if (draw_below(6) == 0) { /* a port on 127.0.0.1 */
        words[0] = AF_INET | draw_below(1 << 16) << 16 | 0x0100007fULL << 32;
    }
    return (uintptr_t)words;
}

uint64_t draw_argument(void) {
    const uint64_t form = draw_below(10);
    return form < 6   ? draw_number()
           : form < 9 ? draw_buffer()
                      : (uintptr_t)Paths[draw_below(COUNT(Paths))];
}
