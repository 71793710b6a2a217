// SPDX-License-Identifier: BSD-3-Clause
// Fill in an image's files that are mostly zeros, since tar brought them empty. Then run a command.
// usage: holes LIST COMMAND...
// The list is made by perspective_sim/guest/holes.py, and is removed.
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

enum { BLOCK_BYTES = 4096 };

static void fill(FILE *list, const char *path, uint64_t size, uint64_t blocks) {
    const int file = TRY(open(path, O_WRONLY));
    for (; blocks > 0; --blocks) {
        struct {
            uint64_t offset;
            char data[BLOCK_BYTES];
        } block;
        EXPECT(fread(&block, sizeof(block), 1, list) == 1);
        EXPECT(pwrite(file, block.data, BLOCK_BYTES, (off_t)block.offset) == BLOCK_BYTES);
    }
    TRY(ftruncate(file, (off_t)size));
    close(file);
}

int main(int argc, char **argv) {
    EXPECT(argc >= 3);
    FILE *list = fopen(argv[1], "re");
    EXPECT(list != NULL);
    struct {
        uint64_t size;
        uint64_t blocks;
        char path[PATH_MAX];
    } file;
    while (fread(&file, sizeof(file), 1, list) == 1) {
        fill(list, file.path, file.size, file.blocks);
    }
    TRY(unlink(argv[1]));
    execv(argv[2], argv + 2);
    err(127, "%s", argv[2]);
}
