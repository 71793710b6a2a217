// SPDX-License-Identifier: BSD-3-Clause
// A boot's seed changes where memory lies, and how full the kernel's free lists are. Whatever it
// left as the boot made it would be the same in every boot, and would pass for a scheme's cost.
#pragma once

#include <fcntl.h>
#include <linux/random.h>
#include <sched.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"

/* The next number below `limit`, from Steele's SplitMix64. */
static inline uint64_t draw(uint64_t *state, uint64_t limit) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % limit;
}

static inline int file_of_pages(uint64_t pages) {
    const int fd = TRY(memfd_create("ballast", 0));
    TRY(fallocate(fd, 0, 0, (off_t)(1 + pages) * getpagesize()));
    return fd;
}

/* A descriptor that keeps objects of the slab caches that workloads use most. */
static inline int open_something(uint64_t *state) {
    enum { MOST_PAGES = 12 };
    switch (draw(state, 4)) {
    case 0:
        return TRY(socket(AF_INET, SOCK_STREAM, 0));
    case 1:
        return TRY(epoll_create1(0));
    default:
        return file_of_pages(draw(state, MOST_PAGES));
    }
}

static inline void shuffle_this_core(uint64_t *state) {
    /* A core's list of free pages is refilled and drained 63 at a time, and holds under 1,024. */
    enum { MOST_OBJECTS = 96, MOST_FREED_PAGES = 1024 };
    int fds[MOST_OBJECTS];
    const int freed = file_of_pages(draw(state, MOST_FREED_PAGES));
    const uint64_t count = 1 + draw(state, MOST_OBJECTS);
    for (uint64_t i = 0; i < count; ++i) {
        fds[i] = open_something(state);
    }
    for (uint64_t i = 0; i < count; ++i) {
        if (draw(state, 2) == 0) {
            close(fds[i]);
        }
    }
    close(freed);
}

/* The process keeps about half of what it allocates, until it ends. */
static inline void shuffle_memory(uint64_t *state) {
    cpu_set_t allowed;
    TRY(sched_getaffinity(0, sizeof(allowed), &allowed));
    for (int core = CPU_SETSIZE - 1; core >= 0; --core) {
        if (CPU_ISSET(core, &allowed)) {
            cpu_set_t only;
            CPU_ZERO(&only);
            CPU_SET(core, &only);
            TRY(sched_setaffinity(0, sizeof(only), &only));
            shuffle_this_core(state);
        }
    }
    TRY(sched_setaffinity(0, sizeof(allowed), &allowed));
}

/* The kernel has chores that recur every second or two. An idle guest skips the wait. */
static inline void shuffle_chores(uint64_t *state) {
    enum { MOST_MICROSECONDS = 2000000 };
    usleep(draw(state, MOST_MICROSECONDS));
}

/* The pool makes the keys of the kernel's hash tables, and chooses ports. */
static inline void shuffle_random_pool(uint64_t seed) {
    const int fd = TRY(open("/dev/random", O_WRONLY));
    TRY(write(fd, &seed, sizeof(seed)));
    TRY(ioctl(fd, RNDRESEEDCRNG));
    close(fd);
}
