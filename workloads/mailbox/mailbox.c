// SPDX-License-Identifier: BSD-3-Clause
// usage: mailbox FILES transaction=COUNT
//
// A transaction reads a file or appends to it, and then creates or deletes one. The key and the
// index are in ghost memory if the kernel has any, and the kernel sees only scrambled blocks.
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "ghost.h"
#include "marker.h"
#include "shuffle.h"

enum { LEAST_BYTES = 500, MOST_BYTES = 10000, BLOCK = 512, MOST_FILES = 2000 };
enum { WORDS = BLOCK / sizeof(uint64_t), BLOCKS = MOST_BYTES / BLOCK + 1 };

struct file {
    unsigned name;
    unsigned size;
};

struct store {
    uint64_t key[BLOCKS][WORDS];
    struct file files[MOST_FILES];
    unsigned count, next_name;
    uint64_t random;
};

static FILE *open_file(const struct file *file, const char *mode) {
    char name[16];
    EXPECT(snprintf(name, sizeof(name), "%u", file->name) > 0);
    FILE *stream = fopen(name, mode);
    EXPECT(stream != NULL);
    return stream;
}

/* A message is its file's name, over and over. The scrambling stands for a cipher, and is none. */
static void scramble(const struct store *store, const struct file *file, unsigned offset,
                     uint64_t block[WORDS]) {
    for (unsigned word = 0; word < WORDS; ++word) {
        block[word] = file->name ^ store->key[offset / BLOCK][word];
    }
}

static unsigned bytes_in_block(unsigned offset, unsigned end) {
    const unsigned rest = BLOCK - offset % BLOCK;
    return end - offset < rest ? end - offset : rest;
}

static void grow(const struct store *store, struct file *file, unsigned size) {
    FILE *stream = open_file(file, file->size == 0 ? "w" : "a");
    while (file->size < size) {
        uint64_t block[WORDS];
        const unsigned bytes = bytes_in_block(file->size, size);
        scramble(store, file, file->size, block);
        EXPECT(fwrite((char *)block + file->size % BLOCK, 1, bytes, stream) == bytes);
        file->size += bytes;
    }
    EXPECT(fclose(stream) == 0);
}

static void read_back(const struct store *store, const struct file *file) {
    FILE *stream = open_file(file, "r");
    for (unsigned offset = 0; offset < file->size; offset += BLOCK) {
        uint64_t block[WORDS];
        uint64_t expected[WORDS];
        const unsigned bytes = bytes_in_block(offset, file->size);
        scramble(store, file, offset, expected);
        EXPECT(fread(block, 1, bytes, stream) == bytes && memcmp(block, expected, bytes) == 0);
    }
    EXPECT(fclose(stream) == 0);
}

static void create(struct store *store) {
    struct file *file = &store->files[store->count++];
    *file = (struct file){store->next_name++, 0};
    grow(store, file, LEAST_BYTES + draw(&store->random, MOST_BYTES - LEAST_BYTES + 1));
}

static struct file *any_file(struct store *store) {
    return &store->files[draw(&store->random, store->count)];
}

static void delete_file(struct store *store, struct file *file) {
    char name[16];
    EXPECT(snprintf(name, sizeof(name), "%u", file->name) > 0);
    TRY(unlink(name));
    *file = store->files[--store->count];
}

static void transact(struct store *store) {
    struct file *file = any_file(store);
    if (draw(&store->random, 2) == 0 || file->size == MOST_BYTES) {
        read_back(store, file);
    } else {
        grow(store, file, file->size + 1 + draw(&store->random, MOST_BYTES - file->size));
    }
    const bool creates = draw(&store->random, 2) == 0;
    if (store->count == 1 || (creates && store->count < MOST_FILES)) {
        create(store);
    } else {
        delete_file(store, any_file(store));
    }
}

static unsigned number_after(const char *prefix, const char *word, unsigned long most) {
    const size_t length = strlen(prefix);
    char *end = NULL;
    const unsigned long number =
        strncmp(word, prefix, length) == 0 ? strtoul(word + length, &end, 10) : 0;
    if (number == 0 || number > most || *end != '\0') {
        errx(2, "usage: mailbox FILES transaction=COUNT, with 1 to %d files", MOST_FILES);
    }
    return number;
}

int main(int argc, char **argv) {
    const unsigned files = number_after("", argc == 3 ? argv[1] : "", MOST_FILES);
    const unsigned transactions = number_after("transaction=", argv[2], UINT_MAX);
    cpu_set_t first_cpu;
    CPU_ZERO(&first_cpu);
    CPU_SET(0, &first_cpu);
    TRY(sched_setaffinity(0, sizeof(first_cpu), &first_cpu));

    struct store *store = ghost_map_or_ordinary(sizeof(*store));
    EXPECT(store != NULL);
    for (unsigned word = 0; word < BLOCKS * WORDS; ++word) {
        store->key[word / WORDS][word % WORDS] = draw(&store->random, UINT64_MAX);
    }
    char folder[] = "mailbox-XXXXXX";
    EXPECT(mkdtemp(folder) != NULL);
    TRY(chdir(folder));
    while (store->count < files) {
        create(store);
    }

    const char *markers = markers_open();
    mark_begin(markers, MARKER_READY);
    for (unsigned done = 0; done < transactions; ++done) {
        mark_begin(markers, 0);
        transact(store);
        mark_end(markers, 0);
    }
    mark_begin(markers, MARKER_UNTIMED);
    while (store->count > 0) {
        read_back(store, store->files);
        delete_file(store, store->files);
    }
    puts("@perspective region 0 transaction 1");
    return 0;
}
