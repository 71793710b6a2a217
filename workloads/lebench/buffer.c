// SPDX-License-Identifier: BSD-3-Clause
// Test data. Stamping two bytes a page finds a lost or misplaced page at little simulated cost.
#include <fcntl.h>
#include <unistd.h>

#include "bench.h"

char *buffer_create(size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    return (char *)TRY(mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0));
}

void buffer_destroy(char *buffer, size_t bytes) { TRY(munmap(buffer, bytes)); }

static char stamp_at(size_t offset, unsigned seed) {
    return (char)(1 + (offset / PAGE + seed) % 127);
}

static size_t page_end(size_t offset, size_t bytes) {
    return (offset + PAGE < bytes ? offset + PAGE : bytes) - 1;
}

void buffer_stamp(char *buffer, size_t bytes, unsigned seed) {
    for (size_t offset = 0; offset < bytes; offset += PAGE) {
        buffer[offset] = buffer[page_end(offset, bytes)] = stamp_at(offset, seed);
    }
}

bool buffer_has_stamp(const char *buffer, size_t bytes, unsigned seed) {
    for (size_t offset = 0; offset < bytes; offset += PAGE) {
        const char stamp = stamp_at(offset, seed);
        if (buffer[offset] != stamp || buffer[page_end(offset, bytes)] != stamp) {
            return false;
        }
    }
    return true;
}

int file_create(size_t bytes, unsigned seed) {
    const int fd = TRY(open(".", O_TMPFILE | O_RDWR, 0600));
    TRY(ftruncate(fd, bytes));
    char *contents = (char *)TRY(mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, fd, 0));
    buffer_stamp(contents, bytes, seed);
    buffer_destroy(contents, bytes);
    return fd;
}
