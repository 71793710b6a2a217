// SPDX-License-Identifier: BSD-3-Clause
// All that a user with no privileges can set up, which is what an attacker in a container would.
#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "programs.h"

enum { NOBODY = 65534 };

static int network;

static void write_file(const char *path, const char *text) {
    const int fd = open(path, O_WRONLY | O_CREAT, 0777);
    if (fd < 0 || write(fd, text, strlen(text)) < 0) {
        err(EXIT_FAILURE, "cannot write %s", path);
    }
    close(fd);
}

static void limit(int resource, rlim_t usual, rlim_t most) {
    TRY(setrlimit(resource, &(struct rlimit){usual, most}));
}

void prepare_sandboxes(void) {
    TRY(mkdir("/sys", 0755));
    TRY(mkdir("/dev/pts", 0755));
    TRY(symlink("pts/ptmx", "/dev/ptmx"));
    limit(RLIMIT_AS, 64 << 20, 64 << 20);
    limit(RLIMIT_FSIZE, 1 << 20, 1 << 20);
    limit(RLIMIT_CORE, 0, 16 << 10);
    limit(RLIMIT_NPROC, 256, 256);
}

static void become_root_of_nothing(void) {
    TRY(setsid());
    TRY(setgroups(0, NULL));
    TRY(setgid(NOBODY));
    TRY(setuid(NOBODY));
    TRY(prctl(PR_SET_DUMPABLE, 1)); /* or the files below would be root's */
    TRY(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
                CLONE_NEWCGROUP | CLONE_NEWPID));
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", "0 65534 1");
    write_file("/proc/self/gid_map", "0 65534 1");
}

/* calls/common.txt names these. */
static void furnish(void) {
    TRY(mount("proc", "/proc", "proc", 0, NULL));
    TRY(mount("sys", "/sys", "sysfs", 0, NULL));
    TRY(mount("cgroup", "/sys/fs/cgroup", "cgroup2", 0, NULL));
    TRY(mount("pts", "/dev/pts", "devpts", 0, "ptmxmode=0666"));
    TRY(mount("tmp", "/tmp", "tmpfs", 0, "size=32m"));
    TRY(chdir("/tmp"));
    TRY(mkdir("folder", 0777));
    write_file("file", "some bytes");
    write_file("folder/file", "some more");
    write_file("script", "#!/bin/true -\n");
    TRY(symlink("file", "link"));
    TRY(mkfifo("fifo", 0666));
    write_file("/proc/sys/net/ipv4/ping_group_range", "0 0");
    network = TRY(socket(AF_INET, SOCK_DGRAM, 0));
}

void enter_sandbox(void) {
    become_root_of_nothing();
    const pid_t first = TRY(fork());
    if (first != 0) {
        int status = 0;
        TRY(waitpid(first, &status, 0));
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 0);
    }
    TRY(setsid()); /* or a program could signal the process above, as one of its group */
    furnish();
}

void mend_sandbox(void) {
    ioctl(network, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP});
}
