// SPDX-License-Identifier: BSD-3-Clause
// usage: call-sites TEST=SAMPLES...
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests.h"

/* The work of one of JumpSwitches' epochs. It takes root, outside any container. */
static void test_epoch(const struct run *run) {
    const char word[] = "epoch";
    const int control = TRY(open("/proc/jumpswitch/control", O_WRONLY));
    for (unsigned long sample = 0; sample < run->samples; ++sample) {
        mark_begin(run->markers, run->id);
        TRY(write(control, word, strlen(word)));
        mark_end(run->markers, run->id);
    }
}

static const struct test {
    const char *name;
    void (*run)(const struct run *);
} Tests[] = {
    {"unfiltered", test_unfiltered},
    {"number-filters", test_number_filters},
    {"argument-filters", test_argument_filters},
    {"pipes", test_pipes},
    {"eventfds", test_eventfds},
    {"epoch", test_epoch},
};

static const struct test *test_named(const char *name) {
    for (const struct test *t = Tests; t < Tests + sizeof(Tests) / sizeof(*Tests); ++t) {
        if (strcmp(name, t->name) == 0) {
            return t;
        }
    }
    errx(2, "no such test: %s", name);
}

int main(int argc, char **argv) {
    /* The first of those that it may use, so that `taskset` can choose another. */
    cpu_set_t cores;
    TRY(sched_getaffinity(0, sizeof(cores), &cores));
    int first = 0;
    while (!CPU_ISSET(first, &cores)) {
        ++first;
    }
    CPU_ZERO(&cores);
    CPU_SET(first, &cores);
    TRY(sched_setaffinity(0, sizeof(cores), &cores));

    /* Printed on exit, so that the serial port's interrupts disturb no test. */
    static char report[1 << 12];
    EXPECT(setvbuf(stdout, report, _IOFBF, sizeof(report)) == 0);

    struct run run = {.markers = markers_open()};
    mark_begin(run.markers, MARKER_READY);
    for (; (int)run.id + 1 < argc; ++run.id) {
        char *samples = argv[run.id + 1];
        const struct test *test = test_named(strsep(&samples, "="));
        EXPECT(samples != NULL);
        run.samples = strtoul(samples, NULL, 10);
        test->run(&run);
        printf("@perspective region %u %s 1\n", run.id, test->name);
    }
    mark_begin(run.markers, MARKER_UNTIMED);
    return 0;
}
