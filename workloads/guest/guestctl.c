// SPDX-License-Identifier: BSD-3-Clause
// The steps of init that a shell cannot take.
#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "check.h"
#include "marker.h"

/* With no entropy, the first read of the pool spins for a billion instructions. */
static void seed_random_pool(void) {
    enum { SEED_BYTES = 64 };
    static union {
        struct rand_pool_info info;
        char space[sizeof(struct rand_pool_info) + SEED_BYTES];
    } seed;
    seed.info.entropy_count = 8 * SEED_BYTES;
    seed.info.buf_size = SEED_BYTES;
    TRY(ioctl(TRY(open("/dev/random", O_WRONLY)), RNDADDENTROPY, &seed));
}

/* The kernel ends its own lines with CR LF. No program can send a CR from here on, so the host can
 * tell a panic from a program that prints one. */
static void reserve_carriage_return(void) {
    struct termios modes;
    TRY(tcgetattr(STDOUT_FILENO, &modes));
    modes.c_oflag = OPOST | OCRNL;
    TRY(tcsetattr(STDOUT_FILENO, TCSANOW, &modes));
    const struct termios locked = {.c_oflag = OPOST | OCRNL | ONLCR};
    TRY(ioctl(STDOUT_FILENO, TIOCSLCKTRMIOS, &locked));
}

/* The host put files in reserved memory: each a line "name size" and its bytes, then a NUL. */
static void unpack_payload(const char *next, const char *end) {
    EXPECT(*next != '\0');
    while (*next != '\0') {
        const char *space = memchr(next, ' ', end - next);
        EXPECT(space != NULL);
        char *name = strndup(next, space - next);
        char *newline = NULL;
        const long size = strtol(space, &newline, 10);
        EXPECT(*newline == '\n' && size >= 0 && size < end - newline - 1);

        const int file = TRY(open(name, O_WRONLY | O_CREAT | O_EXCL, 0755));
        EXPECT(TRY(write(file, newline + 1, size)) == size);
        close(file);
        free(name);
        next = newline + 1 + size;
    }
}

/* That memory's last word is the boot's seed, which goes to the file `seed`. */
static void receive_job(off_t address, size_t limit) {
    const char *start =
        (const char *)TRY(mmap(NULL, limit, PROT_READ, MAP_SHARED, PHYSICAL_MEMORY_FD, address));
    const uint64_t *seed = (const uint64_t *)(start + limit) - 1;
    unpack_payload(start, (const char *)seed);
    TRY(dprintf(TRY(open("seed", O_WRONLY | O_CREAT | O_EXCL, 0644)), "%lu\n", *seed));
}

static void announce(uint64_t marker) {
    tcdrain(STDOUT_FILENO);
    mark_begin(markers_open(), marker);
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "start") == 0 && argc == 4) {
        seed_random_pool();
        reserve_carriage_return();
        announce(MARKER_BOOTED);
        receive_job(strtol(argv[2], NULL, 0), strtoul(argv[3], NULL, 0));
    } else if (strcmp(command, "ready") == 0) {
        announce(MARKER_READY);
    } else if (strcmp(command, "done") == 0) {
        announce(MARKER_DONE);
    } else {
        errx(2, "usage: guestctl start PAYLOAD_ADDRESS PAYLOAD_LIMIT | ready | done");
    }
    return 0;
}
