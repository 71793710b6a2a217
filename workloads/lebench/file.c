// SPDX-License-Identifier: BSD-3-Clause
// Reading and overwriting a file of `size` pages that is in the page cache.
#include <unistd.h>

#include "bench.h"

void bench_read(const struct bench *b) {
    const size_t bytes = b->size * PAGE;
    const int fd = file_create(bytes, 0);
    char *buffer = buffer_create(bytes);
    for (unsigned i = 0; i < b->iterations; ++i) {
        buffer_stamp(buffer, bytes, 1);
        TRY(lseek(fd, 0, SEEK_SET));
        sample_begin(b);
        const long got = read(fd, buffer, bytes);
        sample_end(b);
        EXPECT(got == (long)bytes && buffer_has_stamp(buffer, bytes, 0));
    }
    buffer_destroy(buffer, bytes);
    close(fd);
}

void bench_write(const struct bench *b) {
    const size_t bytes = b->size * PAGE;
    const int fd = file_create(bytes, 0);
    char *contents = (char *)TRY(mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0));
    char *buffer = buffer_create(bytes);
    for (unsigned i = 1; i <= b->iterations; ++i) {
        buffer_stamp(buffer, bytes, i);
        TRY(lseek(fd, 0, SEEK_SET));
        sample_begin(b);
        const long put = write(fd, buffer, bytes);
        sample_end(b);
        EXPECT(put == (long)bytes && buffer_has_stamp(contents, bytes, i));
    }
    buffer_destroy(buffer, bytes);
    buffer_destroy(contents, bytes);
    close(fd);
}
