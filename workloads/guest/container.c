// SPDX-License-Identifier: BSD-3-Clause
// Run a command in a container: a cgroup, namespaces and a root file system of its own.
#include <fcntl.h>
#include <getopt.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "shuffle.h"
#include "ticks.h"

static const char Usage[] = "usage: container [--domain [--isv BLOB] [--dsv owned|empty|full]] "
                            "[--switch-on FILE] [--keep-root] [--seed N] "
                            "NAME ROOTFS.tar COMMAND...";

struct container {
    bool domain;
    const char *isv;
    const char *dsv;
    int switch_on;  /* gets a "1" when the container is set up, or is -1 */
    bool keep_root; /* freeing its files would take longer than a short workload */
    uint64_t seed;  /* 0 changes nothing */
    const char *name;
    char *rootfs;
    char **command;
};

/* In one write, as cgroup files demand. */
static void write_control(int cgroup, const char *file, const void *data, size_t size) {
    const int fd = openat(cgroup, file, O_WRONLY);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size) {
        err(EXIT_FAILURE, "cannot write %s", file);
    }
    close(fd);
}

static void load_isv(int cgroup, const char *path) {
    struct stat blob;
    const int fd = TRY(open(path, O_RDONLY));
    TRY(fstat(fd, &blob));
    char *data = malloc(blob.st_size);
    EXPECT(data != NULL && read(fd, data, blob.st_size) == blob.st_size);
    write_control(cgroup, "perspective.isv", data, blob.st_size);
    free(data);
    close(fd);
}

static void create_and_join_cgroup(const struct container *c) {
    const int root = TRY(open("/sys/fs/cgroup", O_PATH));
    TRY(mkdirat(root, c->name, 0755));
    const int cgroup = TRY(openat(root, c->name, O_PATH));
    if (c->domain) {
        write_control(cgroup, "perspective.enable", "1", 1);
    }
    if (c->isv != NULL) {
        load_isv(cgroup, c->isv);
    }
    if (c->dsv != NULL) {
        write_control(cgroup, "perspective.dsv", c->dsv, strlen(c->dsv));
    }
    write_control(cgroup, "cgroup.procs", "0", 1);
    close(cgroup);
    close(root);
}

static int wait_for(pid_t child) {
    int status = 0;
    TRY(waitpid(child, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Two processes take one turn each. A turn also ends when its process does. */
static void end_turn(int channel) { shutdown(channel, SHUT_WR); }

static void wait_for_turn(int channel) {
    char nothing = 0;
    TRY(read(channel, &nothing, 1));
}

static void mount_root(void) { TRY(mount("root", "/mnt", "tmpfs", 0, "mode=755,size=100%")); }

/* The container unpacks its own files, so that their pages, inodes and dentries are its own. */
static void enter_root(char *archive, bool mounted) {
    TRY(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    if (!mounted) {
        mount_root();
    }
    TRY(chdir("/mnt"));
    const pid_t tar = TRY(fork());
    if (tar == 0) {
        TRY(execl("/bin/tar", "tar", "-xf", archive, NULL));
    }
    EXPECT(wait_for(tar) == 0);

    const char *const folders[] = {"dev", "proc", "tmp"};
    for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); ++i) {
        mkdir(folders[i], 0777); /* the image may have it already */
    }
    TRY(mknod("dev/null", S_IFCHR | 0666, makedev(1, 3)));
    TRY(mknod("dev/zero", S_IFCHR | 0666, makedev(1, 5)));
    TRY(mknod("dev/urandom", S_IFCHR | 0666, makedev(1, 9)));
    TRY(mount("proc", "proc", "proc", 0, NULL));
    /* pivot_root cannot leave an initramfs. */
    TRY(mount(".", "/", NULL, MS_MOVE, NULL));
    TRY(chroot("."));
    TRY(chdir("/tmp"));
}

static void raise_loopback(void) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = TRY(socket(AF_INET, SOCK_DGRAM, 0));
    TRY(ioctl(fd, SIOCSIFFLAGS, &request));
    close(fd);
}

/* What is left after exec is enough for a server, and too little to widen a view. */
static void drop_capabilities(void) {
    const unsigned long kept = 1UL << CAP_CHOWN | 1UL << CAP_DAC_OVERRIDE | 1UL << CAP_FOWNER |
                               1UL << CAP_KILL | 1UL << CAP_SETGID | 1UL << CAP_SETUID |
                               1UL << CAP_NET_BIND_SERVICE;
    for (unsigned long cap = 0; prctl(PR_CAPBSET_READ, cap) >= 0; ++cap) {
        if ((kept >> cap & 1) == 0) {
            TRY(prctl(PR_CAPBSET_DROP, cap));
        }
    }
}

static struct container parse(int argc, char **argv) {
    const struct option options[] = {{"domain", no_argument, NULL, 'o'},
                                     {"isv", required_argument, NULL, 'i'},
                                     {"dsv", required_argument, NULL, 'd'},
                                     {"switch-on", required_argument, NULL, 's'},
                                     {"keep-root", no_argument, NULL, 'k'},
                                     {"seed", required_argument, NULL, 'r'},
                                     {0}};
    struct container c = {.switch_on = -1};
    for (int option = 0; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == 'o') {
            c.domain = true;
        } else if (option == 'i') {
            c.isv = optarg;
        } else if (option == 'd') {
            c.dsv = optarg;
        } else if (option == 's') {
            c.switch_on = TRY(open(optarg, O_WRONLY | O_CLOEXEC));
        } else if (option == 'k') {
            c.keep_root = true;
        } else if (option == 'r') {
            c.seed = strtoull(optarg, NULL, 10);
        } else {
            errx(2, Usage);
        }
    }
    if (argc - optind < 3) {
        errx(2, Usage);
    }
    c.name = argv[optind];
    c.rootfs = realpath(argv[optind + 1], NULL);
    if (c.rootfs == NULL) {
        err(2, "%s", argv[optind + 1]);
    }
    c.command = argv + optind + 2;
    return c;
}

int main(int argc, char **argv) {
    const struct container c = parse(argc, argv);
    uint64_t chance = c.seed;
    if (c.seed != 0) {
        shuffle_random_pool(c.seed);
        shuffle_chores(&chance);
        set_tick_phase(draw(&chance, TICK_NANOSECONDS));
    }
    umask(0);
    /* Join, then fork: a task's stack and page tables belong to the domain that forked it. */
    create_and_join_cgroup(&c);
    if (c.keep_root) {
        mount_root(); /* in the namespace that stays */
    }
    int channel[2];
    TRY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel));
    TRY(unshare(CLONE_NEWPID));
    const pid_t child = TRY(fork());
    if (child != 0) {
        free(c.rootfs);
        close(channel[1]);
        /* After the unpacking, which would leave the free lists alike again. */
        wait_for_turn(channel[0]);
        if (c.seed != 0) {
            shuffle_memory(&chance);
        }
        end_turn(channel[0]);
        return wait_for(child);
    }
    close(channel[0]);

    TRY(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWCGROUP));
    TRY(sethostname(c.name, strlen(c.name)));
    enter_root(c.rootfs, c.keep_root);
    raise_loopback();
    drop_capabilities();
    umask(022);
    TRY(setenv("PATH", "/bin:/usr/bin:/usr/sbin", 1));
    end_turn(channel[1]);
    wait_for_turn(channel[1]);
    if (c.seed != 0) {
        wait_for_tick_phase();
    }
    if (c.switch_on >= 0) {
        TRY(write(c.switch_on, "1", 1));
    }
    execvp(c.command[0], c.command);
    err(127, "%s", c.command[0]);
}
