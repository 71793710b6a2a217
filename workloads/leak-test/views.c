// SPDX-License-Identifier: BSD-3-Clause
// Root takes the trusted gadget out of the running victim's view. The host leaves the blobs out
// if the scheme has no ISV to speak of, and then nothing happens.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "stage.h"

struct update {
    int file;
    const void *blob;
    size_t size;
};

static struct update denial, shrinking;

static struct update prepare(const char *blob, const char *file) {
    const int fd = open(blob, O_RDONLY);
    if (fd < 0) {
        return (struct update){0};
    }
    const size_t size = TRY(lseek(fd, 0, SEEK_END));
    const void *data = (void *)TRY(mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0));
    return (struct update){TRY(open(file, O_WRONLY)), data, size};
}

static void apply(struct update update) {
    if (update.size != 0) {
        TRY(write(update.file, update.blob, update.size));
    }
}

void open_views(void) {
    denial = prepare("denied.isv", "/sys/fs/cgroup/perspective.deny");
    shrinking = prepare("shrunk.isv", "/sys/fs/cgroup/victim/perspective.isv");
}

void deny_gadget(void) { apply(denial); }

void shrink_victims_view(void) { apply(shrinking); }
