// SPDX-License-Identifier: BSD-3-Clause
// usage: programs SEED NUMBER,NUMBER... programs=COUNT
//
// Each program is a child with no privileges, which makes some of those system calls with drawn
// arguments. It may crash or hang: the next one starts afresh.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"
#include "programs.h"

enum { CALLS = 24, TRIES = 12, ARGUMENTS = 6, MOST_NUMBERS = 1024, NOBODY = 65534 };

static long numbers[MOST_NUMBERS];
static unsigned number_count;

static void wake(int signal) { (void)signal; }

static void limit(int resource, rlim_t most) {
    TRY(setrlimit(resource, &(struct rlimit){most, most}));
}

/* It keeps nothing by which to reach the host, the console or its parent. */
static void confine(const char *markers) {
    TRY(munmap((void *)markers, MARKER_SPAN));
    TRY(close_range(0, ~0U, 0));
    for (int fd = 0; fd < 3; ++fd) {
        TRY(open("/dev/null", O_RDWR));
    }
    limit(RLIMIT_AS, 64 << 20);
    limit(RLIMIT_FSIZE, 1 << 20);
    limit(RLIMIT_CORE, 0);
    TRY(setgid(NOBODY));
    TRY(setuid(NOBODY));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* So that a call which blocks soon returns. */
    TRY(sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL));
    TRY(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
}

/* A call that is refused is tried again with some other arguments, and so gets further. */
static void call_something(void) {
    const long number = numbers[draw_below(number_count)];
    uint64_t given[ARGUMENTS] = {0};
    for (unsigned try = 0; try < TRIES; ++try) {
        for (unsigned i = 0; i < ARGUMENTS; ++i) {
            given[i] = try == 0 || draw_below(2) == 0 ? draw_argument() : given[i];
        }
        if (syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]) != -1 ||
            errno == ENOSYS || errno == EPERM) {
            return;
        }
    }
}

static void run_program(uint64_t seed, const char *markers) {
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    TRY(sigprocmask(SIG_BLOCK, &ended, NULL));
    const pid_t child = TRY(fork());
    if (child == 0) {
        confine(markers);
        open_objects();
        seed_draws(seed);
        for (unsigned call = 0; call < CALLS; ++call) {
            call_something();
        }
        _exit(0);
    }
    sigtimedwait(&ended, NULL, &(struct timespec){0, 50000000});
    kill(child, SIGKILL);
    TRY(waitpid(child, NULL, 0));
    sigtimedwait(&ended, NULL, &(struct timespec){0, 0});
}

int main(int argc, char **argv) {
    EXPECT(argc == 4 && strchr(argv[3], '=') != NULL);
    for (char *word = strtok(argv[2], ","); word != NULL; word = strtok(NULL, ",")) {
        EXPECT(number_count < MOST_NUMBERS);
        numbers[number_count++] = strtol(word, NULL, 10);
    }
    EXPECT(number_count != 0);
    const uint64_t seed = strtoull(argv[1], NULL, 10);
    const uint64_t count = strtoull(strchr(argv[3], '=') + 1, NULL, 10);

    const char *markers = markers_open();
    mark_begin(markers, MARKER_READY);
    for (uint64_t program = 0; program < count; ++program) {
        run_program((seed << 32 | program) * 0x9e3779b97f4a7c15, markers);
    }
    return 0;
}
