// SPDX-License-Identifier: BSD-3-Clause
// A null system call, switching tasks, and making them.
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static void reap(pid_t child, int expected_status) {
    int status = 0;
    EXPECT(TRY(waitpid(child, &status, 0)) == child);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == expected_status);
}

void bench_getpid(const struct bench *b) {
    const pid_t self = getpid();
    for (unsigned i = 0; i < b->iterations; ++i) {
        sample_begin(b);
        const long pid = syscall(SYS_getpid);
        sample_end(b);
        EXPECT(pid == self);
    }
}

/* Two processes on one CPU pass a counter through two pipes. */
void bench_context_switch(const struct bench *b) {
    enum { ROUND_TRIPS = CONTEXT_SWITCHES_PER_SAMPLE / 2 };
    int out[2];
    int back[2];
    unsigned char count = 0;
    TRY(pipe(out));
    TRY(pipe(back));
    const pid_t child = TRY(fork());
    if (child == 0) {
        close(out[1]);
        while (TRY(read(out[0], &count, 1)) == 1) {
            ++count;
            TRY(write(back[1], &count, 1));
        }
        _exit(0);
    }
    close(out[0]);
    close(back[1]);
    for (unsigned i = 0; i < b->iterations; ++i) {
        count = 0;
        sample_begin(b);
        for (unsigned trip = 0; trip < ROUND_TRIPS; ++trip) {
            TRY(write(out[1], &count, 1));
            TRY(read(back[0], &count, 1));
        }
        sample_end(b);
        EXPECT(count == ROUND_TRIPS);
    }
    close(out[1]);
    close(back[0]);
    reap(child, 0);
}

static void *echo(void *argument) { return argument; }

void bench_thread(const struct bench *b) {
    for (unsigned i = 0; i < b->iterations; ++i) {
        pthread_t thread = 0;
        void *result = NULL;
        sample_begin(b);
        const int error = pthread_create(&thread, NULL, echo, &i);
        sample_end(b);
        EXPECT(error == 0 && pthread_join(thread, &result) == 0 && result == &i);
    }
}

/* Until fork returns in the parent, which has `size` more pages in use. */
void bench_fork(const struct bench *b) {
    enum { CHILD_STATUS = 42 };
    char *ballast = b->size != 0 ? buffer_create(b->size * PAGE) : NULL;
    for (unsigned i = 0; i < b->iterations; ++i) {
        sample_begin(b);
        const pid_t child = TRY(fork());
        if (child == 0) {
            _exit(CHILD_STATUS);
        }
        sample_end(b);
        reap(child, CHILD_STATUS);
    }
    if (ballast != NULL) {
        buffer_destroy(ballast, b->size * PAGE);
    }
}
