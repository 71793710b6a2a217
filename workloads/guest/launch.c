// SPDX-License-Identifier: BSD-3-Clause
// Process 1 of a container: it starts a command, which need know nothing of our markers.
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"
#include "ticks.h"

static const char Usage[] =
    "usage: launch [--user UID] [--group GID]... [--folder PATH] [--env NAME=VALUE]...\n"
    "              [--filter FD] [--await-listener | --await WORDS] [--repeat | --time SAMPLES]\n"
    "              [--rehearse RUNS] -- [WORD OF THE AWAITED COMMAND]... COMMAND...";

enum { MOST_GROUPS = 1024, WAIT_SECONDS = 60, POLLS_A_SECOND = 10 };
/* With --rehearse: a file that stands in for physical memory, and a pipe from root and one to it.
 */
enum { STAND_IN_FD = 4, CUE_FD, REPORT_FD };

struct launch {
    uid_t user;
    gid_t groups[MOST_GROUPS]; /* the first is its own */
    size_t group_count;
    const char *folder;
    char **environment; /* if it has any, the command gets no other variable */
    size_t variable_count;
    struct sock_fprog filter;
    bool awaits_listener;
    char **awaited; /* a command that must succeed first, or NULL */
    bool repeats;
    long samples;
    long rehearsals;
    char **command;
};

static void become(const struct launch *l, char **command, const char *markers) {
    const struct rlimit files = {1024, 524288}; /* as under containerd */
    setrlimit(RLIMIT_NOFILE, &files);
    /* A shell ignores these in the background. */
    EXPECT(signal(SIGINT, SIG_DFL) != SIG_ERR && signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    if (l->folder != NULL && chdir(l->folder) < 0) {
        err(126, "cannot enter %s", l->folder);
    }
    if (l->group_count > 0) {
        TRY(setgroups(l->group_count, l->groups));
        TRY(setgid(l->groups[0]));
        TRY(setuid(l->user));
    }
    if (l->variable_count > 0) {
        environ = l->environment;
    }
    if (l->filter.len > 0) {
        TRY(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
        TRY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &l->filter));
    }
    if (markers != NULL) {
        mark_begin(markers, 0);
    }
    execvp(command[0], command);
    err(127, "cannot run %s", command[0]);
}

static int status_of(pid_t child) {
    int status = 0;
    while (TRY(wait(&status)) != child) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The standard output and error are one file, which keeps only the last run's. Gives its status. */
static int run(const struct launch *l, char **command, const char *markers) {
    TRY(ftruncate(STDOUT_FILENO, 0));
    const pid_t child = TRY(fork());
    if (child == 0) {
        become(l, command, markers);
    }
    const int status = status_of(child);
    if (markers != NULL && status == 0) {
        mark_end(markers, 0);
    }
    return status;
}

static void run_or_fail(const struct launch *l, const char *markers) {
    const int status = run(l, l->command, markers);
    if (status != 0) {
        exit(status);
    }
}

static bool has_listener(const char *table) {
    enum { LISTEN = 10 };
    FILE *file = fopen(table, "re");
    unsigned state = 0;
    for (char line[256]; file != NULL && state != LISTEN && fgets(line, sizeof(line), file);) {
        /* NOLINTNEXTLINE(cert-err34-c): the heading has no state */
        (void)sscanf(line, "%*s %*s %*s %x", &state);
    }
    EXPECT(file == NULL || fclose(file) == 0);
    return state == LISTEN;
}

static bool server_is_ready(const struct launch *l) {
    if (l->awaited != NULL) {
        return run(l, l->awaited, NULL) == 0;
    }
    return has_listener("/proc/net/tcp") || has_listener("/proc/net/tcp6");
}

static void await_server(const struct launch *l) {
    for (int polls = 0; !server_is_ready(l); ++polls) {
        if (polls == WAIT_SECONDS * POLLS_A_SECOND) {
            errx(EXIT_FAILURE, "after %d simulated seconds, %s", WAIT_SECONDS,
                 l->awaited != NULL ? "the command of --ready still fails"
                                    : "the server listens on no TCP port: give --ready");
        }
        usleep(1000000 / POLLS_A_SECOND);
    }
}

/* From each run's exec to its end, after one run that warms the page cache. */
static void time_runs(const struct launch *l) {
    const char *markers = markers_open();
    close(PHYSICAL_MEMORY_FD);
    run_or_fail(l, NULL);
    wait_for_tick_phase();
    mark_begin(markers, MARKER_READY);
    for (long sample = 0; sample < l->samples; ++sample) {
        run_or_fail(l, markers);
    }
    mark_begin(markers, MARKER_UNTIMED);
}

/* So that each run has the container to itself. */
static void kill_leftovers(void) {
    kill(-1, SIGKILL);
    while (wait(NULL) > 0) {
    }
}

static void repeat(const struct launch *l) {
    for (;;) {
        run_or_fail(l, NULL);
        kill_leftovers();
    }
}

/* Its markers mark nothing, and if it would name its regions, nobody hears. */
static int run_unmarked(const struct launch *l) {
    const pid_t child = TRY(fork());
    if (child == 0) {
        TRY(dup2(STAND_IN_FD, PHYSICAL_MEMORY_FD));
        if (l->samples == 0) {
            TRY(dup2(TRY(open("/dev/null", O_WRONLY | O_CLOEXEC)), STDOUT_FILENO));
        }
        for (int fd = STAND_IN_FD; fd <= REPORT_FD; ++fd) {
            close(fd);
        }
        become(l, l->command, NULL);
    }
    return status_of(child);
}

/* Root has a turn after each run: see run_until_the_end_of in containers.sh. */
static void rehearse(const struct launch *l) {
    for (long run = 1; run <= l->rehearsals; ++run) {
        const int status = run_unmarked(l);
        if (status != 0) {
            errx(status, "run %ld of the rehearsal failed", run);
        }
        kill_leftovers();
        char cue = 0;
        TRY(dprintf(REPORT_FD, "rehearsed %ld\n", run));
        EXPECT(read(CUE_FD, &cue, 1) == 1);
    }
    for (int fd = STAND_IN_FD; fd <= REPORT_FD; ++fd) {
        close(fd);
    }
    wait_for_tick_phase();
}

static struct sock_fprog read_filter(int fd) {
    static struct sock_filter program[BPF_MAXINSNS];
    const size_t size = TRY(read(fd, program, sizeof(program)));
    close(fd);
    return (struct sock_fprog){size / sizeof(*program), program};
}

static char **first_words(char **words, long count) {
    char **copy = calloc(count + 1, sizeof(*copy));
    EXPECT(copy != NULL);
    return memcpy(copy, words, count * sizeof(*copy));
}

static void parse(struct launch *l, int argc, char **argv) {
    const struct option options[] = {{"user", required_argument, NULL, 'u'},
                                     {"group", required_argument, NULL, 'g'},
                                     {"folder", required_argument, NULL, 'd'},
                                     {"env", required_argument, NULL, 'e'},
                                     {"filter", required_argument, NULL, 'f'},
                                     {"await-listener", no_argument, NULL, 'l'},
                                     {"await", required_argument, NULL, 'a'},
                                     {"repeat", no_argument, NULL, 'r'},
                                     {"time", required_argument, NULL, 't'},
                                     {"rehearse", required_argument, NULL, 'h'},
                                     {0}};
    long awaited_words = 0;
    l->environment = calloc(argc, sizeof(*l->environment));
    EXPECT(l->environment != NULL);
    for (int option = 0; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        const long number = optarg == NULL ? 0 : strtol(optarg, NULL, 10);
        if (option == 'u') {
            l->user = number;
        } else if (option == 'g' && l->group_count < MOST_GROUPS) {
            l->groups[l->group_count++] = number;
        } else if (option == 'd') {
            l->folder = optarg;
        } else if (option == 'e') {
            l->environment[l->variable_count++] = optarg;
        } else if (option == 'f') {
            l->filter = read_filter((int)number);
        } else if (option == 'l') {
            l->awaits_listener = true;
        } else if (option == 'a') {
            awaited_words = number;
        } else if (option == 'r') {
            l->repeats = true;
        } else if (option == 't') {
            l->samples = number;
        } else if (option == 'h') {
            l->rehearsals = number;
        } else {
            errx(2, Usage);
        }
    }
    if (argc - optind <= awaited_words) {
        errx(2, Usage);
    }
    l->awaited = awaited_words > 0 ? first_words(argv + optind, awaited_words) : NULL;
    l->command = argv + optind + awaited_words;
}

int main(int argc, char **argv) {
    static struct launch l;
    parse(&l, argc, argv);
    if (l.awaits_listener || l.awaited != NULL) {
        await_server(&l);
    }
    if (l.rehearsals > 0) {
        rehearse(&l);
    }
    if (l.samples > 0) {
        time_runs(&l);
    } else if (l.repeats) {
        repeat(&l);
    } else {
        become(&l, l.command, NULL);
    }
    return 0;
}
