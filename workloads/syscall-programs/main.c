// SPDX-License-Identifier: BSD-3-Clause
// usage: programs MAILBOX_ADDRESS
//
// Runs the host's programs, each in a process of its own inside a sandbox. A program may crash or
// hang, and may damage the sandbox, which is made anew every so often.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "feed.h"
#include "marker.h"
#include "programs.h"

enum {
    PROGRAMS_IN_A_SANDBOX = 32,
    WAKE_MICROSECONDS = 1000,
    CPU_MICROSECONDS = 10000,
    WAIT_NANOSECONDS = 400000000,
    NO_MORE_PROGRAMS = 3, /* a sandbox's exit status */
};

static const char *markers;
static const uint64_t *mailbox;

static void wake(int signal) { (void)signal; }

/* Programs inherit the handlers, so that only a fault or a time limit ends one. */
static void catch_and_block_signals(void) {
    const int harmless[] = {SIGALRM, SIGHUP,  SIGINT, SIGIO,   SIGPIPE, SIGRTMIN, SIGTSTP,
                            SIGTTIN, SIGTTOU, SIGURG, SIGUSR1, SIGUSR2, SIGXFSZ,  SIGVTALRM};
    for (size_t i = 0; i < sizeof(harmless) / sizeof(*harmless); ++i) {
        TRY(sigaction(harmless[i], &(struct sigaction){.sa_handler = wake}, NULL));
    }
    sigset_t all;
    sigfillset(&all);
    TRY(sigprocmask(SIG_SETMASK, &all, NULL));
}

/* It keeps nothing by which to reach the console or its parent. */
static _Noreturn void run_program(unsigned number) {
    char folder[16];
    snprintf(folder, sizeof(folder), "/tmp/%u", number);
    if (mkdir(folder, 0777) < 0 || chdir(folder) < 0) {
        chdir("/tmp");
    }
    close_range(0, ~0U, 0);
    open("/dev/null", O_RDWR);
    dup2(0, 1);
    dup2(0, 2);
    prctl(PR_SET_DUMPABLE, 1);
    /* The first makes a call that blocks return soon. */
    const struct timeval period = {0, WAKE_MICROSECONDS};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, CPU_MICROSECONDS}}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    run_steps(mailbox + 1, mailbox + 1 + *mailbox / sizeof(*mailbox), markers);
    _exit(0);
}

static void wait_and_clear_up(pid_t program) {
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    while (waitpid(program, NULL, WNOHANG | WUNTRACED) == 0 &&
           sigtimedwait(&ended, NULL, &(struct timespec){0, WAIT_NANOSECONDS}) >= 0) {
    }
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0) {
    }
}

static int run_sandbox(bool is_first) {
    enter_sandbox();
    if (is_first) {
        list_files();
        mark_begin(markers, MARKER_READY);
    }
    TRY(prctl(PR_SET_DUMPABLE, 0)); /* so that no program may trace it */
    catch_and_block_signals();
    for (unsigned number = 0; number < PROGRAMS_IN_A_SANDBOX; ++number) {
        mend_sandbox();
        mark_begin(markers, FEED_NEXT);
        if (*mailbox == 0) {
            return NO_MORE_PROGRAMS;
        }
        const pid_t program = fork();
        if (program == 0) {
            run_program(number);
        } else if (program < 0) { /* the one before has lowered our limits */
            break;
        }
        wait_and_clear_up(program);
    }
    return 0;
}

int main(int argc, char **argv) {
    EXPECT(argc >= 2);
    markers = markers_open();
    mailbox = (const uint64_t *)TRY(mmap(NULL, FEED_MAILBOX_BYTES, PROT_READ, MAP_SHARED,
                                         PHYSICAL_MEMORY_FD, strtol(argv[1], NULL, 0)));
    close(PHYSICAL_MEMORY_FD);
    TRY(mmap((void *)FEED_DATA_ADDRESS, FEED_DATA_BYTES, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    /* The emulated cores take turns, so one that waits for the other wastes all of its turn. */
    cpu_set_t first;
    CPU_ZERO(&first);
    CPU_SET(0, &first);
    TRY(sched_setaffinity(0, sizeof(first), &first));
    prepare_sandboxes();

    for (bool is_first = true;; is_first = false) {
        const pid_t sandbox = TRY(fork());
        if (sandbox == 0) {
            _exit(run_sandbox(is_first));
        }
        int status = 0;
        TRY(waitpid(sandbox, &status, 0));
        if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
            return WEXITSTATUS(status) == NO_MORE_PROGRAMS ? 0 : EXIT_FAILURE;
        }
    }
}
