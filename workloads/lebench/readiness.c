// SPDX-License-Identifier: BSD-3-Clause
// Asking about `size` TCP sockets. None is connected, so each is ready at once with a hang-up.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

static struct pollfd sockets[FD_SETSIZE];

/* They stay open, since making them takes longer than the tests. So these tests come last. */
static void open_sockets(size_t count) {
    static size_t opened;
    while (opened < count) {
        const int fd = TRY(socket(AF_INET, SOCK_STREAM, 0));
        EXPECT(fd < FD_SETSIZE);
        sockets[opened++] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
}

void bench_select(const struct bench *b) {
    fd_set wanted;
    FD_ZERO(&wanted);
    open_sockets(b->size);
    for (size_t i = 0; i < b->size; ++i) {
        FD_SET(sockets[i].fd, &wanted);
    }
    for (unsigned i = 0; i < b->iterations; ++i) {
        fd_set readable = wanted;
        struct timeval no_wait = {0};
        sample_begin(b);
        const int ready = select(sockets[b->size - 1].fd + 1, &readable, NULL, NULL, &no_wait);
        sample_end(b);
        EXPECT(ready == (int)b->size);
    }
}

void bench_poll(const struct bench *b) {
    open_sockets(b->size);
    for (unsigned i = 0; i < b->iterations; ++i) {
        sample_begin(b);
        const int ready = poll(sockets, b->size, 0);
        sample_end(b);
        EXPECT(ready == (int)b->size);
    }
}

void bench_epoll(const struct bench *b) {
    static struct epoll_event events[FD_SETSIZE];
    const int epoll = TRY(epoll_create1(0));
    open_sockets(b->size);
    for (size_t i = 0; i < b->size; ++i) {
        TRY(epoll_ctl(epoll, EPOLL_CTL_ADD, sockets[i].fd,
                      &(struct epoll_event){.events = EPOLLIN}));
    }
    for (unsigned i = 0; i < b->iterations; ++i) {
        sample_begin(b);
        const int ready = epoll_wait(epoll, events, (int)b->size, 0);
        sample_end(b);
        EXPECT(ready == (int)b->size);
    }
    close(epoll);
}
