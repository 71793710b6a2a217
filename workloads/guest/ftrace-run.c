// SPDX-License-Identifier: BSD-3-Clause
// Run a command, and print the kernel addresses that its `container --traced` called and was called
// from, even if it fails. Events are drained as they come, so a run may be of any length.
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define TRACING "/sys/kernel/tracing/"

static const uint64_t ImageBase = 0xffffffff80000000;
enum { IMAGE_SPAN = 1 << 27, DRAIN_INTERVAL_MS = 10 };

static uint8_t seen[IMAGE_SPAN / 8];

static void set(const char *file, const char *value) {
    const int fd = open(file, O_WRONLY | O_TRUNC);
    if (fd < 0 || write(fd, value, strlen(value)) < 0) {
        err(EXIT_FAILURE, "cannot write %s", file);
    }
    close(fd);
}

static void configure(void) {
    TRY(mount("tracefs", TRACING, "tracefs", 0, NULL));
    set(TRACING "tracing_on", "0");
    set(TRACING "buffer_size_kb", "16384");
    set(TRACING "trace_clock", "counter"); /* the cheapest to emulate */
    set(TRACING "options/function-fork", "1");
    set(TRACING "current_tracer", "function");
}

static int open_cpu_file(long cpu, const char *name) {
    char *path = NULL;
    TRY(asprintf(&path, TRACING "per_cpu/cpu%ld/%s", cpu, name));
    const int fd = TRY(open(path, O_RDONLY | O_NONBLOCK));
    free(path);
    return fd;
}

static void record(const uint32_t *halves) {
    const uint64_t offset = (halves[0] | (uint64_t)halves[1] << 32) - ImageBase;
    if (offset < IMAGE_SPAN) {
        seen[offset / 8] |= 1 << offset % 8;
    }
}

/* Raw pages, since ftrace formats events more slowly than a workload makes them. The layout is
 * in events/header_page, events/header_event and events/ftrace/function/format. */
static void drain(int pipe) {
    enum { TYPE_MASK = 31, FUNCTION_WORDS = 6, PADDING = 29, LENGTH_MASK = 0xfff };
    struct {
        uint64_t time;
        uint64_t length;
        uint32_t words[1020];
    } page;
    while (read(pipe, &page, sizeof(page)) > 0) {
        const uint32_t *end = page.words + (page.length & LENGTH_MASK) / 4;
        for (const uint32_t *event = page.words; event < end;) {
            const unsigned type = *event & TYPE_MASK;
            if (type == FUNCTION_WORDS) {
                record(event + 3); /* the function */
                record(event + 5); /* its caller */
            }
            if (*event == PADDING) { /* with no time delta, it fills the page */
                break;
            }
            event += 1 + (type == 0 || type == PADDING ? event[1] / 4 : type > PADDING ? 1 : type);
        }
    }
}

static unsigned long lost_events(long cpu) {
    unsigned long lost = 0;
    FILE *stats = fdopen(open_cpu_file(cpu, "stats"), "r");
    EXPECT(stats != NULL);
    for (char line[128]; fgets(line, sizeof(line), stats) != NULL;) {
        if (strstr(line, "overrun:") != NULL || strstr(line, "dropped events:") != NULL) {
            lost += strtoul(strchr(line, ':') + 1, NULL, 10);
        }
    }
    TRY(fclose(stats));
    return lost;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        errx(2, "usage: ftrace-run COMMAND...");
    }
    configure();
    const pid_t child = TRY(fork());
    if (child == 0) {
        execvp(argv[1], argv + 1);
        err(127, "%s", argv[1]);
    }
    /* The workload must not starve its reader. */
    TRY(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}));
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    int pipes[CPU_SETSIZE] = {0};
    for (long cpu = 0; cpu < cpus; ++cpu) {
        pipes[cpu] = open_cpu_file(cpu, "trace_pipe_raw");
    }
    int status = 0;
    while (TRY(waitpid(child, &status, WNOHANG)) == 0) {
        for (long cpu = 0; cpu < cpus; ++cpu) {
            drain(pipes[cpu]);
        }
        poll(NULL, 0, DRAIN_INTERVAL_MS);
    }
    set(TRACING "tracing_on", "0");
    for (long cpu = 0; cpu < cpus; ++cpu) {
        drain(pipes[cpu]);
        if (lost_events(cpu) != 0) {
            errx(EXIT_FAILURE, "ftrace lost events, so the view could have holes");
        }
    }

    printf("\n@perspective workload ended\n"); /* see perspective_sim/guest/console.py */
    for (uint64_t offset = 0; offset < IMAGE_SPAN; offset += seen[offset / 8] != 0 ? 1 : 8) {
        if ((seen[offset / 8] >> offset % 8 & 1) != 0) {
            printf("@perspective address %lx\n", ImageBase + offset);
        }
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
