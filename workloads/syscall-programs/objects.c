// SPDX-License-Identifier: BSD-3-Clause
// What a program finds open when it starts. Something that fails to open is simply not there.
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "check.h"
#include "programs.h"

static void open_connection(int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    const int server = socket(AF_INET, type | SOCK_NONBLOCK, 0);
    const int client = socket(AF_INET, type, 0);
    if (bind(server, (struct sockaddr *)&address, size) == 0 &&
        getsockname(server, (struct sockaddr *)&address, &size) == 0) {
        listen(server, 4);
        if (connect(client, (struct sockaddr *)&address, size) == 0) {
            send(client, "some bytes", 10, 0);
            accept(server, NULL, NULL);
        }
    }
}

void open_objects(void) {
    int pair[2];
    TRY(pipe(pair));
    TRY(write(pair[1], "some bytes", 10));
    TRY(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    TRY(write(pair[1], "some bytes", 10));
    TRY(pwrite(TRY(open(".", O_RDWR | O_TMPFILE, 0666)), "some bytes", 10, 5000));
    open(".", O_RDONLY);
    open("/proc/self/status", O_RDONLY);
    open_connection(SOCK_STREAM);
    open_connection(SOCK_DGRAM);
    socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    epoll_create1(0);
    eventfd(1, 0);
    timerfd_create(CLOCK_MONOTONIC, 0);
    inotify_init();
    (void)semget(1, 4, IPC_CREAT | 0666);
    (void)msgget(1, IPC_CREAT | 0666);
    (void)shmget(1, 4096, IPC_CREAT | 0666);
}
