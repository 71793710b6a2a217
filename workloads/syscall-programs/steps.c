// SPDX-License-Identifier: BSD-3-Clause
// Carries out the steps of feed.h.
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "feed.h"
#include "marker.h"
#include "programs.h"

enum { ARGUMENTS = 6, MOST_ERRNO = 4095, CHILD_NANOSECONDS = 5000000 };

static int64_t results[FEED_MOST_RESULTS];

/* A child only sleeps for a while and ends. It may share our stack, so it must not use one. */
static long call(long number, const uint64_t given[ARGUMENTS]) {
    static const struct timespec nap = {0, CHILD_NANOSECONDS};
    const long forks =
        number == SYS_fork || number == SYS_vfork || number == SYS_clone || number == SYS_clone3;
    register uint64_t fourth __asm__("r10") = given[3];
    register uint64_t fifth __asm__("r8") = given[4];
    register uint64_t sixth __asm__("r9") = given[5];
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax; jnz 1f\n"
                     "test %[forks], %[forks]; jz 1f\n"
                     "mov %[nap], %%rdi; xor %%esi, %%esi; mov %[sleep], %%eax; syscall\n"
                     "xor %%edi, %%edi; mov %[exit], %%eax; syscall\n"
                     "1:"
                     : "+a"(number)
                     : "D"(given[0]), "S"(given[1]), "d"(given[2]), "r"(fourth), "r"(fifth),
                       "r"(sixth), [forks] "b"(forks), [nap] "r"(&nap), [sleep] "i"(SYS_nanosleep),
                       [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory", "cc");
    return number;
}

/* Gives whether it succeeded. */
static bool run_call(const uint64_t *fields, unsigned index, const char *markers) {
    uint64_t given[ARGUMENTS];
    for (unsigned i = 0; i < ARGUMENTS; ++i) {
        given[i] = (fields[2] >> i & 1) != 0 ? (uint64_t)results[fields[3 + i]] : fields[3 + i];
    }
    mark_begin(markers, FEED_FIRST_CALL + index);
    long result = call((long)fields[0], given);
    if (result == -EINTR) { /* our timer may have come before the call had to wait at all */
        result = call((long)fields[0], given);
    }
    const bool failed = result < 0 && result >= -MOST_ERRNO;
    mark_end(markers, failed ? -result : 0);
    results[fields[1]] = failed ? -1 : result;
    return !failed;
}

void run_steps(const uint64_t *words, const uint64_t *end, const char *markers) {
    unsigned calls = 0;
    bool succeeded = false;
    while (words < end) {
        const uint64_t step = *words++;
        if (step == STEP_CALL) {
            succeeded = run_call(words, calls++, markers);
            words += 3 + ARGUMENTS;
            continue;
        }
        char *address = (char *)words[0];
        const uint64_t size = words[1];
        const uint64_t last = words[2];
        words += 3;
        if (step == STEP_COPY) {
            memcpy(address, words, size);
            memset(address + size, 0, last);
            words += (size + sizeof(*words) - 1) / sizeof(*words);
        } else if (step == STEP_PUT) {
            memcpy(address, &results[last], size);
        } else {
            results[last] = succeeded ? 0 : -1;
            memcpy(&results[last], address, succeeded ? size : 0);
        }
    }
}
