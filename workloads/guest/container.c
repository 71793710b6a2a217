// SPDX-License-Identifier: BSD-3-Clause
// Run a command in a container: a cgroup, namespaces and a root file system of its own.
#include <fcntl.h>
#include <getopt.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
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
#include "mounts.h"
#include "shuffle.h"
#include "ticks.h"

static const char Usage[] =
    "usage: container [--domain [--isv BLOB] [--dsv owned|empty|full]] [--traced] [--keep-root]\n"
    "                 [--seed N] [--pause] [--network FILE] [--init PROGRAM]\n"
    "                 [--volume [DISK]:rw|ro:PATH]... NAME ROOTFS.tar|DISK COMMAND...";

enum { MOST_VOLUMES = 64 };

struct container {
    bool domain;
    const char *isv;
    const char *dsv;
    bool traced;    /* by ftrace-run, from the start of its command */
    bool keep_root; /* freeing its files would take longer than a short workload */
    uint64_t seed;  /* 0 changes nothing */
    bool pauses;    /* once it is set up, until SIGCONT */
    int network;    /* another container's namespace to join, or -1 */
    int init;       /* a program of ours that runs in place of the command's first word, or -1 */
    struct volume volumes[MOST_VOLUMES];
    size_t volume_count;
    const char *name;
    char *rootfs;
    bool is_image; /* its root is on a disk */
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

/* The container unpacks its own files, so that they are its own. */
static void enter_archive(char *archive) {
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
    change_root();
    TRY(chdir("/tmp"));
}

static void raise_loopback(void) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = TRY(socket(AF_INET, SOCK_DGRAM, 0));
    TRY(ioctl(fd, SIOCSIFFLAGS, &request));
    close(fd);
}

/* As under Docker, anyone may listen on any port. */
static void open_low_ports(void) {
    write_control(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0", 1);
}

/* Docker's, but for making devices. They are too few to widen a view. */
static void drop_capabilities(void) {
    const unsigned long kept = 1UL << CAP_AUDIT_WRITE | 1UL << CAP_CHOWN | 1UL << CAP_DAC_OVERRIDE |
                               1UL << CAP_FOWNER | 1UL << CAP_FSETID | 1UL << CAP_KILL |
                               1UL << CAP_NET_BIND_SERVICE | 1UL << CAP_NET_RAW |
                               1UL << CAP_SETFCAP | 1UL << CAP_SETGID | 1UL << CAP_SETPCAP |
                               1UL << CAP_SETUID | 1UL << CAP_SYS_CHROOT;
    for (unsigned long cap = 0; prctl(PR_CAPBSET_READ, cap) >= 0; ++cap) {
        if ((kept >> cap & 1) == 0) {
            TRY(prctl(PR_CAPBSET_DROP, cap));
        }
    }
}

static struct volume parse_volume(char *text) {
    const char *disk = strsep(&text, ":");
    const char *access = strsep(&text, ":");
    if (text == NULL) {
        errx(2, Usage);
    }
    return (struct volume){text, *disk == '\0' ? NULL : disk, strcmp(access, "ro") == 0, -1};
}

static void parse(struct container *c, int argc, char **argv) {
    const struct option options[] = {{"domain", no_argument, NULL, 'o'},
                                     {"isv", required_argument, NULL, 'i'},
                                     {"dsv", required_argument, NULL, 'd'},
                                     {"traced", no_argument, NULL, 't'},
                                     {"keep-root", no_argument, NULL, 'k'},
                                     {"seed", required_argument, NULL, 'r'},
                                     {"pause", no_argument, NULL, 'p'},
                                     {"network", required_argument, NULL, 'n'},
                                     {"init", required_argument, NULL, '1'},
                                     {"volume", required_argument, NULL, 'v'},
                                     {0}};
    for (int option = 0; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == 'o') {
            c->domain = true;
        } else if (option == 'i') {
            c->isv = optarg;
        } else if (option == 'd') {
            c->dsv = optarg;
        } else if (option == 't') {
            c->traced = true;
        } else if (option == 'k') {
            c->keep_root = true;
        } else if (option == 'r') {
            c->seed = strtoull(optarg, NULL, 10);
        } else if (option == 'p') {
            c->pauses = true;
        } else if (option == 'n') {
            c->network = TRY(open(optarg, O_RDONLY | O_CLOEXEC));
        } else if (option == '1') {
            c->init = TRY(open(optarg, O_PATH | O_CLOEXEC));
        } else if (option == 'v' && c->volume_count < MOST_VOLUMES) {
            c->volumes[c->volume_count++] = parse_volume(optarg);
        } else {
            errx(2, Usage);
        }
    }
    if (argc - optind < 3) {
        errx(2, Usage);
    }
    c->name = argv[optind];
    c->rootfs = realpath(argv[optind + 1], NULL);
    struct stat root;
    if (c->rootfs == NULL || stat(c->rootfs, &root) < 0) {
        err(2, "%s", argv[optind + 1]);
    }
    c->is_image = S_ISBLK(root.st_mode);
    c->command = argv + optind + 2;
}

/* Has ftrace follow this process and its children. Gives the file that switches it on. */
static int join_trace(void) {
    const int pids = TRY(open("/sys/kernel/tracing/set_ftrace_pid", O_WRONLY));
    TRY(dprintf(pids, "%d\n", getpid()));
    close(pids);
    return TRY(open("/sys/kernel/tracing/tracing_on", O_WRONLY | O_CLOEXEC));
}

static void set_up(struct container *c) {
    TRY(unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWCGROUP));
    TRY(c->network < 0 ? unshare(CLONE_NEWNET) : setns(c->network, CLONE_NEWNET));
    TRY(sethostname(c->name, strlen(c->name)));
    TRY(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    if (!c->keep_root) {
        mount_scratch();
    }
    if (c->is_image) {
        enter_image(c->rootfs, c->name, c->volumes, c->volume_count);
        open_low_ports();
    } else {
        enter_archive(c->rootfs);
    }
    raise_loopback();
    drop_capabilities();
    umask(022);
    TRY(setenv("PATH", "/bin:/usr/bin:/usr/sbin", 1));
}

/* The process that stays outside. Gives the command's status. */
static int supervise(const struct container *c, pid_t child, int channel, uint64_t *chance) {
    /* After the unpacking, which would leave the free lists alike again. */
    wait_for_turn(channel);
    if (c->seed != 0) {
        shuffle_memory(chance);
    }
    if (c->pauses) {
        TRY(raise(SIGSTOP));
    }
    end_turn(channel);
    return wait_for(child);
}

int main(int argc, char **argv) {
    static struct container c = {.network = -1, .init = -1};
    parse(&c, argc, argv);
    const int trace_switch = c.traced ? join_trace() : -1;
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
        mount_scratch(); /* in the namespace that stays */
    }
    int channel[2];
    TRY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel));
    TRY(unshare(CLONE_NEWPID));
    const pid_t child = TRY(fork());
    close(channel[child != 0]);
    if (child != 0) {
        return supervise(&c, child, channel[0], &chance);
    }

    set_up(&c);
    end_turn(channel[1]);
    wait_for_turn(channel[1]);
    if (c.seed != 0) {
        wait_for_tick_phase();
    }
    if (c.traced) {
        TRY(write(trace_switch, "1", 1));
    }
    c.init < 0 ? execvp(c.command[0], c.command) : fexecve(c.init, c.command, environ);
    err(127, "%s", c.command[0]);
}
