// SPDX-License-Identifier: BSD-3-Clause
// A container's file systems. Its own process mounts them, so that their pages, inodes and
// dentries are its own.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "check.h"

/* A folder or a file to mount in an image. */
struct volume {
    const char *target;
    const char *disk; /* which has it as /volume, or NULL for an empty folder */
    bool read_only;
    int tree; /* its mount, until that is attached */
};

/* All that a container writes stays in this memory. */
static inline void mount_scratch(void) {
    TRY(mount("root", "/mnt", "tmpfs", 0, "mode=755,size=100%"));
}

/* A new folder, and the working one from here on, that shows the disk and keeps what changes. */
static inline void enter_overlay(const char *disk) {
    char folder[] = "/mnt/XXXXXX";
    EXPECT(mkdtemp(folder) != NULL);
    TRY(chdir(folder));
    const char *const parts[] = {"lower", "upper", "work", "merged"};
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); ++i) {
        TRY(mkdir(parts[i], 0755));
    }
    TRY(mount(disk, "lower", "ext4", MS_RDONLY, NULL));
    TRY(mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"));
    TRY(chdir("merged"));
}

/* The working folder becomes the root. pivot_root cannot leave an initramfs. */
static inline void change_root(void) {
    TRY(mount(".", "/", NULL, MS_MOVE, NULL));
    TRY(chroot("."));
}

/* As `mkdir -p`, or with an empty file at the end. What is there already stays. */
static inline void make_path(const char *path, bool is_folder) {
    char *copy = strdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(copy, 0755);
    }
    if ((is_folder ? mkdir(copy, 0755) : mknod(copy, S_IFREG | 0644, 0)) < 0 && errno != EEXIST) {
        err(EXIT_FAILURE, "cannot make %s", path);
    }
    free(copy);
}

static inline void mount_new(const char *type, const char *target, unsigned long flags,
                             const char *options) {
    make_path(target, true);
    if (mount(type, target, type, flags, options) < 0) {
        err(EXIT_FAILURE, "cannot mount %s", target);
    }
}

static inline void mount_devices(void) {
    const struct {
        const char *path;
        unsigned major, minor;
    } nodes[] = {{"/dev/null", 1, 3},   {"/dev/zero", 1, 5},    {"/dev/full", 1, 7},
                 {"/dev/random", 1, 8}, {"/dev/urandom", 1, 9}, {"/dev/tty", 5, 0}};
    const char *const links[][2] = {{"/proc/self/fd", "/dev/fd"},
                                    {"/proc/self/fd/0", "/dev/stdin"},
                                    {"/proc/self/fd/1", "/dev/stdout"},
                                    {"/proc/self/fd/2", "/dev/stderr"},
                                    {"pts/ptmx", "/dev/ptmx"}};
    mount_new("tmpfs", "/dev", MS_NOSUID, "mode=755");
    for (size_t i = 0; i < sizeof(nodes) / sizeof(*nodes); ++i) {
        TRY(mknod(nodes[i].path, S_IFCHR | 0666, makedev(nodes[i].major, nodes[i].minor)));
    }
    for (size_t i = 0; i < sizeof(links) / sizeof(*links); ++i) {
        TRY(symlink(links[i][0], links[i][1]));
    }
    mount_new("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,mode=0620,gid=5");
    mount_new("tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV, "mode=1777,size=100%");
    mount_new("mqueue", "/dev/mqueue", MS_NOSUID | MS_NODEV, NULL);
}

/* An image's own file of this name is often a link to nowhere. */
static inline int replace_file(const char *path) {
    unlink(path);
    make_path(path, false);
    return TRY(open(path, O_WRONLY | O_CLOEXEC));
}

static inline void write_host_files(const char *name) {
    const int fds[] = {replace_file("/etc/hosts"), replace_file("/etc/hostname"),
                       replace_file("/etc/resolv.conf")};
    TRY(dprintf(fds[0], "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost\n127.0.0.1\t%s\n",
                name));
    TRY(dprintf(fds[1], "%s\n", name));
    for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); ++i) {
        close(fds[i]);
    }
}

static inline void attach(const struct volume *volume) {
    struct stat found;
    if (volume->disk == NULL) {
        make_path(volume->target, true);
        TRY(stat(volume->target, &found));
        /* What the image has there stays, as a runtime would copy it in. */
        if (rmdir(volume->target) < 0) {
            TRY(mount(volume->target, volume->target, NULL, MS_BIND, NULL));
            return;
        }
        mount_new("tmpfs", volume->target, 0, "size=100%");
        TRY(chown(volume->target, found.st_uid, found.st_gid));
        TRY(chmod(volume->target, found.st_mode));
        return;
    }
    TRY(fstat(volume->tree, &found));
    make_path(volume->target, S_ISDIR(found.st_mode));
    if (move_mount(volume->tree, "", AT_FDCWD, volume->target,
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0) {
        err(EXIT_FAILURE, "cannot mount a volume on %s", volume->target);
    }
    close(volume->tree);
    if (volume->read_only) {
        TRY(mount(NULL, volume->target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));
    }
}

/* With all that a container runtime provides. Paths are looked up only inside the new root. */
static inline void enter_image(const char *disk, const char *name, struct volume *volumes,
                               size_t count) {
    const unsigned long inert = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    for (struct volume *volume = volumes; volume < volumes + count; ++volume) {
        if (volume->disk != NULL) {
            enter_overlay(volume->disk);
            volume->tree = TRY(open_tree(AT_FDCWD, "volume", OPEN_TREE_CLONE));
        }
    }
    enter_overlay(disk);
    change_root();
    mount_new("proc", "/proc", inert, NULL);
    mount_new("sysfs", "/sys", inert | MS_RDONLY, NULL);
    mount_new("cgroup2", "/sys/fs/cgroup", inert | MS_RDONLY, NULL);
    mount_devices();
    mkdir("/tmp", 01777);
    write_host_files(name);
    for (size_t i = 0; i < count; ++i) {
        attach(&volumes[i]);
    }
}
