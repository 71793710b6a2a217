// SPDX-License-Identifier: BSD-3-Clause
// Uses much of the C library. test_programs.py compares the calls that it makes with those found.
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

static void handle(int number) { (void)number; }

int main(int argc, char **argv) {
    if (argc > 1) {
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    int failed = setgid(getgid()) || setuid(getuid()) || seteuid(geteuid());
    failed |= setreuid(-1, -1) || setregid(-1, -1) || setegid(getegid());
    pthread_cancel(thread);
    pthread_join(thread, NULL);

    struct rlimit limit;
    failed |= getrlimit(RLIMIT_CORE, &limit) || setrlimit(RLIMIT_CORE, &limit);
    failed |= signal(SIGUSR1, handle) == SIG_ERR || raise(SIGUSR1);
    failed |= poll(NULL, 0, 0) || nanosleep(&(struct timespec){0, 1}, NULL);
    DIR *folder = opendir("/");
    failed |= folder == NULL || readdir(folder) == NULL || closedir(folder);
    failed |= getpwuid(0) == NULL;

    pid_t child = 0;
    failed |= posix_spawn(&child, argv[0], NULL, NULL, (char *[]){"busy", "end", NULL}, NULL);
    failed |= waitpid(child, NULL, 0) < 0;
    if (fork() == 0) {
        _exit(0);
    }
    failed |= wait(NULL) < 0;
    printf("%d\n", failed);
    return failed;
}
