// SPDX-License-Identifier: BSD-3-Clause
// The tests of LEBench (Ren et al., SOSP 2019). Each marks one sample an iteration, and checks
// what the kernel returned outside the marked region.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "check.h"
#include "marker.h"

enum { PAGE = 4096, CONTEXT_SWITCHES_PER_SAMPLE = 10 };

struct bench {
    const char *markers;
    unsigned id;
    unsigned iterations;
    size_t size; /* pages, bytes or descriptors, by test */
};

static inline void sample_begin(const struct bench *b) { mark_begin(b->markers, b->id); }
static inline void sample_end(const struct bench *b) { mark_end(b->markers, b->id); }

/* buffer.c: populated memory, in which every page has a first and a last byte of its own. */
char *buffer_create(size_t bytes);
void buffer_destroy(char *buffer, size_t bytes);
void buffer_stamp(char *buffer, size_t bytes, unsigned seed);
bool buffer_has_stamp(const char *buffer, size_t bytes, unsigned seed);
/* An unlinked file that holds such a buffer. */
int file_create(size_t bytes, unsigned seed);

/* process.c */
void bench_getpid(const struct bench *b);
void bench_context_switch(const struct bench *b);
void bench_thread(const struct bench *b);
void bench_fork(const struct bench *b);

/* socket.c */
void bench_send(const struct bench *b);
void bench_recv(const struct bench *b);

/* file.c */
void bench_read(const struct bench *b);
void bench_write(const struct bench *b);

/* mapping.c */
void bench_mmap(const struct bench *b);
void bench_munmap(const struct bench *b);
void bench_page_fault(const struct bench *b);

/* readiness.c */
void bench_select(const struct bench *b);
void bench_poll(const struct bench *b);
void bench_epoll(const struct bench *b);
