// SPDX-License-Identifier: BSD-3-Clause
// One message of `size` bytes over a local stream socket.
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum side { SENDER, RECEIVER };

static long transfer(const struct bench *b, enum side side, bool timed, int fd, char *message) {
    if (timed) {
        sample_begin(b);
    }
    const long moved = side == SENDER ? send(fd, message, b->size, MSG_DONTWAIT)
                                      : recv(fd, message, b->size, MSG_DONTWAIT);
    if (timed) {
        sample_end(b);
    }
    return moved;
}

static void exchange(const struct bench *b, enum side timed) {
    int ends[2];
    char *sent = buffer_create(b->size);
    char *received = buffer_create(b->size);
    TRY(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    for (unsigned i = 0; i < b->iterations; ++i) {
        buffer_stamp(sent, b->size, i);
        EXPECT(transfer(b, SENDER, timed == SENDER, ends[0], sent) == (long)b->size);
        EXPECT(transfer(b, RECEIVER, timed == RECEIVER, ends[1], received) == (long)b->size);
        EXPECT(buffer_has_stamp(received, b->size, i));
    }
    close(ends[0]);
    close(ends[1]);
    buffer_destroy(sent, b->size);
    buffer_destroy(received, b->size);
}

void bench_send(const struct bench *b) { exchange(b, SENDER); }
void bench_recv(const struct bench *b) { exchange(b, RECEIVER); }
