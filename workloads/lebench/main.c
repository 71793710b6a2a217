// SPDX-License-Identifier: BSD-3-Clause
// usage: lebench TEST=ITERATIONS...    where TEST is a name below, and "-SIZE" if it takes one.
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>

#include "bench.h"

static const struct test {
    const char *name;
    void (*run)(const struct bench *);
    size_t smallest;
    size_t largest;
    unsigned operations;
} Tests[] = {
    {"getpid", bench_getpid, 0, 0, 1},
    {"context-switch", bench_context_switch, 0, 0, CONTEXT_SWITCHES_PER_SAMPLE},
    {"thread", bench_thread, 0, 0, 1},
    {"fork", bench_fork, 0, SIZE_MAX / PAGE, 1},
    {"send", bench_send, 1, SIZE_MAX, 1},
    {"recv", bench_recv, 1, SIZE_MAX, 1},
    {"read", bench_read, 1, SIZE_MAX / PAGE, 1},
    {"write", bench_write, 1, SIZE_MAX / PAGE, 1},
    {"mmap", bench_mmap, 1, SIZE_MAX / PAGE, 1},
    {"munmap", bench_munmap, 1, SIZE_MAX / PAGE, 1},
    {"page-fault", bench_page_fault, 1, SIZE_MAX / PAGE, 1},
    {"select", bench_select, 1, FD_SETSIZE, 1},
    {"poll", bench_poll, 1, FD_SETSIZE, 1},
    {"epoll", bench_epoll, 1, FD_SETSIZE, 1},
};

static const struct test *parse(char *argument, struct bench *b) {
    for (const struct test *t = Tests; t < Tests + sizeof(Tests) / sizeof(*Tests); ++t) {
        if (strncmp(argument, t->name, strlen(t->name)) != 0) {
            continue;
        }
        char *rest = argument + strlen(t->name);
        b->size = *rest == '-' ? strtoul(rest + 1, &rest, 10) : 0;
        b->iterations = *rest == '=' ? strtoul(rest + 1, &rest, 10) : 0;
        if (*rest == '\0' && b->iterations != 0 && b->size >= t->smallest &&
            b->size <= t->largest) {
            return t;
        }
    }
    errx(2, "no such test: %s", argument);
}

int main(int argc, char **argv) {
    cpu_set_t first_cpu;
    CPU_ZERO(&first_cpu);
    CPU_SET(0, &first_cpu);
    TRY(sched_setaffinity(0, sizeof(first_cpu), &first_cpu));

    /* Printed on exit, so that the serial port's interrupts disturb no test. */
    static char report[1 << 16];
    EXPECT(setvbuf(stdout, report, _IOFBF, sizeof(report)) == 0);

    struct bench b = {.markers = markers_open()};
    mark_begin(b.markers, MARKER_READY);
    for (b.id = 0; (int)b.id + 1 < argc; ++b.id) {
        char *argument = argv[b.id + 1];
        const struct test *test = parse(argument, &b);
        test->run(&b);
        printf("@perspective region %u %.*s %u\n", b.id, (int)strcspn(argument, "="), argument,
               test->operations);
    }
    mark_begin(b.markers, MARKER_UNTIMED);
    return 0;
}
