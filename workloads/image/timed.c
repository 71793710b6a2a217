// SPDX-License-Identifier: BSD-3-Clause
// Time a command of a user's own image, from its fork to its end, after one run that is not timed.
// usage: timed FOLDER [NAME=VALUE]... PROGRAM_PATH [ARGUMENT]... command=SAMPLES
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"

enum { TAIL_BYTES = 1024 };

/* The console is slow, and its lines speak to the host, so it gets only a failed run's output. */
static void show_tail(int output) {
    char tail[TAIL_BYTES + 1] = "";
    const off_t size = lseek(output, 0, SEEK_END);
    TRY(pread(output, tail, TAIL_BYTES, size > TAIL_BYTES ? size - TAIL_BYTES : 0));
    for (const char *line = strtok(tail, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        printf("> %s\n", line);
    }
}

static void run(char **command, int output) {
    const pid_t child = TRY(fork());
    if (child == 0) {
        close(PHYSICAL_MEMORY_FD);
        TRY(dup2(TRY(open("/dev/null", O_RDONLY | O_CLOEXEC)), STDIN_FILENO));
        TRY(dup2(output, STDOUT_FILENO));
        TRY(dup2(output, STDERR_FILENO));
        execv(command[0], command);
        err(127, "%s", command[0]);
    }
    int status = 0;
    TRY(waitpid(child, &status, 0));
    if (status != 0) {
        show_tail(output);
        errx(EXIT_FAILURE, "%s ended with %s %d", command[0],
             WIFEXITED(status) ? "status" : "signal",
             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
}

int main(int argc, char **argv) {
    EXPECT(argc >= 4 && strchr(argv[argc - 1], '=') != NULL);
    const long samples = strtol(strchr(argv[argc - 1], '=') + 1, NULL, 10);
    argv[argc - 1] = NULL;
    TRY(chdir(argv[1]));
    char **command = argv + 2;
    for (; *command != NULL && **command != '/'; ++command) {
        TRY(putenv(*command));
    }
    EXPECT(*command != NULL);

    const int output = TRY(memfd_create("output", MFD_CLOEXEC));
    const char *markers = markers_open();
    run(command, output);
    mark_begin(markers, MARKER_READY);
    for (long sample = 0; sample < samples; ++sample) {
        TRY(ftruncate(output, 0));
        TRY(lseek(output, 0, SEEK_SET));
        mark_begin(markers, 0);
        run(command, output);
        mark_end(markers, 0);
    }
    mark_begin(markers, MARKER_UNTIMED);
    printf("@perspective region 0 command 1\n");
    return 0;
}
