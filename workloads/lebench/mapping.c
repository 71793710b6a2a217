// SPDX-License-Identifier: BSD-3-Clause
// Private mappings of a file of `size` pages.
#include "bench.h"

/* No test changes its file, so those of one size share it. */
static int file_of(size_t bytes) {
    enum { SIZES = 8 };
    static size_t sizes[SIZES];
    static int files[SIZES];
    size_t i = 0;
    while (sizes[i] != 0 && sizes[i] != bytes) {
        ++i;
        EXPECT(i < SIZES);
    }
    if (sizes[i] == 0) {
        sizes[i] = bytes;
        files[i] = file_create(bytes, 0);
    }
    return files[i];
}

static char *map(int fd, size_t bytes, int protection) {
    return (char *)TRY(mmap(NULL, bytes, protection, MAP_PRIVATE, fd, 0));
}

/* Making the mapping, or the first touch of it, which also maps the pages around. */
static void map_and_touch(const struct bench *b, bool time_the_touch) {
    const size_t bytes = b->size * PAGE;
    const int fd = file_of(bytes);
    for (unsigned i = 0; i < b->iterations; ++i) {
        char *mapping = time_the_touch ? map(fd, bytes, PROT_READ) : NULL;
        sample_begin(b);
        if (time_the_touch) {
            (void)*(volatile char *)mapping;
        } else {
            mapping = map(fd, bytes, PROT_READ);
        }
        sample_end(b);
        EXPECT(buffer_has_stamp(mapping, PAGE, 0));
        buffer_destroy(mapping, bytes);
    }
}

void bench_mmap(const struct bench *b) { map_and_touch(b, false); }
void bench_page_fault(const struct bench *b) { map_and_touch(b, true); }

/* Every page has been written, so each has a private copy to free. */
void bench_munmap(const struct bench *b) {
    const size_t bytes = b->size * PAGE;
    const int fd = file_of(bytes);
    for (unsigned i = 0; i < b->iterations; ++i) {
        char *mapping = map(fd, bytes, PROT_READ | PROT_WRITE);
        buffer_stamp(mapping, bytes, 1);
        sample_begin(b);
        const int failed = munmap(mapping, bytes);
        sample_end(b);
        EXPECT(!failed && msync(mapping, bytes, MS_ASYNC) == -1);
    }
}
